"""/api/v1/o: sign a browser in through the provider, by the code flow with PKCE.

A login's secrets wait in a cookie that is named after its `state`. So only the browser that began
a login can finish it, on any node, and nothing is stored for logins that are never finished.
"""

import re
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

from aiohttp import web

from common.access.directory import digest
from common.access.federation import Federation
from common.auth import Action
from common.errors import Kind, ServiceError, excerpt
from common.web.guard import Guard
from common.web.routes import CALLER, Route, json_response
from querier.api.access.replies import NO_STORE, browser_route
from querier.api.access.session import SessionApi

PATH = "/api/v1/o"
NOT_CONFIGURED = "/oidc-not-configured"
LOGIN_COOKIE = "login-"
LOGIN_LIFETIME_S = 600
MAX_LOGIN_COOKIE_CHARS = 4000  # Together. Servers and proxies refuse a header of 8 KB.

_LOGIN_NAME = re.compile(LOGIN_COOKIE + "[0-9a-f]{32}")


@dataclass(frozen=True, slots=True)
class OidcApi:
    guard: Guard
    session: SessionApi

    def routes(self) -> list[Route]:
        route = partial(browser_route, "GET", requires=Action.PUBLIC)
        return [
            route(f"{PATH}/providers", self.providers),
            route(f"{PATH}/login", self.login),
            route(f"{PATH}/code", self.finish),
            route(f"{PATH}/logout", self.logout),
            route(NOT_CONFIGURED, self.explain),
        ]

    async def providers(self, request: web.Request) -> web.Response:
        return json_response({"oidc": self.guard.gate.federation is not None})

    async def login(self, request: web.Request) -> web.Response:
        site, federation = self.guard.site, self.guard.gate.federation
        back_to = site.own_url(request, request.query.get("redirect", "/"))
        if request.headers.get("Authorization", "").lower().startswith("basic "):
            return await self._login_with_password(request, back_to)
        if federation is None:
            return _redirect(NOT_CONFIGURED)
        verifier = secrets.token_urlsafe(32)
        state, nonce = _derived(verifier)
        url = await federation.provider.login_url(self._callback(request), state, nonce, verifier)
        response = _redirect(url, HTTPStatus.TEMPORARY_REDIRECT)
        kept = f"{verifier}.{urlsafe_b64encode(back_to.encode()).decode().rstrip('=')}"
        site.set_cookie(request, response, LOGIN_COOKIE + state, kept, LOGIN_LIFETIME_S)
        others = {n: text for n, text in request.cookies.items() if _LOGIN_NAME.fullmatch(n)}
        if len(kept) + sum(len(n + text) for n, text in others.items()) > MAX_LOGIN_COOKIE_CHARS:
            for name in others:
                site.set_cookie(request, response, name, "", 0)
        return response

    async def finish(self, request: web.Request) -> web.Response:
        federation, query = self._federation(), request.query
        state = query.get("state", "")
        verifier, _, packed = request.cookies.get(LOGIN_COOKIE + state, "").partition(".")
        expected, nonce = _derived(verifier)
        if not verifier or state != expected:
            raise ServiceError(
                Kind.INVALID, "state is not of a login that this browser began lately; start again"
            )
        back_to = self.guard.site.own_url(request, _unpacked(packed))
        if "code" not in query:
            why = query.get("error_description") or query.get("error", "it sent no code")
            raise ServiceError(
                Kind.UNAUTHENTICATED, f"the OIDC provider refused the login: {excerpt(why, 200)}"
            )
        tokens = await federation.provider.redeem(query["code"], self._callback(request), verifier)
        account = await federation.admit(await federation.provider.identify(tokens, nonce))
        response = _redirect(back_to)
        self.guard.site.set_cookie(request, response, LOGIN_COOKIE + state, "", 0)
        return await self.session.begin(request, response, account, tokens)

    async def logout(self, request: web.Request) -> web.Response:
        back_to = self.guard.site.own_url(request, request.query.get("redirect", "/"))
        response, federation = _redirect(back_to), self.guard.gate.federation
        tokens = await self.session.end(request, response)
        if tokens and federation:
            with suppress(ServiceError):  # With the provider down, the session here still ends.
                url = await federation.provider.logout_url(tokens, back_to)
                response.headers["Location"] = url or back_to
        return response

    async def explain(self, request: web.Request) -> web.Response:
        self._federation()
        return _redirect(f"{PATH}/login")

    async def _login_with_password(self, request: web.Request, back_to: str) -> web.Response:
        await self.guard.admit(request, Action.READ_SELF)
        account = self.guard.gate.replica.roster.with_id(request[CALLER].id)
        assert account, "nothing was awaited since it was found"
        return await self.session.begin(request, _redirect(back_to), account)

    def _federation(self) -> Federation:
        if self.guard.gate.federation is None:
            raise ServiceError(
                Kind.NOT_FOUND,
                "OIDC is off; set P_OIDC_ISSUER, P_OIDC_CLIENT_ID and P_OIDC_CLIENT_SECRET",
            )
        return self.guard.gate.federation

    def _callback(self, request: web.Request) -> str:
        return f"{self.guard.site.origin(request)}{PATH}/code"


def _derived(verifier: str) -> tuple[str, str]:
    """A login's state and nonce."""
    return digest(f"state {verifier}")[:32], digest(f"nonce {verifier}")[:32]


def _unpacked(packed: str) -> str:
    try:
        return urlsafe_b64decode(packed + "==").decode()
    except ValueError:
        return "/"


def _redirect(url: str, status: int = HTTPStatus.MOVED_PERMANENTLY) -> web.Response:
    """Parseable's 301, which a browser would otherwise remember."""
    return web.Response(status=status, headers={"Location": url, **NO_STORE})
