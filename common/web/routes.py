"""A route names its permission next to its path. There is no default."""

from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass

import msgspec
from aiohttp import web

from common.auth import Action, Caller

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

CALLER = web.RequestKey("caller", Caller)  # On every request to a route that is not public.


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str
    handler: Handler
    _: KW_ONLY
    requires: Action
    # For protocols with ways of their own: where their credentials are, as an Authorization header
    # would hold them, and how to turn our plain-text error into theirs.
    credentials: Callable[[web.Request], str] | None = None
    reword: Callable[[web.Request, web.Response], None] | None = None


def json_response(
    value: object, status: int = 200, headers: dict[str, str] | None = None
) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")
