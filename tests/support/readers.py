"""Hold each fast reader of request bodies against the exact one."""

import json

from common.catalog.schema import SERVER_COLUMNS, StreamConfig
from common.events.body import Body
from common.events.columns import Columns
from common.events.fitting import fit
from common.events.leaves import flatten
from common.events.splitter import Splitter
from ingestor.decoding.columnar import ColumnarReader
from ingestor.decoding.scanner import scan
from ingestor.decoding.shape import Unfamiliar
from ingestor.protocols.loki import rows
from tests.support.protocols import NANOS, loki_protobuf

LIMIT, NOW, DEPTH = 10**6, NANOS + 5, 3


def check_scanner(bodies):
    """Returns whether it answered with any value."""
    try:
        events, counts = scan(bodies, DEPTH)
    except Unfamiliar:
        return False
    _check_counts(bodies, counts)
    assert _described(events) == _described(_exact(bodies))
    return bool(events.leaves)


def check_columnar(lessons, bodies, limit=1000):
    """Returns whether it answered with any value."""
    reader, schema = taught(lessons, limit)
    try:
        events, counts = reader.read(bodies)
    except Unfamiliar:
        return False
    _check_counts(bodies, counts)
    assert _values(events, schema, limit) == _values(_exact(bodies), schema, limit)
    return bool(events.leaves)


def check_alike(read, bodies, decode):
    """What a protocol's reader by column has read, against its reader by row."""
    batches = [decode(body, LIMIT, NOW) for body in bodies]
    lines = [line for batch in batches for line in batch.lines]
    assert not any(batch.refused for batch in batches)
    assert read[1] == [len(batch.lines) for batch in batches]
    assert _cells(read[0]) == _cells(flatten(Body(b"\n".join(lines)).events, DEPTH))


def taught(bodies, limit=1000):
    reader, events = ColumnarReader(), _exact(bodies)
    schema = fit(events, SERVER_COLUMNS, StreamConfig(), limit, 0).schema
    reader.learn(events, Columns(schema, limit))
    return reader, schema


def push_in_protobuf(streams):
    def entry(time, line, metadata):
        return time, line.encode(), [(k.encode(), v.encode()) for k, v in metadata.items()]

    listed = [
        (b'{app="x"}' if labels else b"{}", [entry(*each) for each in entries])
        for labels, entries in streams
    ]
    return rows.unsnap(loki_protobuf(*listed), LIMIT)


def push_in_json(streams):
    listed = [
        {"stream": labels, "values": [[str(time), *rest] for time, *rest in entries]}
        for labels, entries in streams
    ]
    return json.dumps({"streams": listed}).encode()


def _exact(bodies):
    records = [record for body in bodies for record in Splitter(body).records]
    return flatten([record.event for record in records if not record.fault], DEPTH)


def _check_counts(bodies, counts):
    for body, count in zip(bodies, counts, strict=True):
        records = Splitter(body).records
        assert len(records) == count
        assert not any(record.fault for record in records)


def _values(events, schema, limit):
    """As text, so that -0.0 differs from 0.0. Sibling names may be numbered in another order."""
    fitted = fit(events, schema, StreamConfig(), limit, 0)
    places = {c.name: (c.path, c.sibling_of, c.type, c.pinned) for c in fitted.schema}
    columns = {places[name]: array.to_pylist() for name, array in fitted.columns.items()}
    return {place: repr(column) for place, column in columns.items() if place[0]}


def _described(events):
    leaves = [
        (leaf.path, leaf.type, repr(leaf.values.to_pylist()), leaf.rows.tolist(), leaf.literals)
        for leaf in events.leaves
    ]
    return events.count, leaves, list(events.keys.items())


def _cells(events):
    found = {}
    for leaf in events.leaves:
        values = leaf.values if leaf.literals is None else leaf.literals
        assert list(leaf.row_numbers()) == sorted(set(leaf.row_numbers()))
        for row, value in zip(leaf.row_numbers().tolist(), values.to_pylist(), strict=True):
            assert found.setdefault((row, leaf.path), cell := (leaf.type, repr(value))) is cell
    return found
