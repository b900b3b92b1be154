"""Cut text into the pieces that the word index files, as 32-bit hashes.

Invariant: if a text holds a run, in any letter case, its pieces include those `required_by` the
run. So the cut is one that no Unicode table of the query engine can disagree with. The pieces are
the runs of ASCII letters, digits and `_`, and every two or three characters in a row that are not
all ASCII. The latter need no word boundaries, so they serve scripts without spaces too.

The hashes are part of the stored format.
"""

import string
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]

STEP_BYTES = 2**18  # Text is cut this much at a time, which stays in the CPU's cache.
SMALLEST_ID = 100_000  # Smaller integers recur everywhere, so filing them would rule out nothing.

_WORD_CHARACTERS = string.ascii_letters + string.digits + "_"
_LOWER_CASE = np.uint64(0x2020_2020_2020_2020)
_MIXERS = [np.uint64(n) for n in (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93)]
# Equal to a match that ignores case, though neither has a capital to say so.
_TWINS = {"\u1fd3": "\u0390", "\u1fe3": "\u03b0", "\ufb05": "\ufb06"}


def of_texts(texts: pa.Array) -> Iterator[Hashes]:
    """The pieces of all the texts, which have no nulls, with repeats."""
    offsets = _bytes_of(texts)[1]
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], STEP_BYTES))
    for start, end in pairwise(np.unique([*cuts, len(texts)]).tolist()):
        data, bounds = _bytes_of(texts[start:end])
        if data.max(initial=0) > 127:
            data, bounds = _bytes_of(_fold_case(texts[start:end]))
            yield from _grams(data)
        yield _ascii_words(data, bounds)


def of_integers(values: NDArray[np.int64]) -> Hashes:
    ids = values[(values >= SMALLEST_ID) | (values <= -SMALLEST_ID)]
    return _finish(ids.view(np.uint64) * _MIXERS[0])


def required_by(run: str, *, starts_word: bool = True, ends_word: bool = True) -> list[int]:
    """The flags say that no ASCII letter, digit or `_` adjoins that end of the run in the text.

    The pieces that are likely to be rarest come first.
    """
    folded = _fold_case(pa.array([run]))
    text = folded[0].as_py()
    text = text if starts_word else text.lstrip(_WORD_CHARACTERS)
    text = text if ends_word else text.rstrip(_WORD_CHARACTERS)
    words = "".join(c if c in _WORD_CHARACTERS else " " for c in text).split()
    longest_first = pa.array(sorted(words, key=len, reverse=True), pa.string())
    pieces = [_ascii_words(*_bytes_of(longest_first)), *_grams(_bytes_of(folded)[0])]
    return list(dict.fromkeys(np.concatenate(pieces).tolist()))


def _fold_case(texts: pa.Array) -> pa.Array:
    folded = pc.utf8_lower(pc.utf8_upper(texts))
    for rare, usual in _TWINS.items():
        folded = pc.replace_substring(folded, rare, usual)
    return folded


def _bytes_of(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, texts.offset * 4)
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def _ascii_words(data: NDArray[np.uint8], bounds: NDArray[np.int32]) -> Hashes:
    """A word is hashed by its length and its first, middle and last eight bytes."""
    is_word = ((data | 32) - 97 < 26) | (data - 48 < 10) | (data == 95)
    continues = np.zeros(len(data) + 1, bool)  # At each byte: it extends the word before it.
    np.logical_and(is_word[1:], is_word[:-1], out=continues[1:-1])
    continues[bounds] = False
    starts = np.flatnonzero(is_word > continues[:-1])
    lengths = np.flatnonzero(is_word > continues[1:]) - starts + 1

    padded = np.concatenate([data, np.zeros(8, np.uint8)])
    eight_from = np.ndarray(len(data), "V8", padded, strides=[1])  # As integers, they index slowly.
    beyond = (8 - np.minimum(lengths, 8)).view(np.uint64) << np.uint64(3)
    hashes = ((eight_from[starts].view("<u8") | _LOWER_CASE) << beyond) ^ lengths.view(np.uint64)
    long = np.flatnonzero(lengths > 8)
    starts, spare, mixed = starts[long], lengths[long] - 8, hashes[long]
    for position in (starts + (spare >> 1), starts + spare):
        mixed = _stir(mixed) ^ (eight_from[position].view("<u8") | _LOWER_CASE)
    hashes[long] = mixed
    return _finish(hashes)


def _grams(folded: NDArray[np.uint8]) -> list[Hashes]:
    """Some of them span two texts, which does no harm."""
    points = np.frombuffer(folded.tobytes().decode().encode("utf-32-le"), "<u4").astype(np.uint64)
    pairs = points[:-1] << np.uint64(21) | points[1:]
    triples = pairs[:-1] << np.uint64(21) | points[2:]
    beyond_ascii = ~np.uint64(127 << 42 | 127 << 21 | 127)
    return [_finish(grams[grams & beyond_ascii != 0]) for grams in (triples, pairs)]


def _stir(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return (values ^ values >> np.uint64(32)) * _MIXERS[1]


def _finish(values: NDArray[np.uint64]) -> Hashes:
    return (_stir(values * _MIXERS[2]) >> np.uint64(32)).astype(np.uint32)
