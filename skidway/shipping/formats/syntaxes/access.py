"""Apache's and nginx's access logs, in the common or the combined format:

[vhost ]address ident user [time] "request" status bytes[ "referer" "agent"][ anything else]
"""

import numpy as np

from common.events.parcel import TIME
from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.scanning.cursor import Cursor
from skidway.shipping.formats.scanning.lines import SPACE, Lines, Marks, Parsed, nullable
from skidway.shipping.formats.values.times import Calendar, read_times

TIME_FORMAT = "%d/%b/%Y:%H:%M:%S"


def parse(layout: Layout, lines: Lines, calendar: Calendar) -> Parsed:
    blanks = Marks(lines.data == SPACE)
    first, second, third, fourth = blanks.following(lines.starts, 4)
    has_vhost = lines.at(third + 1) != ord("[")
    address = np.where(has_vhost, first + 1, lines.starts)
    ident, user = np.where(has_vhost, second, first) + 1, np.where(has_vhost, third, second) + 1
    bracket = np.where(has_vhost, fourth, third) + 1
    times = read_times(lines, bracket + 1, TIME_FORMAT, calendar)

    cursor = Cursor(lines, times.ends)
    cursor.ok = times.ok & (lines.at(bracket) == ord("[")) & cursor.sees(b'] "')
    request = times.ends + len('] "')
    request_end, _, referer_end, _, agent_end = Marks(lines.quotes()).following(request, 5)
    cursor.at = request_end + 1
    cursor.expect(b" ")
    status = cursor.number(3, 3)
    cursor.expect(b" ")
    has_size = ~cursor.skip(b"-")
    size, digits = cursor.digits(18, has_size)
    ok = cursor.ok & (cursor.at <= lines.ends) & (has_size == (digits > 0))
    ok &= (cursor.at == lines.ends) | cursor.sees(b" ")

    is_combined = ok & cursor.sees(b' "') & Cursor(lines, referer_end).sees(b'" "')
    is_combined &= agent_end < lines.ends
    rest = np.where(is_combined, agent_end + 1, cursor.at)
    rest += lines.at(rest) == SPACE
    method_end, path_end = blanks.following(request, 2)
    is_http = ok & Cursor(lines, path_end).sees(b" HTTP/") & (path_end < request_end)
    return Parsed(
        ok,
        {
            TIME: times.column,
            "vhost": lines.field(lines.starts, first, ok & has_vhost),
            "remote_addr": lines.field(address, ident - 1, ok),
            "ident": lines.field(ident, user - 1, ok),
            "remote_user": lines.field(user, bracket - 1, ok),
            "method": lines.text(request, method_end, is_http),
            "path": lines.text(method_end + 1, path_end, is_http),
            "protocol": lines.text(path_end + 1, request_end, is_http),
            "request": lines.field(request, request_end, ok & ~is_http),
            "status": nullable(status, ok),
            "bytes": nullable(size, ok & has_size),
            "referer": lines.field(cursor.at + len(' "'), referer_end, is_combined),
            "user_agent": lines.field(referer_end + len('" "'), agent_end, is_combined),
            "extra": lines.text(rest, lines.ends, ok & (rest < lines.ends)),
        },
    )
