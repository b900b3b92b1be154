"""The HTTP server: it checks each route's permission, renders errors, and drains on request."""

import asyncio
import ssl
import time
from collections.abc import Iterable

from aiohttp import web

from common.auth import Action
from common.errors import Kind, ServiceError, StartupError
from common.settings import Settings
from common.web.guard import Guard
from common.web.routes import Handler, Route
from common.web.site import is_from_script

STATUS = {
    Kind.INVALID: 400,
    Kind.UNAUTHENTICATED: 401,
    Kind.FORBIDDEN: 403,
    Kind.NOT_FOUND: 404,
    Kind.CONFLICT: 409,
    Kind.TOO_LARGE: 413,
    Kind.UNSUPPORTED: 415,
    Kind.KEY_REUSED: 422,
    Kind.FAILED: 500,
    Kind.UNAVAILABLE: 503,  # The one status that every shipper retries.
}
HEADERS = {Kind.UNAVAILABLE: {"Retry-After": "2"}}
CHALLENGE = 'Basic realm="Skidway", charset="UTF-8"'

# With the final flush, this fits in the 30 seconds that orchestrators allow by default.
REQUEST_DRAIN_S = 8


class HttpServer:
    def __init__(self, routes: Iterable[Route], guard: Guard, settings: Settings) -> None:
        self._guard = guard
        self._settings = settings
        self._in_flight = 0
        self._stopping = False
        app = web.Application()
        for route in routes:
            app.router.add_route(route.method, route.path, self._guarded(route))
        # aiohttp would inflate bodies on the event loop, and accept a truncated one.
        self._runner = web.AppRunner(
            app, access_log=None, auto_decompress=False, read_bufsize=2**20, shutdown_timeout=0.5
        )

    async def start(self) -> None:
        address = self._settings.listen_on
        await self._runner.setup()
        site = web.TCPSite(
            self._runner, address.host, address.port, ssl_context=self._tls(), backlog=4096
        )
        try:
            await site.start()
        except OSError as error:
            raise StartupError(f"P_ADDR: cannot listen on {address}: {error.strerror}") from error

    async def stop(self) -> None:
        """Refuse new requests, and give those under way a little time to finish."""
        self._stopping = True
        for site in self._runner.sites:
            await site.stop()
        deadline = time.monotonic() + REQUEST_DRAIN_S
        while self._in_flight and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        await self._runner.cleanup()

    def _tls(self) -> ssl.SSLContext | None:
        if not self._settings.tls_cert_path:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self._settings.tls_cert_path, self._settings.tls_key_path, "")
        except OSError as error:
            raise StartupError(
                f"P_TLS_CERT_PATH and P_TLS_KEY_PATH: not a PEM certificate and its key: {error}"
            ) from error
        return context

    def _guarded(self, route: Route) -> Handler:
        guard, action, is_public = self._guard, route.requires, route.requires is Action.PUBLIC

        async def guarded(request: web.Request) -> web.StreamResponse:
            self._in_flight += 1
            try:
                if self._stopping:
                    raise ServiceError(Kind.UNAVAILABLE, "this node is shutting down")
                if not is_public and not guard.admit_proven(request, action):
                    await guard.admit(request, action, route.credentials)
                return await route.handler(request)
            except ServiceError as error:
                # Its frames may hold the body in a cycle, which the collector is slow to find.
                response = _render(error.with_traceback(None))
                if error.kind is Kind.UNAUTHENTICATED and not is_from_script(request):
                    response.headers["WWW-Authenticate"] = CHALLENGE
                if route.reword:
                    route.reword(request, response)
                return response
            finally:
                self._in_flight -= 1

        return guarded


def _render(error: ServiceError) -> web.Response:
    """Errors are plain text, which is what Parseable's clients show."""
    return web.Response(
        body=f"{error}\n".encode(errors="backslashreplace"),
        status=STATUS[error.kind],
        headers={"X-Content-Type-Options": "nosniff"} | HEADERS.get(error.kind, {}),
        content_type="text/plain",
        charset="utf-8",
    )
