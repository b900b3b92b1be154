"""/api/v1/role and /api/v1/roles."""

from dataclasses import dataclass
from functools import partial

from aiohttp import web

from common.access.replica import Replica
from common.web.bodies import read_json
from common.web.routes import Route, json_response
from querier.access import edits, shapes
from querier.api.access.replies import admin_route

ALL = "/api/v1/role"


@dataclass(frozen=True, slots=True)
class RolesApi:
    replica: Replica

    def routes(self) -> list[Route]:
        return [
            admin_route("GET", ALL, self.list_all),
            admin_route("GET", "/api/v1/roles", self.list_all),
            admin_route("GET", f"{ALL}/default", self.default),
            admin_route("PUT", f"{ALL}/default", self.set_default),
            admin_route("GET", ALL + "/{role}", self.describe),
            admin_route("PUT", ALL + "/{role}", self.put),
            admin_route("DELETE", ALL + "/{role}", self.delete),
        ]

    async def list_all(self, request: web.Request) -> web.Response:
        roles = self.replica.roster.directory.roles
        return json_response({name: shapes.role_shape(roles[name]).actions for name in roles})

    async def default(self, request: web.Request) -> web.Response:
        return json_response(self.replica.roster.directory.default_role)

    async def set_default(self, request: web.Request) -> web.Response:
        name = await read_json(request, str | None)
        await self.replica.change(partial(edits.set_default_role, name))
        return web.Response()

    async def describe(self, request: web.Request) -> web.Response:
        roles = self.replica.roster.directory.roles
        return json_response(shapes.role_shape(roles.get(request.match_info["role"], ())))

    async def put(self, request: web.Request) -> web.Response:
        name = edits.checked_name("role", request.match_info["role"])
        given = await read_json(request, shapes.Role | list[shapes.RolePrivilege])
        await self.replica.change(partial(edits.put_role, name, shapes.parse_role(given)))
        return web.Response()

    async def delete(self, request: web.Request) -> web.Response:
        await self.replica.change(partial(edits.delete_role, request.match_info["role"]))
        return web.Response()
