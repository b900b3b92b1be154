"""A stream of several compacted days, and how many of its files a query reads."""

from datetime import UTC, datetime, timedelta

import msgspec

from tests.support.api import ok

START = datetime(2026, 1, 1, tzinfo=UTC)
DAYS, ROWS_A_DAY = 6, 4320  # Every ten minutes, one a second for 30 seconds.
NO_CACHE = {"Cache-Control": "no-cache"}


def fill(api, stream):
    ok(api.create(stream, {"X-P-Time-Partition": "t"}))
    rows = [
        {
            "t": START + timedelta(seconds=n // 30 * 600 + n % 30),
            "n": n,
            "level": "ab"[n % 3 == 0],
            "m": f"w{n}",
        }
        for n in range(DAYS * ROWS_A_DAY)
    ]
    api.ingest(stream, msgspec.json.encode(rows))
    api.compact(stream)


def ask(api, sql, hours=(0, DAYS * 24), headers=None):
    """The values of each row, and the number of files that were read for them."""
    start, end = ((START + timedelta(hours=edge)).isoformat() for edge in hours)
    reply = ok(api.query(sql, headers=headers, startTime=start, endTime=end))
    return [tuple(row.values()) for row in reply.json()], int(reply.headers["X-P-Files-Read"])
