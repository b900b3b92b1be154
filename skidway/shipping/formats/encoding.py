"""A chunk of a file as a request. Nothing here looks at a clock, the machine or the file."""

from typing import NamedTuple

import msgspec
import pyarrow as pa

from common.events import parcel
from skidway.shipping.formats.layout import Layout, Origin
from skidway.shipping.formats.lines import Lines


class Encoded(NamedTuple):
    body: bytes
    headers: dict[str, str]
    events: int  # If there are none, as in a chunk of blank lines, there is nothing to send.


def whole_events(layout: Layout, data: bytes) -> int:
    """How many bytes are events that nothing after `data` could add to. It may be 0.

    `data` starts at an event. What is left is to be sent once the file ends or falls silent.
    """
    return data.rfind(b"\n") + 1


def encode(layout: Layout, data: bytes, origin: Origin) -> Encoded:
    """`data` need not end in a newline. It never raises, whatever the bytes."""
    lines = Lines.split(data)
    columns = {
        parcel.DOCUMENT if layout.syntax == "json" else parcel.MESSAGE: parcel.pack(lines.whole()),
        parcel.OFFSET: parcel.pack(pa.array(lines.offsets + origin.offset)),
    }
    shared = {"file": origin.file, "host": origin.host}
    sent = parcel.Parcel(parcel.FORMAT, len(lines), origin.modified, shared, columns)
    return Encoded(msgspec.msgpack.encode(sent), {"Content-Type": parcel.CONTENT_TYPE}, len(lines))
