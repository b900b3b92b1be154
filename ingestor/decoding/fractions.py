"""Arrow rounds any number into a Float64 without a word. Prove that it has lost no digit.

A look at the values and a quick search of the text settle most cases. In doubt, the fractions are
decoded once more, as they were written.
"""

import re
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from common.catalog.schema import Type
from common.events.leaves import RISKY_NUMBER, Leaf
from ingestor.decoding.shape import Shape

# Float64 gives back any number of up to 15 digits whose size is between these. A zero is not
# between them: it may have been written 1e-999.
SAFE_LOW, SAFE_HIGH = 1e-300, 1e300

SHORT_TEXT_BYTES = 4096  # These are searched whole.

_FRACTIONAL = (Type.FLOAT, Type.FLOAT_LIST)

# A longer number covers a whole aligned word of eight bytes, and each of the eight places in either
# the word before or the word after. It starts, with its sign and the character before that, at most
# nine bytes earlier. So only windows around such words are searched.
_LONG_NUMBER = re.compile(rb"[:,\[\s]-?[\d.]{16}")
_BEFORE, _WINDOW = 10, 26
_EIGHT_TRUES = 0x0101_0101_0101_0101
_DOT, _NINE = b".9"


class FractionCheck:
    def __init__(self, shape: Shape) -> None:
        self._skim = msgspec.json.Decoder(_fractions_struct(shape)).decode_lines

    def are_exact(self, leaves: list[Leaf], text: bytes) -> bool:
        fractional = [leaf for leaf in leaves if leaf.type in _FRACTIONAL]
        if not fractional or (all(map(_is_moderate, fractional)) and not _has_long_number(text)):
            return True
        written = pa.array([msgspec.json.encode(self._skim(text))])
        return not pc.match_substring_regex(written, RISKY_NUMBER)[0].as_py()


def _is_moderate(leaf: Leaf) -> bool:
    values = leaf.values if leaf.type is Type.FLOAT else leaf.values.values
    sizes = np.abs(values.to_numpy(zero_copy_only=False))  # A null is NaN, and passes.
    return not ((sizes < SAFE_LOW) | (sizes >= SAFE_HIGH)).any()


def _has_long_number(text: bytes) -> bool:
    if len(text) < SHORT_TEXT_BYTES:
        return bool(_LONG_NUMBER.search(text))
    shifted = np.frombuffer(text, np.uint8, len(text) // 8 * 8) - _DOT
    words = np.less_equal(shifted, _NINE - _DOT, out=shifted.view(bool)).view(np.uint64)
    (whole,) = (words == _EIGHT_TRUES).nonzero()
    around = words.take(whole - 1, mode="clip") | words.take(whole + 1, mode="clip")
    starts = whole[around == _EIGHT_TRUES] * 8 - _BEFORE
    windows = np.ndarray((len(text) - _WINDOW + 1, _WINDOW), np.uint8, text, strides=(1, 1))
    found = windows[np.minimum(np.maximum(starts, 0), len(windows) - 1)]
    found[:, 0] = 0  # So that no match runs from one into the next.
    return bool(_LONG_NUMBER.search(found.tobytes()))


def _fractions_struct(shape: Shape) -> type[msgspec.Struct]:
    members: dict[str, Any] = {}
    for name, member in shape.items():
        if isinstance(member, dict):
            if (nested := _fractions_struct(member)).__struct_fields__:
                members[name] = nested | None
        elif any(member == kind.arrow for kind in _FRACTIONAL):
            members[name] = msgspec.Raw
    fields = [
        (f"field{index}", kind, msgspec.field(name=name, default=None))
        for index, (name, kind) in enumerate(members.items())
    ]
    return msgspec.defstruct("Fractions", fields, omit_defaults=True, gc=False)
