"""Reach an ingestor by its writer id."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import suppress

import msgspec

from common.catalog.head import HEAD_TRUST_S, Head
from common.catalog.names import StreamName
from common.cluster.client import PATIENCE_S, NodeClient, PeerError
from common.cluster.membership import Membership, Node
from common.cluster.peer import PATH, EpochStatus, IngestorPeer, RowsRequest, TailRequest, TailRows
from common.errors import Kind, ServiceError
from common.tasks import attempt

ROWS_TIMEOUT_S = 30
FLUSH_TIMEOUT_S = 600  # An ingestor gives up sooner by itself, if its commits stop.


class RemoteIngestor:
    def __init__(self, writer: str, membership: Membership, client: NodeClient) -> None:
        self._writer = writer
        self._membership = membership
        self._client = client
        self._node: Node | None = None

    async def status(self, stream: StreamName) -> dict[str, EpochStatus]:
        return msgspec.json.decode(await self._call(stream, "status"), type=dict[str, EpochStatus])

    async def rows(self, stream: StreamName, request: RowsRequest) -> bytes | None:
        body = msgspec.json.encode(request)
        return await self._call(stream, "rows", ROWS_TIMEOUT_S, body) or None

    async def tail(self, stream: StreamName, request: TailRequest) -> TailRows:
        reply = await self._call(stream, "tail", body=msgspec.json.encode(request))
        return msgspec.msgpack.decode(reply, type=TailRows)

    async def flush(self, stream: StreamName) -> None:
        await self._call(stream, "flush", FLUSH_TIMEOUT_S)

    async def refresh(self, stream: StreamName) -> None:
        await self._call(stream, "refresh")

    async def _call(
        self, stream: StreamName, call: str, timeout: float = PATIENCE_S, body: bytes = b""
    ) -> bytes:
        path = f"{PATH}/{self._writer}/{stream}/{call}"
        node = self._node or await self._look_up()
        while True:
            try:
                reply = await self._client.call(node, "POST", path, timeout=timeout, content=body)
                return reply.content
            except PeerError:
                tried, node = node, await self._look_up()  # It may have come back elsewhere.
                if node.url == tried.url:
                    raise

    async def _look_up(self) -> Node:
        self._node = await asyncio.to_thread(self._membership.find, self._writer)
        if self._node is None:
            raise ServiceError(Kind.UNAVAILABLE, f"ingestor {self._writer} is not in the cluster")
        return self._node


class Peers:
    def __init__(
        self, membership: Membership, client: NodeClient, in_process: Mapping[str, IngestorPeer]
    ) -> None:
        self._membership = membership
        self._client = client
        self._ingestors = dict(in_process)

    def ingestor(self, writer: str) -> IngestorPeer:
        if writer not in self._ingestors:
            self._ingestors[writer] = RemoteIngestor(writer, self._membership, self._client)
        return self._ingestors[writer]

    async def tell_writers(self, head: Head) -> None:
        """Return once no ingestor will acknowledge a row by a head older than the present one."""
        writers = {e.writer for e in head.epochs.values() if e.state.is_active}
        trust_runs_out = asyncio.get_running_loop().time() + HEAD_TRUST_S
        calls = (self.ingestor(writer).refresh(head.name) for writer in writers)
        if not all(await asyncio.gather(*(attempt("tell a writer", call) for call in calls))):
            await asyncio.sleep(trust_runs_out - asyncio.get_running_loop().time())

    async def hint(self, stream: StreamName, writers: Iterable[str] | None = None) -> None:
        """Have these ingestors, or all, read the head. Those that miss this do so in minutes."""

        async def tell(writer: str) -> None:
            with suppress(ServiceError):
                await self.ingestor(writer).refresh(stream)

        if writers is None:
            nodes = await asyncio.to_thread(self._membership.nodes)
            writers = [node.id for node in nodes if node.role == "ingestor"]
        await asyncio.gather(*map(tell, writers))
