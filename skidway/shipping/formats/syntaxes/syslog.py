"""Syslog, as daemons write it to files and as it is sent:

[<priority>]time [hostname ]app[[pid]]: message                       RFC 3164, with either time
<priority>1 time hostname app pid msgid structured_data[ message]     RFC 5424
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from common.events.parcel import LEVEL, MESSAGE, TIME
from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.scanning.cursor import Cursor
from skidway.shipping.formats.scanning.lines import (
    BACKSLASH,
    BOM,
    SPACE,
    Lines,
    Marks,
    Mask,
    Parsed,
    Positions,
    nullable,
)
from skidway.shipping.formats.values.levels import find_levels
from skidway.shipping.formats.values.times import ISO, Calendar, Times, read_times

BSD_TIME = "%b %d %H:%M:%S"

_SEVERITIES = ["emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"]
_FACILITIES = [
    *("kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron"),
    *("authpriv", "ftp", "ntp", "audit", "alert", "clock"),
    *(f"local{number}" for number in range(8)),
]
_COLON, _OPENING, _CLOSING = b":[]"


def parse(layout: Layout, lines: Lines, calendar: Calendar) -> Parsed:
    cursor = Cursor(lines, lines.starts)
    has_priority = cursor.skip(b"<")
    priority, digits = cursor.digits(3, has_priority)
    is_valid = (digits > 0) & cursor.sees(b">") & (priority < 8 * len(_FACILITIES))
    cursor.ok &= is_valid | ~has_priority
    cursor.advance(has_priority)
    is_new = has_priority & cursor.sees(b"1 ")
    cursor.advance(2 * is_new)
    is_undated = is_new & cursor.sees(b"- ")
    times = _times(lines, cursor.at, calendar)
    header = np.where(is_undated, cursor.at + 1, times.ends) + 1
    ok = cursor.ok & (times.ok | is_undated) & (lines.at(header - 1) == SPACE)

    blanks = Marks(lines.data == SPACE).following(header, 5 if is_new.any() else 2)
    blanks = [np.minimum(each, lines.ends) for each in blanks]
    ok &= blanks[0] > header
    columns, message = _old_header(lines, header, blanks, ok & ~is_new)
    if is_new.any():
        fields, text, is_whole = _new_header(lines, header, blanks, ok & is_new)
        columns = fields | {name: pc.coalesce(fields[name], old) for name, old in columns.items()}
        message, ok = np.where(is_new, text, message), ok & (is_whole | ~is_new)
    message = np.where(ok, np.minimum(message, lines.ends), lines.ends)

    has_priority &= ok
    columns |= {TIME: times.column, MESSAGE: lines.text(message, lines.ends, ok)}
    if has_priority.any():  # The server takes the level from the severity.
        columns["facility"] = pa.array(_FACILITIES).take(nullable(priority >> 3, has_priority))
        columns["severity"] = pa.array(_SEVERITIES).take(nullable(priority & 7, has_priority))
    if (ok & ~has_priority).any():
        columns[LEVEL] = find_levels(lines, message, message)
    return Parsed(ok, columns)


def _times(lines: Lines, starts: Positions, calendar: Calendar) -> Times:
    one = read_times(lines, starts, BSD_TIME, calendar)
    if one.ok.all():
        return one
    other = read_times(lines, starts, ISO, calendar)
    instants = np.where(one.ok, one.instants, other.instants)
    return Times(one.ok | other.ok, instants, np.where(one.ok, one.ends, other.ends))


def _old_header(
    lines: Lines, starts: Positions, blanks: list[Positions], ok: Mask
) -> tuple[dict[str, pa.Array], Positions]:
    has_host = lines.at(blanks[0] - 1) != _COLON
    tag = np.where(has_host, blanks[0] + 1, starts)
    colon = np.where(has_host, blanks[1], blanks[0]) - 1
    has_tag = ok & (lines.at(colon) == _COLON) & (colon > tag)
    bracket = Marks(lines.data == _OPENING).next(tag)
    cursor = Cursor(lines, bracket + 1)
    pid, digits = cursor.digits(18, has_tag & (bracket < colon))
    has_pid = (digits > 0) & cursor.sees(b"]") & (cursor.at + 1 == colon)
    columns = {
        "hostname": lines.field(starts, blanks[0], ok & has_host),
        "app": lines.text(tag, np.where(has_pid, bracket, colon), has_tag),
        "pid": nullable(pid, has_pid),
    }
    return columns, np.where(has_tag, colon + len(": "), tag)


def _new_header(
    lines: Lines, starts: Positions, blanks: list[Positions], ok: Mask
) -> tuple[dict[str, pa.Array], Positions, Mask]:
    host_end, app_end, pid_end, id_end, dash_end = blanks
    cursor = Cursor(lines, app_end + 1)
    pid, digits = cursor.digits(18, ok)
    has_pid = (digits > 0) & (cursor.at == pid_end)

    has_data = ok & (lines.at(id_end + 1) == _OPENING)
    data_end = dash_end
    if has_data.any():  # Within a value, ] is escaped.
        closes = lines.data == _CLOSING
        closes[1:] &= lines.data[:-1] != BACKSLASH
        closes[:-1] &= lines.data[1:] <= SPACE
        data_end = np.where(has_data, Marks(closes).next(id_end) + 1, dash_end)
    is_empty = (lines.at(id_end + 1) == ord("-")) & (dash_end == id_end + 2)
    ok = ok & (has_data | is_empty) & (data_end <= lines.ends)
    columns = {
        "hostname": lines.field(starts, host_end, ok),
        "app": lines.field(host_end + 1, app_end, ok),
        "pid": nullable(pid, has_pid),
        "procid": lines.field(app_end + 1, pid_end, ok & ~has_pid),
        "msgid": lines.field(pid_end + 1, id_end, ok),
        "structured_data": lines.text(id_end + 1, data_end, ok & has_data),
    }
    return columns, data_end + 1 + len(BOM) * Cursor(lines, data_end + 1).sees(BOM), ok
