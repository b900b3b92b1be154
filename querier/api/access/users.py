"""/api/v1/user and /api/v1/users."""

import secrets
import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from aiohttp import web
from msgspec.structs import replace
from ulid import ULID

from common.access.directory import Account, digest
from common.access.replica import Replica
from common.auth import Action
from common.clock import Clock
from common.errors import Kind, ServiceError
from common.web.bodies import read_json
from common.web.routes import CALLER, Route, json_response
from querier.access import edits, shapes
from querier.api.access.replies import NO_STORE, admin_route

ONE = "/api/v1/user/{user}"
PASSWORD_CHARS = 32


@dataclass(frozen=True, slots=True)
class UsersApi:
    replica: Replica
    clock: Clock

    def routes(self) -> list[Route]:
        return [
            admin_route("GET", "/api/v1/user", self.list_names),
            admin_route("GET", "/api/v1/users", self.list_whole),
            admin_route("POST", ONE, self.create),
            admin_route("DELETE", ONE, self.delete),
            admin_route("POST", f"{ONE}/generate-new-password", self.reset_password),
            admin_route("PUT", f"{ONE}/role", partial(self.assign, lambda names, _: set(names))),
            admin_route(
                "PATCH",
                f"{ONE}/role/add",
                partial(self.assign, lambda names, a: {*names, *a.roles}),
            ),
            admin_route("PATCH", f"{ONE}/role/remove", partial(self.assign, edits.without_roles)),
            Route("GET", f"{ONE}/role", self.roles, requires=Action.READ_SELF),
            Route("GET", "/api/v1/users/{user}", self.describe, requires=Action.READ_SELF),
            Route("PATCH", ONE, self.edit_profile, requires=Action.EDIT_PROFILE),
        ]

    async def list_names(self, request: web.Request) -> web.Response:
        return json_response([shapes.ListedUser(a.name, a.method) for a in self._everybody()])

    async def list_whole(self, request: web.Request) -> web.Response:
        return json_response([shapes.user_shape(a, self.replica.roster) for a in self._everybody()])

    async def create(self, request: web.Request) -> web.Response:
        name, password = edits.checked_name("user", self._not_root(request)), _new_password()
        roles = await read_json(request, shapes.RoleNames | None) if request.body_exists else None
        account = Account(
            str(ULID()), name, "native", digest(password), tuple(sorted(set(roles or ())))
        )
        taken = ServiceError(Kind.INVALID, f"user {name!r} already exists")
        await self.replica.change(partial(edits.add_account, account, taken))
        return web.Response(text=password, headers=NO_STORE)

    async def delete(self, request: web.Request) -> web.Response:
        name = self._not_root(request)
        await self.replica.change(partial(edits.delete_account, name, None))
        return json_response(f"deleted user: {name}")

    async def reset_password(self, request: web.Request) -> web.Response:
        password = _new_password()

        def reset(account: Account) -> Account:
            if account.method != "native":
                raise ServiceError(Kind.INVALID, f"user {account.name!r} has no password here")
            return replace(account, proof=digest(password))

        await self._amend(request, reset)
        return web.Response(text=password, headers=NO_STORE)

    async def assign(
        self, combine: Callable[[list[str], Account], set[str]], request: web.Request
    ) -> web.Response:
        names, now = await read_json(request, shapes.RoleNames), self.clock()
        await self._amend(
            request, lambda a: replace(a, roles=tuple(sorted(combine(names, a))), modified=now)
        )
        return json_response(f"updated the roles of {request.match_info['user']}")

    async def roles(self, request: web.Request) -> web.Response:
        return json_response(shapes.held_roles(self._visible(request), self.replica.roster))

    async def describe(self, request: web.Request) -> web.Response:
        return json_response(shapes.user_shape(self._visible(request), self.replica.roster))

    async def edit_profile(self, request: web.Request) -> web.Response:
        self._visible(request)
        profile = await read_json(request, shapes.Profile)
        await self._amend(request, lambda account: replace(account, email=profile.email))
        return json_response(f"updated the profile of {request.match_info['user']}")

    def _everybody(self) -> list[Account]:
        roster = self.replica.roster
        return [roster.root, *roster.directory.accounts.values()]

    def _visible(self, request: web.Request) -> Account:
        """Roles name streams, so another's are for admins alone."""
        name, caller = request.match_info["user"], request[CALLER]
        account = self.replica.roster.named(name)
        if account is None or account.id != caller.id:
            caller.require(Action.MANAGE_ACCESS)
        if account is None:
            raise edits.no_such_user(name)
        return account

    def _not_root(self, request: web.Request) -> str:
        name = request.match_info["user"]
        if name == self.replica.roster.root.name:
            raise ServiceError(
                Kind.INVALID, f"user {name!r} is the root user, set by P_USERNAME and P_PASSWORD"
            )
        return name

    async def _amend(self, request: web.Request, change: Callable[[Account], Account]) -> None:
        await self.replica.change(partial(edits.amend_account, self._not_root(request), change))


def _new_password() -> str:
    signs = string.ascii_letters + string.digits
    return "".join(secrets.choice(signs) for _ in range(PASSWORD_CHARS))
