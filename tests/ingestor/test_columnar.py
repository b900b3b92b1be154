"""Whenever the fast reader answers, it answers as the exact reader does."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.catalog.schema import SERVER_COLUMNS, StreamConfig
from common.events.body import Body
from common.events.columns import Columns
from common.events.fitting import fit
from common.events.leaves import flatten
from common.events.splitter import Splitter
from ingestor.decoding.columnar import ColumnarReader, Unfamiliar

NUMBERS = ["0", "-0", "7", "-0.0", "1.5", "1.50", "1e3", "0.30000000000000004", "1e-999", "1e999"]
NUMBERS += ["9007199254740993", "18446744073709551616", "0.1000000000000000000001", "NaN"]
STRINGS = ['""', '"7"', '"07"', '"true"', '"1.5"', '"2026-01-02"', '"},{"', '"é\\n"', '"\\ud800"']
LISTS = ["[]", "[1]", "[1,2.5]", "[0.5,9007199254740993]", '["a"]', '["a",null]', "[{}]", "[true]"]
FAMILIES = [NUMBERS, NUMBERS[:1] + NUMBERS[2:7], STRINGS, STRINGS[:-1], LISTS, LISTS[:3]]
FAMILIES += [["true", "false"], ["{}", "null"], NUMBERS + STRINGS + LISTS]
KEYS = ["a", "b", "a_b", "p_tags", 'q\\"', "\\u0061"]


def objects_of(members):
    chosen = st.fixed_dictionaries({}, optional=members)
    return chosen.map(lambda found: "{" + ",".join(f'"{k}":{v}' for k, v in found.items()) + "}")


# Each draw is a strategy for events of one loose shape, so the fast reader gets its chance.
SHAPES = st.recursive(
    st.sampled_from(FAMILIES).map(lambda family: st.sampled_from([*family, "null"])),
    lambda values: st.dictionaries(st.sampled_from(KEYS), values, min_size=1).map(objects_of),
    max_leaves=4,
)


def exact(bodies, schema, limit):
    records = [record for body in bodies for record in Splitter(body).records]
    events = flatten([record.event for record in records if not record.fault], max_depth=3)
    return records, events, fit(events, schema, StreamConfig(), limit, 0)


def taught(bodies, limit=1000):
    reader = ColumnarReader()
    _, events, fitted = exact(bodies, SERVER_COLUMNS, limit)
    reader.learn(events, Columns(fitted.schema, limit))
    return reader, fitted.schema


def values(fitted):
    """As text, so that -0.0 differs from 0.0. Sibling names may be numbered in another order."""
    places = {c.name: (c.path, c.sibling_of, c.type, c.pinned) for c in fitted.schema}
    columns = {places[name]: array.to_pylist() for name, array in fitted.columns.items()}
    return {place: repr(column) for place, column in columns.items() if place[0]}


def test_the_two_readers_agree():
    answered = []

    @settings(max_examples=1500)
    @given(st.data())
    def compare(data):
        event = objects_of({"a": data.draw(SHAPES), "b": data.draw(SHAPES)})
        framing = st.sampled_from(["\n".join, " ".join, lambda events: f"[{','.join(events)}]"])
        body = st.builds(
            lambda f, e: f(e).encode(), framing, st.lists(event, min_size=1, max_size=3)
        )
        earlier, later = (data.draw(st.lists(body, min_size=1, max_size=2)) for _ in range(2))
        limit = data.draw(st.sampled_from([1000, 2]))
        for body in later:
            good = [record.event for record in Splitter(body).records if not record.fault]
            assert Body(body).events == good
        reader, schema = taught(earlier + later[:1], limit)
        try:
            events, counts = reader.read(later)
        except Unfamiliar:
            return
        records, _, expected = exact(later, schema, limit)
        assert not any(record.fault for record in records)
        assert counts == [len(Splitter(body).records) for body in later]
        assert values(fit(events, schema, StreamConfig(), limit, 0)) == values(expected)
        answered.append(bool(events.leaves))

    compare()
    assert sum(answered) > 150


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": "), (" ,\n", ":")], ids=repr)
@pytest.mark.parametrize("text", ["plain", "a},{b", "a, {b"])
def test_long_arrays_take_the_fast_path_however_they_are_spaced(separators, text):
    events = [{"n": n, "o": {"m": text}, "none": None, "empty": {}} for n in range(200)]
    body = json.dumps(events, separators=separators).encode() + b"\n"
    reader, schema = taught([body])
    fitted = fit(reader.read([body])[0], schema, StreamConfig(), 1000, 0)
    assert fitted.columns["n"].to_pylist() == list(range(200))
    assert fitted.columns["o_m"].to_pylist() == [text] * 200


def test_a_comma_in_a_string_is_never_taken_for_a_separator():
    events = [b'{"m":"x"}'] * 99 + [b'{"m":"a,{b"}']
    body = b"[%b,\n%b]" % (events[0], b",".join(events[1:]))  # As many `,{` as separators.
    with pytest.raises(Unfamiliar):
        taught([body])[0].read([body])


def test_halves_of_an_event_do_not_splice():
    with pytest.raises(Unfamiliar):
        taught([b'{"a":1}'])[0].read([b'{"a":', b"1}"])
