"""Lines of `key=value` and `key="a value"`. Their keys vary, so each becomes a JSON object."""

import json
import re

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from common.events.columns import numbered
from common.events.parcel import DOCUMENT, FRACTION, INTEGER
from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.scanning.lines import Lines, Parsed, mask
from skidway.shipping.formats.values.times import Calendar

_KEY = r'[^ \t="]+'
_VALUE = r'"(?:[^"\\]|\\.)*"|[^ \t"]*'
_FLAG = r"[A-Za-z_][\w.-]*"
# A key with no value is a flag, but only between two pairs. Otherwise prose would pass for flags.
_LINE = rf"^{_KEY}=(?:{_VALUE})(?:(?:[ \t]+{_FLAG})?[ \t]+{_KEY}=(?:{_VALUE}))*[ \t]*$"
_PAIR = re.compile(rf"({_KEY})(=?)({_VALUE})")
_NUMBER = re.compile(f"{INTEGER}|{FRACTION}", re.ASCII)
_BARE = {"true": True, "false": False, "": None}


def parse(layout: Layout, lines: Lines, calendar: Calendar) -> Parsed:
    texts = lines.whole()
    ok = pc.match_substring_regex(texts, _LINE)
    found = [text and _as_json(text) for text in pc.if_else(ok, texts, None).to_pylist()]
    return Parsed(mask(ok), {DOCUMENT: pa.array(found, pa.string())})


def _as_json(line: str) -> bytes:
    event: dict[str, object] = {}
    for place, (key, equals, value) in enumerate(_PAIR.findall(line)):
        if key in event:
            key = numbered(f"{key}_{place}" if f"{key}_2" in event else key, event)
        if value.startswith('"'):
            event[key] = _unescape(value) if "\\" in value else value[1:-1]
        elif _NUMBER.match(value):
            event[key] = msgspec.Raw(value)
        else:
            event[key] = _BARE.get(value, value) if equals else True
    return msgspec.json.encode(event)


def _unescape(quoted: str) -> str:
    try:
        text: str = json.loads(quoted, strict=False)
        text.encode()
    except ValueError:  # Such as a Windows path.
        return quoted[1:-1].replace('\\"', '"')
    return text
