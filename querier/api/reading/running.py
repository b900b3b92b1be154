"""/api/v1/queries: the queries under way on every query node."""

import asyncio
from dataclasses import dataclass
from operator import attrgetter

import msgspec
from aiohttp import web

from common.auth import Action, Caller
from common.cluster.client import NodeClient, PeerError
from common.cluster.membership import Membership, Node
from common.cluster.peer import PATH
from common.errors import Kind, ServiceError, excerpt
from common.web.routes import CALLER, Route, json_response
from querier.ownership import may_manage
from querier.query.running import Running, RunningQuery

ALL = "/api/v1/queries"
OF_NODE = f"{PATH}/queries"


@dataclass(frozen=True, slots=True)
class _Census:
    queries: list[RunningQuery]
    others: dict[str, Node]
    silent: dict[str, str]  # Nodes that did not answer, and why.


@dataclass(frozen=True, slots=True)
class RunningApi:
    running: Running
    membership: Membership
    client: NodeClient

    def routes(self) -> list[Route]:
        return [
            Route("GET", ALL, self.list_all, requires=Action.QUERY),
            Route("DELETE", ALL + "/{id}", self.kill, requires=Action.QUERY),
            Route("GET", OF_NODE, self.list_here, requires=Action.CALL_AS_NODE),
            Route("DELETE", OF_NODE + "/{id}", self.kill_here, requires=Action.CALL_AS_NODE),
        ]

    async def list_all(self, request: web.Request) -> web.Response:
        census = await self._everywhere(request[CALLER])
        response = json_response(sorted(census.queries, key=attrgetter("received")))
        if census.silent:
            response.headers["X-P-Incomplete"] = ", ".join(sorted(census.silent))
        return response

    async def kill(self, request: web.Request) -> web.Response:
        caller, query_id = request[CALLER], request.match_info["id"]
        if any(q.id == query_id and may_manage(caller, q.owner) for q in self.running.all()):
            self.running.kill(query_id, caller.name)  # Even while the bucket is down.
            return web.Response()
        census = await self._everywhere(caller)
        for query in census.queries:
            if query.id == query_id:
                node, path = census.others[query.node], f"{OF_NODE}/{query.id}"
                await self.client.call(node, "DELETE", path, params={"by": caller.name})
                return web.Response()
        missing = f"you have no query {excerpt(query_id)} to kill; it may have ended"
        if census.silent:
            causes = "; ".join(census.silent.values())
            raise ServiceError(Kind.UNAVAILABLE, f"{missing}, or be out of reach: {causes}")
        raise ServiceError(Kind.NOT_FOUND, missing)

    async def list_here(self, request: web.Request) -> web.Response:
        return json_response(self.running.all())

    async def kill_here(self, request: web.Request) -> web.Response:
        self.running.kill(request.match_info["id"], request.query.get("by", ""))
        return web.Response()

    async def _everywhere(self, caller: Caller) -> _Census:
        nodes = await asyncio.to_thread(self.membership.nodes)
        others = {n.id: n for n in nodes if n.role == "querier" and n.id != self.running.node}
        queries, silent = self.running.all(), {}

        async def ask(node: Node) -> None:
            try:
                reply = await self.client.call(node, "GET", OF_NODE)
            except PeerError as error:
                silent[node.id] = str(error)
            else:  # Another node may have taken over its address.
                theirs = msgspec.json.decode(reply.content, type=list[RunningQuery])
                queries.extend(query for query in theirs if query.node == node.id)

        await asyncio.gather(*map(ask, others.values()))
        return _Census([q for q in queries if may_manage(caller, q.owner)], others, silent)
