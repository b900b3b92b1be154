"""A body's events as Python objects, and the records that are refused.

Fractions stay as they were written (`msgspec.Raw`) until their column is known.
"""

from dataclasses import dataclass
from typing import Any

import msgspec

from common.catalog.schema import RESERVED
from common.errors import Kind, ServiceError
from common.events.splitter import MAX_RECORDS, MAX_REFUSED_RECORDS, Splitter

Event = dict[str, Any]

_LINES = msgspec.json.Decoder(Event, float_hook=msgspec.Raw)
_ARRAY = msgspec.json.Decoder(list[Event], float_hook=msgspec.Raw)


@dataclass(frozen=True, slots=True)
class Refusal:
    position: int  # Counts the body's records from 1.
    reason: str
    text: str


class Body:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._split: Splitter | None = None
        self.events = _read_if_faultless(data) or self._refuse({})

    def refuse(self, reasons: dict[int, str]) -> None:
        """Refuse some of `events`, by index."""
        if reasons:
            self.events = self._refuse(reasons)

    def refusals(self) -> tuple[Refusal, ...]:
        if self._split is None:
            return ()
        return tuple(
            Refusal(position, f"line {line}: {fault}", text)
            for position, line, fault, text in self._split.faults()
        )

    def _refuse(self, reasons: dict[int, str]) -> list[Event]:
        self._split = self._split or Splitter(self._data)
        good = [record for record in self._split.records if record.fault is None]
        for index, reason in reasons.items():
            good[index].fault = reason
        events = [record.event for record in good if record.fault is None]
        if len(self._split.records) - len(events) > MAX_REFUSED_RECORDS:
            raise ServiceError(
                Kind.INVALID,
                f"more than {MAX_REFUSED_RECORDS} records are bad, so none was stored; "
                f"the first is at {self.refusals()[0].reason}",
            )
        return events


def _read_if_faultless(data: bytes) -> list[Event] | None:
    """Most bodies have no bad record, and reading them whole is several times quicker."""
    if data.count(b"{") > MAX_RECORDS or b"\\u003a" in data or b"\\u003A" in data:
        return None
    try:
        events = _ARRAY.decode(data) if data.startswith(b"[") else _LINES.decode_lines(data)
        # A key that appears twice is read as one, and takes a colon with it. Nothing else changes
        # the number of colons, since there is no escaped one.
        has_repeated_key = msgspec.json.encode(events).count(b":") != data.count(b":")
    except (ValueError, RecursionError):
        return None
    return None if has_repeated_key or not all(map(RESERVED.isdisjoint, events)) else events
