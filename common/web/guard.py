"""Find a request's credentials, and hold it to its route's permission.

Ingest pays for this on every request, so credentials that have been proven cost one look-up.
"""

import asyncio
from collections.abc import Callable

from aiohttp import web

from common.access.gate import Gate
from common.auth import Action, Caller
from common.errors import Kind, ServiceError
from common.web.routes import CALLER
from common.web.site import SESSION_COOKIE, Site

# Wrong credentials wait this long for their refusal, which leaves the node to those with right
# ones. It is also time enough to hear of a password or key that was made a moment ago.
PENALTY_S = 0.5

Finder = Callable[[web.Request], str] | None  # As `Route.credentials`.


class Guard:
    def __init__(self, gate: Gate, site: Site) -> None:
        self.gate = gate
        self.site = site
        self._replica = gate.replica

    def admit_proven(self, request: web.Request, action: Action) -> bool:
        """Admit a shipper that has been here before. False means that `admit` must decide."""
        headers = request.headers
        caller = self._replica.roster.proven.get(_authorization(request, None))
        if caller is None or "Origin" in headers or "Sec-Fetch-Site" in headers:
            return False
        request[CALLER] = caller
        return caller.may(action, request.match_info.get("stream"))

    async def admit(self, request: web.Request, action: Action, elsewhere: Finder = None) -> None:
        roster = self._replica.roster
        try:
            caller = await self.identify(request, elsewhere)
        except ServiceError as error:
            given = _authorization(request, elsewhere)
            # A node that is starting waits only a moment to hear that its password is wrong.
            if error.kind is not Kind.UNAUTHENTICATED or not given or given.startswith("Node "):
                raise
            await asyncio.sleep(PENALTY_S)
            if self._replica.roster is roster:
                raise
            caller = await self.identify(request, elsewhere)
        request[CALLER] = caller
        caller.require(action, request.match_info.get("stream"))

    async def identify(self, request: web.Request, elsewhere: Finder = None) -> Caller:
        """The caller, with the rights that they have now."""
        given = _authorization(request, elsewhere)
        cookie = None if given else request.cookies.get(SESSION_COOKIE)
        if cookie or given.lower().startswith("basic"):
            self.site.refuse_other_sites(request)
        return await (self.gate.by_cookie(cookie) if cookie else self.gate.by_header(given))


def _authorization(request: web.Request, elsewhere: Finder) -> str:
    if given := request.headers.get("Authorization"):
        return given
    if key := request.headers.get("X-API-Key"):
        return f"ApiKey {key}"
    return elsewhere(request) if elsewhere else ""
