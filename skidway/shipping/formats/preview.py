"""Show what a request would store, by the server's own code."""

import msgspec

from common.catalog.schema import StreamConfig
from common.events.parcel import TIME_COLUMN
from ingestor.protocols.parcels.reading import events
from skidway.shipping.formats.encoding import Encoded


def preview(encoded: Encoded) -> bytes:
    """The events as JSON lines, as a new stream would take them."""
    if not encoded.events:
        return b""
    found = events(encoded.body, StreamConfig(time_partition=TIME_COLUMN), ())
    return msgspec.json.Encoder().encode_lines(found)
