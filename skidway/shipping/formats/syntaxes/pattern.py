"""A user's regular expression, in RE2's syntax, whose named groups become columns."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from common.events.parcel import MESSAGE
from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.options import FormatError
from skidway.shipping.formats.scanning.lines import Lines, Parsed, mask
from skidway.shipping.formats.values.fields import with_time
from skidway.shipping.formats.values.times import Calendar

# Arrow wants a name for every group that captures. Escapes and classes are passed over.
_PIECE = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*+\]|(\((?!\?))|(\(\?<(?=\w))", re.DOTALL)


def groups(pattern: str, texts: pa.Array) -> tuple[pa.BooleanArray, dict[str, pa.Array]]:
    """Which texts match, and each group's text. A group that is empty or a dash is null."""
    named = _PIECE.sub(lambda at: "(?:" if at[1] else "(?P<" if at[2] else at[0], pattern)
    try:
        found = pc.extract_regex(texts, named)
    except pa.ArrowInvalid as error:
        raise FormatError(f"--pattern: {error}") from error
    names = [field.name for field in found.type]
    if not names or len(set(names)) < len(names):
        raise FormatError("--pattern needs groups with different names, such as (?P<user>\\w+)")
    absent = pa.array(["", "-"])
    return found.is_valid(), {
        name: pc.if_else(pc.is_in(values, absent), None, values)
        for name, values in zip(names, found.flatten(), strict=True)
    }


def parse(layout: Layout, lines: Lines, calendar: Calendar) -> Parsed:
    """Without a group for it, the message is the whole line, so that no text is lost."""
    assert layout.pattern
    texts = lines.whole()
    ok, fields = groups(layout.pattern, texts)
    fields.setdefault(MESSAGE, texts)
    return Parsed(mask(ok), with_time(layout, fields, calendar))
