"""What one stream may take of each ingestor. It is kept in the stream's head."""

from typing import Annotated

from msgspec import Meta, Struct

Limit = Annotated[int, Meta(ge=1, le=2**53)] | None


class StreamBudget(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    bytes_per_second: Limit = None
    events_per_second: Limit = None
    staging_bytes: Limit = None  # By default, a share of the room that other streams leave.
