"""Read a parcel into leaves. Nothing in it is trusted, and no line of a log is refused here."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from common.catalog.schema import RESERVED, Schema, StreamConfig, Type
from common.errors import Kind, ServiceError, excerpt
from common.events import parcel
from common.events.fitting import MAX_CELLS
from common.events.leaves import RISKY_NUMBER, Flattened, Leaf
from common.events.parcel import Holds, Packed, Parcel
from common.events.splitter import MAX_RECORDS
from ingestor.decoding.exact import read_exactly
from ingestor.protocols.batch import Batch, encode, too_many
from ingestor.protocols.parcels import documents
from ingestor.protocols.parcels.completing import RAW, Completion
from ingestor.submission import JsonReader

MAX_COLUMNS = 10_000
MAX_ORIGIN_FIELDS = 16
MAX_REPEATED_BYTES = 80_000_000  # Names and the origin, times the events that have them.

_DECODER = msgspec.msgpack.Decoder(Parcel)
_SPECIAL = {
    parcel.DOCUMENT: Holds.TEXT,
    parcel.LEVEL: Holds.TEXT,
    parcel.TIME: Holds.INTEGERS,
    parcel.OFFSET: Holds.INTEGERS,
}


def read(body: bytes, config: StreamConfig, schema: Schema, read_json: JsonReader) -> Flattened:
    sent = _open(body)
    special: dict[str, Leaf] = {}
    own: list[Leaf] = []
    for name, packed in sent.columns.items():
        leaf = _leaf(name, packed, sent.count)
        if name in _SPECIAL:
            special[name] = leaf
        else:
            own += _numbers(leaf) if packed.holds is Holds.NUMERALS else [leaf]
    if objects := special.get(parcel.DOCUMENT):
        own = documents.read(objects, own, sent.count, read_json)
    if sent.count * len(own) > MAX_CELLS:
        raise too_many(f"{MAX_CELLS} cells")
    completion = Completion(sent.count, own, config, schema)
    completion.date(special.get(parcel.TIME), sent.modified)
    completion.grade(special.get(parcel.LEVEL))
    for name, value in sent.origin.items():
        completion.add(Leaf((name,), Type.TEXT, pa.repeat(value, sent.count)))
    if offsets := special.get(parcel.OFFSET):
        completion.add(replace(offsets, path=("offset",)))
    return Flattened(sent.count, completion.finish(), {})


def events(body: bytes, config: StreamConfig, schema: Schema) -> list[dict[str, Any]]:
    """The same events one by one. Fractions are `msgspec.Raw`."""
    found = read(body, config, schema, read_exactly)
    rows: list[dict[str, Any]] = [{} for _ in range(found.count)]
    for leaf in found.leaves:
        *parents, name = leaf.path
        for row, value in zip(leaf.row_numbers().tolist(), _values(leaf), strict=True):
            members = rows[row]
            for parent in parents:
                members = members.setdefault(parent, {})
            members[name] = value
    return rows


def as_batch(body: bytes, config: StreamConfig, schema: Schema) -> Batch:
    """For a stream that refuses some of the events, which must then be told apart."""
    lines = list(map(encode, events(body, config, schema)))
    return Batch(lines, range(1, len(lines) + 1), dated_by=config.time_partition)


def _open(body: bytes) -> Parcel:
    try:
        sent = _DECODER.decode(body)
    except (ValueError, RecursionError) as error:
        raise ServiceError(Kind.INVALID, f"the body is not a parcel: {error}") from error
    if sent.format != parcel.FORMAT:
        raise ServiceError(Kind.INVALID, f"this server reads parcels of format {parcel.FORMAT}")
    if sent.count < 1 or abs(sent.modified) >= 2**63 or not RESERVED.isdisjoint(sent.origin):
        raise ServiceError(Kind.INVALID, "the parcel's count, modified or origin is not valid")
    if sent.count > MAX_RECORDS or len(sent.columns) > MAX_COLUMNS:
        raise too_many(f"{MAX_RECORDS} events and {MAX_COLUMNS} columns")
    if sent.count * len(sent.columns) > MAX_CELLS:
        raise too_many(f"{MAX_CELLS} cells")
    repeated = sent.count * len(encode(sent.origin)) + sum(
        len(name) * int.from_bytes(packed.present).bit_count()
        for name, packed in sent.columns.items()
    )
    if repeated > MAX_REPEATED_BYTES or len(sent.origin) > MAX_ORIGIN_FIELDS:
        raise too_many(
            f"{MAX_ORIGIN_FIELDS} fields of origin, and {MAX_REPEATED_BYTES} bytes "
            "once every event repeats those and its columns' names"
        )
    return sent


def _leaf(name: str, packed: Packed, count: int) -> Leaf:
    try:
        if _SPECIAL.get(name, packed.holds) is not packed.holds:
            raise ValueError(f"it must hold {_SPECIAL[name].value}")
        values, rows = parcel.unpack(packed, count)
    except ValueError as error:
        raise ServiceError(Kind.INVALID, f"the parcel's column {excerpt(name)}: {error}") from error
    kind = Type.INT if packed.holds is Holds.INTEGERS else Type.TEXT
    return Leaf((name + RAW if name in RESERVED else name,), kind, values, rows)


def _numbers(numerals: Leaf) -> Iterator[Leaf]:
    """Only the spelling that a number prints as: 01234 stays text."""
    texts = numerals.values
    is_integer = pc.match_substring_regex(texts, parcel.INTEGER)
    is_fraction = pc.and_not(
        pc.match_substring_regex(texts, parcel.FRACTION),
        pc.match_substring_regex(texts, RISKY_NUMBER),
    )
    whole, parts = numerals.where(is_integer), numerals.where(is_fraction)
    yield Leaf(whole.path, Type.INT, whole.values.cast(pa.int64()), whole.rows)
    yield Leaf(parts.path, Type.FLOAT, parts.values.cast(pa.float64()), parts.rows, parts.values)
    yield numerals.where(pc.invert(pc.or_(is_integer, is_fraction)))


def _values(leaf: Leaf) -> list[Any]:
    if leaf.literals is not None:
        return list(map(msgspec.Raw, leaf.literals.to_pylist()))
    if leaf.type is Type.TIME:
        instants: NDArray[np.datetime64] = leaf.values.to_numpy()
        return [f"{text.rstrip('0').rstrip('.')}Z" for text in np.datetime_as_string(instants)]
    values: list[Any] = leaf.values.to_pylist()
    return values
