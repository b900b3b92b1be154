"""Read instants the way people and programs write them, to the nanosecond."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa

from common.clock import EARLIEST, EPOCH, LATEST, MINUTE, SECOND

_WRITTEN = re.compile(
    r"""(?P<year>\d{4})[-/](?P<month>\d\d)[-/](?P<day>\d\d)
        (?:[T\ ](?P<hour>\d\d)
           (?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9})0*)?)?)?
           \ ?(?:(?P<sign>[-+])(?P<hours>[01]\d|2[0-3])(?::?(?P<minutes>[0-5]\d))?(?:\ UTC)?
                 |Z|UTC|GMT)?
        )?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_NUMBER = re.compile(r"-?\d{1,19}(\.\d{1,30})?([eE][-+]?\d{1,2})?", re.ASCII)

# A number below the first of these counts seconds, then milliseconds, microseconds, nanoseconds.
_EPOCH_LIMITS = np.array([10**11, 10**14, 10**17])
_EPOCH_UNITS = np.array([10**9, 10**6, 10**3, 1])

# 2026 or 20260304 is far more likely a date than a moment before March 1973. We do not guess.
_AMBIGUOUS = range(10**3, 10**8)


def parse_written(text: str) -> int | None:
    """Read RFC 3339 or an everyday variant of it. No zone means UTC."""
    found = _WRITTEN.fullmatch(text.strip())
    if not found:
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    leap = second == 60
    try:
        moment = datetime(year, month, day, hour, minute, second - leap, tzinfo=UTC)
    except ValueError:
        return None
    offset = (int(found["hours"] or 0) * 60 + int(found["minutes"] or 0)) * MINUTE
    return (
        ((moment - EPOCH) // timedelta(seconds=1) + leap) * SECOND
        + int((found["fraction"] or "").ljust(9, "0"))
        + (offset if found["sign"] == "-" else -offset)
    )


def parse_instant(text: str) -> int | None:
    """Read a written time or an epoch number, if a time column can hold it."""
    instant = parse_written(text)
    if instant is None and _NUMBER.fullmatch(text.strip()):
        numerator, denominator = Decimal(text).as_integer_ratio()
        if numerator // denominator in _AMBIGUOUS:
            return None
        passed = sum(abs(numerator) >= limit * denominator for limit in _EPOCH_LIMITS.tolist())
        instant = numerator * int(_EPOCH_UNITS[passed]) // denominator
    return instant if instant is not None and EARLIEST < instant <= LATEST else None


def from_text(texts: pa.Array) -> pa.Array:
    """Read a column of times, with null for what is not one."""
    for zone in ("UTC", None):
        try:  # Arrow reads the common spellings of a whole column at once, or none of it.
            return texts.cast(pa.timestamp("ns", zone)).cast(pa.timestamp("ns"))
        except pa.ArrowInvalid:
            continue
    instants = [parse_instant(text or "") for text in texts.to_pylist()]
    return pa.array(instants, pa.timestamp("ns"))


def from_integers(numbers: pa.Array) -> pa.Array:
    """Read a column of epoch numbers, with null for what is out of range."""
    counts = numbers.fill_null(EARLIEST).to_numpy()
    sizes = np.abs(counts)
    units = _EPOCH_UNITS[np.searchsorted(_EPOCH_LIMITS, sizes, side="right")]
    unfit = (counts == EARLIEST) | (sizes > LATEST // units)
    unfit |= (counts >= _AMBIGUOUS.start) & (counts < _AMBIGUOUS.stop)
    return pa.array(counts * units, pa.timestamp("ns"), mask=unfit)
