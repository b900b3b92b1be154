"""JSON bodies, and the times in them."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pyarrow as pa

from common.clock import EPOCH
from common.events import times
from common.events.body import Body
from common.events.splitter import Splitter
from tests.fuzz.engine import Target
from tests.fuzz.mutation import JSON_ATOMS, encoded, on_text, vary_json
from tests.support.readers import check_columnar, check_scanner

BODIES = encoded(
    '{"a":1,"b":"x","o":{"a":1.5,"l":["p","q"]},"t":true}\n{"a":2,"b":"é\\n","o":{"a":2.5}}\n',
    '[{"a": 1, "b": "},{"}, {"a": null, "l": [1, 2], "f": [0.5]}]',
    '{\n  "a": 1,\n  "o": {\n    "l": [{"a": 1}]\n  }\n}\n{"a":3}{"b":""}',
    '\ufeff[\r\n{"a":-7},\r\n{"a":9007199254740993}\r\n]',
)
WORDS = [*JSON_ATOMS[:12], *rb'{ } [ ] , : " \ \" {"a": [{ }] },{ "a":1, \u00e9'.split(), b"\n"]


def splitter(data):
    """Every byte is in a record or is framing, and a good record is what `json` reads there."""
    text, at, good = data.decode(errors="surrogateescape"), 0, []
    records = Splitter(data).records
    body = Body(data)
    for record in records:
        assert at <= record.start < record.end
        assert not text[at : record.start].strip("[], \t\r\n\ufeff")
        at = record.end
        if not record.fault:
            assert json.loads(text[record.start : at]).keys() == record.event.keys()
            good.append(record.event)
    assert not text[at:].strip("[] \t\r\n\ufeff")
    assert body.events == good
    assert len(body.refusals()) == len(records) - len(good)
    return good


def columnar(data):
    return check_columnar([BODIES[0]], [data]) or check_columnar([data], [data])


def instants(text):
    """A time means the same whatever its neighbours are, and what it does to `datetime`."""
    instant = times.parse_instant(text)
    assert times.from_text(pa.array([text])).cast(pa.int64()).to_pylist() == [instant]
    if re.fullmatch(r"-?\d{1,19}", text, re.ASCII) and abs(int(text)) < 2**63:
        assert times.from_integers(pa.array([int(text)])).cast(pa.int64()).to_pylist() == [instant]
    if (written := times.parse_written(text)) is not None:
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            since = moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH
            # `datetime` takes any one character after the date for the T.
            assert written // 1000 == since // timedelta(microseconds=1)
    return instant is not None


TIMES = encoded(
    *("2026-03-04T10:00:00.250+05:30", "2026-03-04 10:00:00,250 +0530", "2026/03/04 10:00"),
    *("2026-03-04", "2016-12-31T23:59:60Z", "2262-04-11T23:47:16.854775807Z", "2024-02-29T10-08"),
    *("1677-09-21T00:12:43.145224193", "1800000000.5", "1800000000000", "-99999999999", "1.8e9"),
)
TARGETS = {
    "splitter": Target(splitter, BODIES, WORDS, vary_json, quick=2000),
    "scanner": Target(lambda data: check_scanner([data]), BODIES, WORDS, vary_json, quick=600),
    "columnar": Target(columnar, BODIES, WORDS, vary_json, quick=300, largest=15_000),
    "times": Target(on_text(instants), TIMES, b"T Z z UTC + - : . 00 59 e".split(), quick=2000),
}
