"""/api/v1/session: sign a browser in with a password, say who it is, and sign it out."""

import asyncio
from dataclasses import dataclass

from aiohttp import web

from common.access.directory import Account
from common.access.provider import Tokens
from common.access.sessions import LIFETIME_S
from common.auth import Action, Caller
from common.errors import Kind, ServiceError
from common.web.bodies import read_json
from common.web.guard import PENALTY_S, Guard
from common.web.routes import CALLER, Route, json_response
from common.web.site import SESSION_COOKIE
from querier.access.shapes import Login, SignedIn
from querier.api.access.replies import NO_STORE, browser_route

PATH = "/api/v1/session"


@dataclass(frozen=True, slots=True)
class SessionApi:
    guard: Guard

    def routes(self) -> list[Route]:
        return [
            browser_route("POST", PATH, self.sign_in, requires=Action.PUBLIC),
            browser_route("GET", PATH, self.describe, requires=Action.READ_SELF),
            browser_route("DELETE", PATH, self.sign_out, requires=Action.PUBLIC),
        ]

    async def sign_in(self, request: web.Request) -> web.Response:
        self.guard.site.refuse_other_sites(request)
        login, replica = await read_json(request, Login), self.guard.gate.replica
        if not replica.roster.with_password(login.username, login.password):
            await asyncio.sleep(PENALTY_S)
        account = replica.roster.with_password(login.username, login.password)
        if account is None:
            raise ServiceError(Kind.UNAUTHENTICATED, "wrong user name or password")
        return await self.begin(request, self._shape(replica.roster.caller(account)), account)

    async def describe(self, request: web.Request) -> web.Response:
        return self._shape(request[CALLER])

    async def sign_out(self, request: web.Request) -> web.Response:
        response = web.Response()
        await self.end(request, response)
        return response

    async def begin(
        self,
        request: web.Request,
        response: web.Response,
        account: Account,
        tokens: Tokens | None = None,
    ) -> web.Response:
        cookie = await self.guard.gate.sessions.begin(account, tokens)
        self.guard.site.set_cookie(request, response, SESSION_COOKIE, cookie, LIFETIME_S)
        return response

    async def end(self, request: web.Request, response: web.Response) -> Tokens | None:
        self.guard.site.refuse_other_sites(request)
        self.guard.site.set_cookie(request, response, SESSION_COOKIE, "", 0)
        return await self.guard.gate.cookies.end(request.cookies.get(SESSION_COOKIE, ""))

    def _shape(self, caller: Caller) -> web.Response:
        account = self.guard.gate.replica.roster.with_id(caller.id)
        email = account.email if account else ""
        grants = {action.name.lower(): sorted(on) for action, on in caller.grants.items()}
        response = json_response(
            SignedIn(caller.id, caller.name, caller.method, email or None, grants)
        )
        response.headers.update(NO_STORE)
        return response
