"""One spelling for each level."""

import pyarrow as pa
import pyarrow.compute as pc

_SPELLINGS = {
    "trace": "trace trc finest finer verbose 10",
    "debug": "debug dbg fine 20",
    "info": "info inf information informational notice 30",
    "warn": "warn wrn warning 40",
    "error": "error err severe 50",
    "fatal": "fatal ftl crit critical panic dpanic alert emerg emergency 60",
}

# The numbers are Bunyan's and Pino's.
LEVELS = {word: level for level, words in _SPELLINGS.items() for word in words.split()}


def normalise(words: pa.Array) -> pa.Array:
    """Null for a word that is no level."""
    places = pc.index_in(pc.ascii_lower(words), pa.array(LEVELS.keys(), pa.string()))
    return pa.array(LEVELS.values(), pa.string()).take(places)
