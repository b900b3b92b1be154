"""How the routes for access word their errors, and keep their replies out of caches."""

from functools import partial

from aiohttp import web

from common.auth import Action
from common.web.routes import Route

NO_STORE = {"Cache-Control": "no-store"}


def _label_json(request: web.Request, error: web.Response) -> None:
    if (error.text or "").startswith("{"):
        error.content_type = "application/json"


def _without_challenge(request: web.Request, error: web.Response) -> None:
    """A browser that is signing in must not be offered its own password dialog."""
    error.headers.pop("WWW-Authenticate", None)


admin_route = partial(Route, requires=Action.MANAGE_ACCESS, reword=_label_json)
browser_route = partial(Route, reword=_without_challenge)
