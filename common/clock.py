"""Time is an integer count of nanoseconds since 1970, in UTC."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], int]

MILLISECOND = 10**6
SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# What 64 bits of nanoseconds can hold: September 1677 to April 2262.
EARLIEST = -(2**63)
LATEST = 2**63 - 1


def to_datetime(instant: int) -> datetime:
    return EPOCH + timedelta(microseconds=instant // 1000)


def rfc3339(instant: int) -> str:
    return f"{to_datetime(instant):%Y-%m-%dT%H:%M:%S.%f}Z"


def date_of(instant: int) -> str:
    return to_datetime(instant).date().isoformat()
