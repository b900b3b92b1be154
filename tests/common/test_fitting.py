"""No value is changed or dropped, whatever comes in whichever order."""

import json
from decimal import Decimal

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from common.catalog.schema import OVERFLOW, SERVER_COLUMNS, StreamConfig
from common.events import times
from common.events.body import Body
from common.events.fitting import fit
from common.events.leaves import flatten

INTEGERS = st.integers(-9, 9) | st.sampled_from([2**53, 2**53 + 1, -(2**63), 2**63, 10**30])
FRACTIONS = st.floats(allow_nan=False, allow_infinity=False)
TEXTS = st.text(max_size=3) | st.sampled_from(["7", "07", "-0", "1.5", "1.50", "true", str(2**63)])
SCALARS = INTEGERS | FRACTIONS | TEXTS | st.booleans()
VALUES = SCALARS | st.lists(INTEGERS | FRACTIONS, min_size=1) | st.lists(SCALARS, min_size=1)


def same(sent, stored):
    """Whether the stored value says just what was sent, perhaps as text or as a float."""
    if isinstance(sent, str) != isinstance(stored, str):
        if isinstance(stored, str):
            return stored == json.dumps(sent, separators=(",", ":"), ensure_ascii=False)
        if isinstance(stored, float):
            return format(Decimal(repr(stored)).normalize(), "f") == sent
        return json.dumps(stored) == sent
    if isinstance(sent, list):
        return len(sent) == len(stored) and all(map(same, sent, stored))
    return sent == stored and isinstance(sent, bool) == isinstance(stored, bool)


@settings(max_examples=400)
@given(st.lists(st.lists(VALUES, min_size=1, max_size=4), max_size=4), st.sampled_from([1, 2, 99]))
def test_every_value_lands_in_exactly_one_column_unchanged(requests, limit):
    schema, stored = SERVER_COLUMNS, []
    for values in requests:
        body = Body(json.dumps([{"k": value} for value in values]).encode())
        fitted = fit(flatten(body.events, 10), schema, StreamConfig(), limit, 0)
        assert not fitted.refused
        schema = fitted.schema
        stored.append(fitted.columns)

    final = {column.name: column.type.arrow for column in schema}
    for values, columns in zip(requests, stored, strict=True):
        rows = pa.table({name: array.cast(final[name]) for name, array in columns.items()})
        for sent, row in zip(values, rows.to_pylist(), strict=True):
            [(name, value)] = [item for item in row.items() if item[1] is not None]
            assert same(sent, json.loads(value)["k"] if name == OVERFLOW else value)


@given(
    st.datetimes(),
    st.sampled_from(["T", " "]),
    st.sampled_from(["hours", "minutes", "seconds", "milliseconds", "microseconds"]),
    st.sampled_from(["", "Z", "+05:30", "-0800", "+01", "+24:00"]),
)
def test_a_column_of_times_reads_like_each_time_alone(moment, separator, precision, zone):
    text = moment.isoformat(separator, precision) + zone
    [instant] = times.from_text(pa.array([text])).cast(pa.int64()).to_pylist()
    assert instant == times.parse_instant(text)


@given(st.integers(-(2**63), 2**63 - 1), st.integers(0, 12))
def test_an_epoch_number_reads_like_its_text(number, shift):
    number //= 10**shift
    [instant] = times.from_integers(pa.array([number])).cast(pa.int64()).to_pylist()
    assert instant == times.parse_instant(str(number))
