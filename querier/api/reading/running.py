"""/api/v1/queries: the queries under way on every query node."""

from dataclasses import dataclass
from operator import attrgetter

import msgspec
from aiohttp import web

from common.auth import Action
from common.cluster.membership import Node
from common.cluster.peer import PATH
from common.errors import Kind, ServiceError, excerpt
from common.web.routes import CALLER, Route, json_response
from querier.api.silence import naming_silent
from querier.cluster.queriers import OtherQueriers
from querier.ownership import may_manage
from querier.query.running import Running, RunningQuery

ALL = "/api/v1/queries"
OF_NODE = f"{PATH}/queries"


@dataclass(frozen=True, slots=True)
class RunningApi:
    running: Running
    others: OtherQueriers

    def routes(self) -> list[Route]:
        return [
            Route("GET", ALL, self.list_all, requires=Action.QUERY),
            Route("DELETE", ALL + "/{id}", self.kill, requires=Action.QUERY),
            Route("GET", OF_NODE, self.list_here, requires=Action.CALL_AS_NODE),
            Route("DELETE", OF_NODE + "/{id}", self.kill_here, requires=Action.CALL_AS_NODE),
        ]

    async def list_all(self, request: web.Request) -> web.Response:
        replies = await self.others.ask("GET", OF_NODE)
        theirs = (query for reply in replies.bodies.items() for query in _queries_of(*reply))
        shown = [q for q in (*self.running.all(), *theirs) if may_manage(request[CALLER], q.owner)]
        shown.sort(key=attrgetter("received"))
        return json_response(shown, headers=naming_silent(replies.silent))

    async def kill(self, request: web.Request) -> web.Response:
        caller, query_id = request[CALLER], request.match_info["id"]

        def is_among(queries: list[RunningQuery]) -> bool:
            return any(q.id == query_id and may_manage(caller, q.owner) for q in queries)

        if is_among(self.running.all()):
            self.running.kill(query_id, caller.name)  # Even while the bucket is down.
            return web.Response()
        replies = await self.others.ask("GET", OF_NODE)
        for node, body in replies.bodies.items():
            if is_among(_queries_of(node, body)):
                path = f"{OF_NODE}/{query_id}"
                await self.others.client.call(node, "DELETE", path, params={"by": caller.name})
                return web.Response()
        missing = f"you have no query {excerpt(query_id)} to kill; it may have ended"
        if replies.silent:
            causes = "; ".join(replies.silent.values())
            raise ServiceError(Kind.UNAVAILABLE, f"{missing}, or be out of reach: {causes}")
        raise ServiceError(Kind.NOT_FOUND, missing)

    async def list_here(self, request: web.Request) -> web.Response:
        return json_response(self.running.all())

    async def kill_here(self, request: web.Request) -> web.Response:
        self.running.kill(request.match_info["id"], request.query.get("by", ""))
        return web.Response()


def _queries_of(node: Node, body: bytes) -> list[RunningQuery]:
    """Another node may have taken over its address."""
    return [q for q in msgspec.json.decode(body, type=list[RunningQuery]) if q.node == node.id]
