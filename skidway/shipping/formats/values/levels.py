"""Find the level in lines of text.

Words such as "error" are also plain English. So a word near the start counts if it is in capitals,
or marked off as in `[warn]`, `[core:error]` or `level=info`, or the first of the message.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from common.events.levels import LEVELS
from skidway.shipping.formats.scanning.cursor import (
    LOWER_CASE,
    Cursor,
    by_initials,
    is_among,
    is_letter,
)
from skidway.shipping.formats.scanning.lines import SPACE, Lines, Positions, mask, nullable

REACH_BYTES = 72  # From the start of the message.

_WORDS = {word: level for word, level in LEVELS.items() if word.isalpha()}
_WORDS |= {"traceback": "error", "exception": "error"}
_INITIALS = by_initials(list(_WORDS)) > 0
# As the first word, in lower case, these are more often the start of a sentence.
_PLAIN_ENGLISH = ("fine", "finer", "finest", "alert", "information", "verbose", "trace", "severe")


def find_levels(lines: Lines, messages: Positions, leads: Positions) -> pa.Array:
    """Words count from `leads`, which may lie before a time that precedes the message."""
    in_word = is_letter(lines.data)
    begins = in_word.copy()
    begins[1:] &= ~in_word[:-1]
    words = Cursor(lines, np.flatnonzero(begins))
    starts = words.at[_INITIALS[words.initials()]]
    rows = np.maximum(np.searchsorted(leads, starts, "right") - 1, 0)
    is_near = (starts >= leads[rows]) & (
        starts < np.minimum(messages + REACH_BYTES, lines.ends)[rows]
    )
    starts, rows = starts[is_near], rows[is_near]

    words = Cursor(lines, starts)
    words.letters(len("informational") + 1)
    before, after = lines.at(starts - 1), words.peek()
    is_capitals = lines.at(words.at - 1) & LOWER_CASE == 0
    is_marked = is_among(before, b"[<") & is_among(after, b"]> ")
    is_marked |= (before == ord(":")) & (after == ord("]"))
    is_marked |= Cursor(lines, starts - len("level=")).sees(b"level=")
    is_first = (starts <= messages[rows] + 3) & ((after <= SPACE) | is_among(after, b":,|"))
    is_first &= (starts <= messages[rows] + 1) | ~is_letter(lines.at(starts - 2))
    stands_alone = ~is_among(after, b"_/-=") & ~is_among(before, b"_/")

    written = pc.ascii_lower(lines.text(starts, words.at))
    places = pc.index_in(written, pa.array(_WORDS.keys(), pa.string()))
    is_first &= ~mask(pc.is_in(written, pa.array(_PLAIN_ENGLISH)))
    counts = mask(places.is_valid()) & stands_alone & (is_capitals | is_marked | is_first)

    chosen = np.full(len(lines), -1, np.int32)
    found, rows = places.fill_null(0).to_numpy()[counts], rows[counts]
    is_earliest = np.diff(rows, prepend=-1) > 0
    chosen[rows[is_earliest]] = found[is_earliest]
    return pa.array(_WORDS.values(), pa.string()).take(nullable(chosen, chosen >= 0))
