"""Follow a stream, through restarts of the server. A gap is always mentioned."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import httpx

from skidway.client import streams
from skidway.client.connection import ServerError, call
from skidway.client.output import remark
from skidway.client.replies import exact, json_lines
from skidway.client.terminal import Record, as_json

RETRY_S = 1
SILENCE_S = 45  # The server says something every ten seconds.


def follow(
    client: httpx.Client, stream: str, condition: str, earlier: int
) -> Iterator[list[Record]]:
    """The latest `earlier` rows, and then each new batch."""
    path, is_lost = streams.path_of(stream), False
    while True:
        try:
            body = {"filter": condition}
            tail = call(client, "POST", f"{path}/tail", json=body, stream=True, timeout=SILENCE_S)
            with closing(tail):
                if is_lost:
                    remark("The server is back.")
                is_lost = False
                # Asked for after the tail began, these may overlap with it, but leave no gap.
                latest, earlier = _latest(client, path, condition, earlier), 0
                yield latest
                yield from _news(tail, Counter(map(_identity, latest)))
        except ServerError as error:
            if error.status not in (None, 502, 503, 504):
                raise
            if not is_lost:
                remark(f"Lost the server ({error}). Rows are not shown until it is back.")
            is_lost = True
            time.sleep(RETRY_S)


def _latest(client: httpx.Client, path: str, condition: str, count: int) -> list[Record]:
    if not count:
        return []
    body = streams.ALL_TIME | {"filter": condition, "limit": count}
    page = exact(
        call(client, "POST", f"{path}/rows", json=body, params={"partial": "true"}).content
    )
    return list(reversed(page["records"]))


def _news(tail: httpx.Response, shown: Counter[str]) -> Iterator[list[Record]]:
    for event in json_lines(tail):
        if "error" in event:
            raise ServerError(event["error"])
        if "missed" in event:
            remark(f"{event['missed']:,} rows went by too fast to show. A query finds them.")
        if "silent" in event:
            remark(f"Some rows may be missing: {event['silent']}")
        yield [record for record in event.get("records", []) if not _use_up(shown, record)]
    raise ServerError("it closed the connection")


def _use_up(shown: Counter[str], record: Record) -> bool:
    if not shown or not shown[identity := _identity(record)]:
        return False
    shown[identity] -= 1
    return True


def _identity(record: Record) -> str:
    return as_json(sorted(record.items()))
