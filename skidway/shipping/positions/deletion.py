"""Send the files again if their stream has been deleted for good.

A stream in the trash may be restored, and joined with what was sent meanwhile. So in any doubt the
positions stand.
"""

import time
from datetime import datetime

import httpx

from common.catalog.names import no_such_stream
from common.clock import SECOND
from skidway.client.connection import ServerError, call
from skidway.shipping.positions.ledger import Ledger
from skidway.shipping.positions.records import Record
from skidway.shipping.report import Report

ASK_WITHIN_S = 5


def forget_if_deleted(ledger: Ledger, client: httpx.Client, stream: str, report: Report) -> None:
    since = _empty_since(client, stream)
    if not any(map(_has_stored_lines, ledger.saved_before(since))):
        return
    if _may_be_restored(client, stream):
        report.say(
            f"stream {stream} has been deleted but may be restored, so only new lines are sent; "
            "skidway ship --again sends all"
        )
    elif ledger.forget(since, _has_stored_lines):
        report.say(f"stream {stream} has been deleted, so its files are sent again")


def _may_be_restored(client: httpx.Client, stream: str) -> bool:
    try:
        trash = call(client, "GET", "/trash", timeout=ASK_WITHIN_S).json()
    except ServerError:
        return True
    return any(item["name"] == stream for item in trash)


def _has_stored_lines(record: Record) -> bool:
    """A first batch that is under way may yet arrive, so its record must keep its key."""
    return record.position.offset > record.start


def _empty_since(client: httpx.Client, stream: str) -> int:
    """A time from before which the stream surely holds nothing.

    An ingestor cannot tell, nor can a caller that may only ingest. Then the positions stand.
    """
    now = time.time_ns()
    try:
        reply = call(client, "GET", f"/logstream/{stream}/info", timeout=ASK_WITHIN_S)
        info = reply.json()
        if "firstEventAt" in info or "X-P-Incomplete" in reply.headers:
            return 0
        return min(int(datetime.fromisoformat(info["createdAt"]).timestamp() * SECOND), now)
    except ServerError as error:
        return now if str(error) == str(no_such_stream(stream)) else 0
    except (ValueError, TypeError, KeyError):
        return 0  # It is no Skidway server, as the first batch will show.
