"""Bodies within the size limit whose every few bytes would cost a hundred once parsed."""

import gzip
import json

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingestor.protocols.batch import MAX_GROUPS, MAX_ITEMS
from ingestor.protocols.documents import count_items
from tests.support.api import ok
from tests.support.protocols import JSON, call, firehose, loki, nest, otlp


def spread(path, number):
    """Empty messages in 20 lists, none of which is too long by itself."""
    return nest(path, bytes([number << 3 | 2, 0]) * (MAX_ITEMS // 20)) * 20


@pytest.mark.parametrize(
    ("signal", "path", "number"),
    [
        pytest.param("logs", (1, 2, 2), 6, id="attributes"),
        pytest.param("logs", (1, 1), 1, id="a resource's attributes"),
        pytest.param("logs", (1, 2, 2, 5, 6, 1, 2, 5), 1, id="an array in a map"),
        pytest.param("traces", (1, 2, 2), 11, id="span events"),
        pytest.param("metrics", (1, 2, 2, 5, 1), 5, id="exemplars"),
    ],
)
def test_otlp_in_protobuf(api, stream, signal, path, number):
    response = otlp(api, stream, spread(path, number), signal)
    assert (response.status_code, b"items of lists" in response.content) == (413, True)


def test_loki_in_protobuf(api, stream):
    response = loki(api, stream, pa.compress(spread((1, 2), 3), "snappy", asbytes=True))
    assert (response.status_code, "items of lists" in response.text) == (413, True)


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("/v1/logs", '{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"attributes":[%s{}]}]}]}]}'),
        ("/loki/api/v1/push", '{"streams":[{"values":[%s{}]}]}'),
    ],
)
def test_json(api, stream, path, form):
    body = form % ("{}," * (MAX_ITEMS + 1))
    response = call(api, "POST", path, body, JSON | {"X-P-Stream": stream})
    assert (response.status_code, "items of lists" in response.text) == (413, True)


def test_firehose(api, stream):
    batch = b'{"messageType":"DATA_MESSAGE","logEvents":[%b{}]}' % (b"{}," * (MAX_ITEMS + 1))
    for records in [[batch], [gzip.compress(b"\n" * 400_000)] * 3, [""] * (MAX_GROUPS + 1)]:
        response = firehose(api, stream, records)
        assert (response.status_code, "send smaller batches" in response.text) == (400, True)


def test_very_short_labels_repeated_by_very_many_rows(api, stream):
    labels = b"{%b}" % b",".join(b'%c="v"' % letter for letter in b"abcdefghijklmnopqr")
    push = nest((1,), nest((1,), labels) + b"\x12\x00" * 400_000)
    response = loki(api, stream, pa.compress(push, "snappy", asbytes=True))
    assert (response.status_code, "what the rows share" in response.text) == (413, True)


def test_text_that_looks_like_items_is_not_counted(api, stream):
    line = "\x32\x00" * (MAX_ITEMS + 1)
    ok(otlp(api, stream, nest((1, 2, 2, 5, 1), line.encode())))
    record = {"body": {"stringValue": '\\"' + "0," * (MAX_ITEMS + 1)}}
    ok(otlp(api, stream, {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}))
    assert api.count(stream) == 2


def test_a_large_resource_of_many_scopes_is_read_once(api, stream):
    """Its unknown field is in no row, so the limit on what rows repeat does not count it."""
    resource = nest((1, 15), bytes(8_000_000))
    ok(otlp(api, stream, nest((1,), resource + b"\x12\x02\x12\x00" * 50_000)))
    assert api.count(stream) == 50_000


TEXT = st.text(',:"\\[] ', max_size=4)
VALUES = st.recursive(
    st.none() | TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=12
)


@given(VALUES, st.sampled_from([None, 1]))
def test_items_are_counted_without_parsing(value, indent):
    def expected(value):
        if isinstance(value, dict):
            return sum(map(expected, value.values()))
        return len(value[1:]) + sum(map(expected, value)) if isinstance(value, list) else 0

    assert count_items(json.dumps(value, indent=indent).encode()) == expected(value)
