"""The JSON objects of a parcel. The shipper has not parsed them, so some may be no such thing.

A text that is not one valid event becomes the `message` of its row.
"""

from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from common.catalog.schema import RESERVED
from common.errors import ServiceError
from common.events.body import Event, decode_whole
from common.events.columns import numbered
from common.events.leaves import Flattened, Leaf
from common.events.parcel import MESSAGE, contents
from common.events.splitter import Splitter
from ingestor.decoding.shape import Unfamiliar
from ingestor.protocols.batch import encode
from ingestor.protocols.parcels.completing import RAW, Taken
from ingestor.submission import JsonReader

_OBJECT = msgspec.json.Decoder(Event, float_hook=msgspec.Raw)


def read(texts: Leaf, columns: list[Leaf], count: int, read_json: JsonReader) -> list[Leaf]:
    """The objects' leaves, and the parcel's other columns beside them."""
    found = _read_if_faultless(texts.values, read_json)
    if found is None:
        lines = texts.values.cast(pa.binary()).to_pylist()
        try:
            found = read_json(b"\n".join(map(_as_event, lines)))
        except Unfamiliar:  # Our parsers differ in how deep an object may be.
            found = read_json(b"\n".join(map(_as_message, lines)))
    rows = texts.row_numbers()
    leaves = [replace(leaf, rows=rows[leaf.row_numbers()]) for leaf in found.leaves]
    taken = Taken(count, leaves)
    return leaves + [part for column in columns for part in taken.make_room(column)]


def _read_if_faultless(texts: pa.Array, read_json: JsonReader) -> Flattened | None:
    """No value has a line that ends in } before one that starts with {. So texts in braces cannot
    run together, and if there are as many events as texts, each text is one event."""
    in_braces = pc.and_(pc.starts_with(texts, "{"), pc.ends_with(texts, "}"))
    if np.all(in_braces.to_numpy(zero_copy_only=False)):
        with suppress(Unfamiliar, ServiceError):
            found = read_json(contents(pc.binary_join_element_wise(texts, "", "\n"))[1])
            return found if found.count == len(texts) else None
    return None


def _as_event(text: bytes) -> bytes:
    whole = decode_whole(lambda data: [_OBJECT.decode(data)], text)
    if whole and RESERVED.isdisjoint(whole[0]):
        return text
    if whole:  # Such as the result of a query.
        event = whole[0]
        return encode(
            {numbered(key + RAW, event) if key in RESERVED else key: event[key] for key in event}
        )
    if text.startswith(b"{") and (b"NaN" in text or b"Infinity" in text or b"\\u003" in text):
        with suppress(ServiceError):  # The write path takes these, which the quick check does not.
            if [record.fault for record in Splitter(text).records] == [None]:
                return text if text.endswith(b"}") else _as_message(text)
    return _as_message(text)


def _as_message(text: bytes) -> bytes:
    return encode({MESSAGE: text.decode()})
