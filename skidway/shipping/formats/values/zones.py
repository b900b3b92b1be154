"""From the time on a clock in some zone to UTC."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from skidway.shipping.formats.options import FormatError
from skidway.shipping.formats.scanning.cursor import Numbers

_FIXED = re.compile(r"([-+])([01]\d)(?::?([0-5]\d))?")
_STEP_S = 900  # Clocks are changed on the quarter hour.
_NAIVE_EPOCH = datetime.fromisoformat("1970-01-01")


def zone_named(name: str) -> tzinfo:
    if name.upper() in ("UTC", "ETC/UTC", "Z"):
        return timezone(timedelta(0))
    if fixed := _FIXED.fullmatch(name):
        ahead = timedelta(hours=int(fixed[2]), minutes=int(fixed[3] or 0))
        return timezone(-ahead if fixed[1] == "-" else ahead)
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError) as error:
        message = f"--timezone {name!r} is not a zone; write it like Europe/Paris, UTC or +05:30"
        raise FormatError(message) from error


def seconds_ahead(name: str, clock_seconds: Numbers) -> Numbers | int:
    """An hour that comes twice is taken for the first."""
    zone = zone_named(name)
    if (fixed := zone.utcoffset(None)) is not None:
        return int(fixed.total_seconds())
    steps, places = np.unique(clock_seconds // _STEP_S, return_inverse=True)
    moments = (_NAIVE_EPOCH + timedelta(seconds=step * _STEP_S) for step in steps.tolist())
    ahead = [(zone.utcoffset(moment) or timedelta(0)).total_seconds() for moment in moments]
    return np.array(ahead, np.int64)[places]
