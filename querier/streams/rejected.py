"""Read a stream's refused records out of `prejected`, and have an ingestor replay them."""

import asyncio
import random
import re
from dataclasses import dataclass
from itertools import accumulate, takewhile
from typing import Any

import msgspec

from common.auth import SYSTEM
from common.catalog.names import PREJECTED, StreamName
from common.catalog.schema import METADATA, TAGS
from common.cluster.client import NodeClient, PeerError
from common.cluster.membership import Membership
from common.errors import Kind, ServiceError, excerpt
from common.rejected import REPLAY_PATH, Kept, Replay, Replayer
from common.settings import MIB
from querier.catalog.reader import Catalog
from querier.query.output import Output
from querier.query.service import Queries, Query
from querier.query.time_range import TimeRange

# A page ends at either, but holds at least one record.
PAGE_RECORDS = 1000
PAGE_BYTES = 8 * MIB

REPLAY_TIMEOUT_S = 120

_ID = re.compile(r"[0-9a-f]{1,40}(-[0-9a-f]{1,40})?")  # The dash leads the stream's incarnation.


class RejectedPage(msgspec.Struct, frozen=True):
    records: list[dict[str, Any]]
    cursor: str | None  # The id to go on from, if there are more.


@dataclass(frozen=True, slots=True)
class RejectedRecords:
    catalog: Catalog
    queries: Queries
    replayer: Replayer

    async def newest(
        self, stream: StreamName, before: str | None, limit: int, with_deleted: bool
    ) -> RejectedPage:
        where = "" if with_deleted else await self._only_own(stream)
        where += f" AND id < {_literal(before)}" if before else ""
        return await self._page(stream, where, "", "DESC", limit)

    async def replay(
        self, stream: StreamName, after: str | None, ids: list[str] | None, with_deleted: bool
    ) -> tuple[RejectedPage, dict[str, str]]:
        """Replay the oldest page of those that await it, and say why any is refused again."""
        await asyncio.to_thread(self.catalog.head, stream)
        where = "" if with_deleted else await self._only_own(stream)
        where += f" AND id > {_literal(after)}" if after else ""
        if ids is not None:
            where += f" AND id IN ({', '.join(map(_literal, ids)) or 'NULL'})"
        awaits = "AND bool_or(replayable) AND count(replayed) = 0"
        page = await self._page(stream, where, awaits, "ASC", PAGE_RECORDS)
        replays = [
            Replay(row["id"], msgspec.convert(row, Kept).body, row[TAGS], row[METADATA])
            for row in page.records
        ]
        return page, await self.replayer.replay(stream, replays) if replays else {}

    async def _only_own(self, stream: StreamName) -> str:
        """Leaves out the records of deleted streams that had this name."""
        head = await asyncio.to_thread(self.catalog.heads.read, stream)
        return f"AND split_part(id, '-', 2) IN ('', '{head.incarnation if head else ''}')"

    async def _page(
        self, stream: StreamName, where: str, having: str, order: str, limit: int
    ) -> RejectedPage:
        """Sizes come first, so that no more records are fetched than the page can hold."""
        if not await asyncio.to_thread(self.catalog.heads.read, PREJECTED):
            return RejectedPage([], None)
        found = await self._rows(
            f"SELECT id, max(size) AS size, count(replayed) > 0 AS replayed FROM {PREJECTED} "
            f"WHERE stream = '{stream}' {where} GROUP BY id HAVING count(size) > 0 {having} "
            f"ORDER BY id {order} LIMIT {limit + 1}"
        )
        totals = accumulate(row["size"] for row in found[:limit])
        count = max(1, len(list(takewhile(lambda total: total <= PAGE_BYTES, totals))))
        replayed = {row["id"]: row["replayed"] for row in found[:count]}
        if not replayed:
            return RejectedPage([], None)
        records = await self._rows(
            f"SELECT * FROM {PREJECTED} WHERE stream = '{stream}' AND size IS NOT NULL "
            f"AND id IN ({', '.join(map(_literal, replayed))}) ORDER BY id {order}"
        )
        return RejectedPage(
            [record | {"replayed": replayed[record["id"]]} for record in records],
            found[count - 1]["id"] if len(found) > count else None,
        )

    async def _rows(self, sql: str) -> list[dict[str, Any]]:
        query = Query(SYSTEM, sql, TimeRange(), Output(), partial=False)
        async with self.queries.answer(query) as answer:
            pieces = [piece async for piece in answer.rows]
        return msgspec.json.decode(b"[%b]" % b",".join(pieces), type=list[dict[str, Any]])


@dataclass(frozen=True, slots=True)
class AnyIngestor:
    """A replay is safe to repeat, so if one ingestor fails, the next may try."""

    membership: Membership
    client: NodeClient

    async def replay(self, stream: StreamName, records: list[Replay]) -> dict[str, str]:
        nodes = await asyncio.to_thread(self.membership.nodes)
        ingestors = [node for node in nodes if node.role == "ingestor"]
        path, body = REPLAY_PATH.format(stream=stream), msgspec.msgpack.encode(records)
        failure = ServiceError(Kind.UNAVAILABLE, "the cluster has no ingestor to store records")
        for node in random.sample(ingestors, len(ingestors)):
            try:
                reply = await self.client.call(
                    node, "POST", path, timeout=REPLAY_TIMEOUT_S, content=body
                )
                return msgspec.json.decode(reply.content, type=dict[str, str])
            except PeerError as error:
                failure = error
        raise failure


def _literal(record_id: str) -> str:
    if not _ID.fullmatch(record_id):
        raise ServiceError(Kind.INVALID, f"{excerpt(record_id)} is not the id of a refused record")
    return f"'{record_id}'"
