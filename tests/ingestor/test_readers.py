"""Whenever a fast reader answers, it answers as the exact reader does."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.catalog.schema import StreamConfig
from common.events.body import Body
from common.events.fitting import fit
from common.events.splitter import Splitter
from ingestor.decoding.scanner import scan
from ingestor.decoding.shape import Unfamiliar
from tests.support.readers import DEPTH, check_columnar, check_scanner, taught

NUMBERS = ["0", "-0", "7", "-0.0", "1.5", "1.50", "1e3", "0.30000000000000004", "1e-999", "1e999"]
NUMBERS += ["9007199254740993", "18446744073709551616", "0.1000000000000000000001", "NaN"]
NUMBERS += ["1E2", "9.000000000000001e005", "-999999999999999999", "9223372036854775808", "5e-324"]
STRINGS = ['""', '"7"', '"07"', '"true"', '"1.5"', '"2026-01-02"', '"},{"', '"é\\n"', '"\\ud800"']
STRINGS[2:2] = ['"\\\\"', '"\\\\\\": [{"', '":"', '"\\u003a"', '" a, "']
LISTS = ["[]", "[1]", "[1,2.5]", "[0.5,9007199254740993]", '["a"]', '["a",null]', "[{}]", "[true]"]
LISTS += ['[{"a": 1.50}, {"a":[-0, "\\u0061]"]}]', '[{"a":1,"a":2}]', "[[1],[]]"]
FAMILIES = [NUMBERS, NUMBERS[:1] + NUMBERS[2:7], STRINGS, STRINGS[:-1], LISTS, LISTS[:3]]
FAMILIES += [["true", "false"], ["{}", "null"], NUMBERS + STRINGS + LISTS]
KEYS = ["a", "b", "a_b", "p_tags", 'q\\"', "\\u0061", "\x7f", ""]
SPACES = ["", "", " ", "\r\n\t "]


def objects_of(members):
    def spell(found, space):
        pairs = (f'{space}"{key}"{space}:{space}{value}{space}' for key, value in found.items())
        return "{" + ",".join(pairs) + "}"

    return st.builds(spell, st.fixed_dictionaries({}, optional=members), st.sampled_from(SPACES))


def bodies_of(event):
    framing = st.sampled_from(["\n".join, "".join, lambda events: f"[{','.join(events)}]"])
    return st.builds(lambda f, e: f(e).encode(), framing, st.lists(event, min_size=1, max_size=3))


@st.composite
def damaged(draw, bodies):
    """One body with a byte changed, or cut into two bodies."""
    body = draw(bodies)
    at = draw(st.integers(1, len(body) - 1))
    if draw(st.booleans()):
        return [body[:at], body[at:]]
    byte = draw(st.sampled_from([b"", *(bytes([each]) for each in b'{}[]",:\\\n\x00\xff0.e- a')]))
    return [body[:at] + byte + body[at + draw(st.booleans()) :]]


# Each draw is a strategy for events of one loose shape, so the fast reader gets its chance.
SHAPES = st.recursive(
    st.sampled_from(FAMILIES).map(lambda family: st.sampled_from([*family, "null"])),
    lambda values: st.dictionaries(st.sampled_from(KEYS), values, min_size=1).map(objects_of),
    max_leaves=4,
)


def test_the_scanner_agrees_with_the_exact_reader():
    answered = []

    @settings(max_examples=1000)
    @given(st.data())
    def compare(data):
        body = bodies_of(objects_of({"a": data.draw(SHAPES), "b": data.draw(SHAPES)}))
        bodies = data.draw(st.lists(body, min_size=1, max_size=2) | damaged(body))
        answered.append(check_scanner(bodies))

    compare()
    assert sum(answered) > 150


def test_arrows_reader_agrees_with_the_exact_reader():
    answered = []

    @settings(max_examples=1500)
    @given(st.data())
    def compare(data):
        event = objects_of({"a": data.draw(SHAPES), "b": data.draw(SHAPES)})
        body = bodies_of(event.map(lambda text: '{"n":1' + "," * (text != "{}") + text[1:]))
        earlier = data.draw(st.lists(body, min_size=1, max_size=2))
        later = data.draw(st.lists(body, min_size=1, max_size=2) | damaged(body))
        limit = data.draw(st.sampled_from([1000, 3]))
        for body in later:
            good = [record.event for record in Splitter(body).records if not record.fault]
            assert Body(body).events == good
        answered.append(check_columnar(earlier + later[:1], later, limit))

    compare()
    assert sum(answered) > 150


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": "), (" ,\n", ":")], ids=repr)
@pytest.mark.parametrize("text", ["plain", "a},{b", "a, {b"])
def test_long_arrays_take_the_fast_path_however_they_are_spaced(separators, text):
    events = [{"n": n, "o": {"m": text}, "none": None, "empty": {}} for n in range(2000)]
    body = json.dumps(events, separators=separators).encode() + b"\n"
    reader, schema = taught([body])
    fitted = fit(reader.read([body])[0], schema, StreamConfig(), 1000, 0)
    assert fitted.columns["n"].to_pylist() == list(range(2000))
    assert fitted.columns["o_m"].to_pylist() == [text] * 2000


MANY = b",".join([b'{"m":"x"}'] * 5000)


@pytest.mark.parametrize(
    "bodies",
    [
        pytest.param([b'{"a":', b"1}"], id="halves of an event"),
        pytest.param([b'{"o":', b'{"a":1}}'], id="halves that each start like an event"),
        pytest.param([b'{"o":', b'{"a":1}}{"\x7f":true}'], id="and a forged mark"),
        pytest.param([b'{"a":1}', b'{"a":1}{"a":'], id="the last is cut short"),
        pytest.param([b'{"a":1}{"m":"x'], id="cut short in a string"),
        pytest.param([b'{"a":1} null'], id="null for an event"),
        pytest.param([b'{"a":1},{"a":1}'], id="commas without an array"),
        pytest.param([b'{"a":null,"a":1}'], id="a key twice"),
        pytest.param([b'{"none":null,"none":null}'], id="a key of no type twice"),
        pytest.param([b'[%b{"m":"x"}]' % MANY], id="a long array lacks a comma"),
        pytest.param([b"[%b,]" % MANY], id="a long array has a comma too many"),
        pytest.param([b"[%b] x" % MANY], id="text after a long array"),
        pytest.param([b"[%b" % MANY], id="a long array is cut short"),
    ],
)
def test_neither_fast_reader_takes_a_bad_body(bodies):
    with pytest.raises(Unfamiliar):
        taught([b'{"a":1,"m":"x","o":{"a":1},"none":null}'])[0].read(bodies)
    with pytest.raises(Unfamiliar):
        scan(bodies, DEPTH)


def test_a_comma_in_a_string_is_never_taken_for_a_separator():
    body = b'[%b,{"m":"a,{"}]' % MANY
    with pytest.raises(Unfamiliar):
        taught([body])[0].read([body])
    assert scan([body], DEPTH)[0].leaves[0].values[-1].as_py() == "a,{"


@pytest.mark.parametrize("number", [b"9007199254740993", b"-9.00000000000000001", b"1e-999", b"-0"])
@pytest.mark.parametrize("place", [0, 300, 600])
def test_a_number_that_arrow_would_change_is_found_at_any_offset(number, place):
    for padding in range(8):
        events = [b'{"m":"12345678901234567890","x":1.5}'] * 600
        events.insert(place, b'{"m":"%b","x":%b}' % (b"." * padding, number))
        assert taught(events[1:3])[0].read([b"".join(events).replace(b":" + number, b":2")])
        with pytest.raises(Unfamiliar):
            taught(events[1:3])[0].read([b"".join(events)])
