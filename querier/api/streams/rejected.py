"""/api/v1/logstream/{stream}/rejected."""

from typing import Annotated

import msgspec
from aiohttp import web

from common.auth import Action
from common.catalog.names import PREJECTED, stream_name, writable_stream_name
from common.web.bodies import read_json
from common.web.routes import CALLER, Route, json_response
from querier.api.options import query_string
from querier.api.streams.logstream import ONE
from querier.streams.rejected import PAGE_RECORDS, RejectedRecords

PATH = f"{ONE}/rejected"

PAGES_PER_REPLAY = 20  # So that one call ends well within a client's patience.
MAX_REASONS = 100

PageSize = Annotated[int, msgspec.Meta(ge=1, le=PAGE_RECORDS)]


class _Listing(msgspec.Struct):
    limit: PageSize = 100
    cursor: str | None = None
    deleted: bool = False


class ReplayRequest(msgspec.Struct, forbid_unknown_fields=True):
    ids: Annotated[list[str], msgspec.Meta(max_length=PAGE_RECORDS)] | None = None
    cursor: str | None = None
    deleted: bool = False


class RefusedAgain(msgspec.Struct):
    id: str
    reason: str


class ReplayReply(msgspec.Struct):
    replayed: int
    refused: int
    reasons: list[RefusedAgain]
    cursor: str | None


class RejectedApi:
    def __init__(self, records: RejectedRecords) -> None:
        self._records = records

    def routes(self) -> list[Route]:
        return [
            Route("GET", PATH, self.newest, requires=Action.QUERY),
            Route("POST", f"{PATH}/replay", self.replay, requires=Action.REPLAY_REJECTED),
        ]

    async def newest(self, request: web.Request) -> web.Response:
        stream = stream_name(request.match_info["stream"])
        listing = query_string(request, _Listing)
        _check_deleted(request, listing.deleted)
        page = await self._records.newest(stream, listing.cursor, listing.limit, listing.deleted)
        return json_response(page)

    async def replay(self, request: web.Request) -> web.Response:
        stream = writable_stream_name(request.match_info["stream"])
        chosen = await read_json(request, ReplayRequest) if request.body_exists else ReplayRequest()
        _check_deleted(request, chosen.deleted)
        cursor, tried = chosen.cursor, 0
        reasons: dict[str, str] = {}
        for _ in range(PAGES_PER_REPLAY):
            page, refused = await self._records.replay(stream, cursor, chosen.ids, chosen.deleted)
            cursor, tried, reasons = page.cursor, tried + len(page.records), reasons | refused
            if cursor is None:
                break
        shown = [RefusedAgain(*item) for item in list(reasons.items())[:MAX_REASONS]]
        return json_response(ReplayReply(tried - len(reasons), len(reasons), shown, cursor))


def _check_deleted(request: web.Request, with_deleted: bool) -> None:
    """A right to this stream is no right to an earlier one that had its name."""
    if with_deleted:
        request[CALLER].require(Action.QUERY, PREJECTED)
