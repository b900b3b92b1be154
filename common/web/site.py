"""This server as a browser sees it.

A browser adds its cookies, and any Basic credentials that it has cached, to requests that another
site makes. Only the browser can write the headers that give such a request away.
"""

import re
from urllib.parse import quote

from aiohttp import web
from pydantic import AnyHttpUrl
from yarl import URL

from common.errors import Kind, ServiceError, excerpt

SESSION_COOKIE = "session"
MAX_REDIRECT_CHARS = 2500  # It has to fit in a cookie.

_HOST = re.compile(r"[\w.:\[\]-]+", re.ASCII)
_URL_SIGNS = "/?#[]@!$&'()*+,;=:%"


class Site:
    def __init__(self, public_uri: AnyHttpUrl | None) -> None:
        self._public_origin = str(URL(str(public_uri)).origin()) if public_uri else None

    def origin(self, request: web.Request) -> str:
        if self._public_origin:
            return self._public_origin
        if not _HOST.fullmatch(request.host):
            raise ServiceError(Kind.INVALID, f"Host {excerpt(request.host)} is not host[:port]")
        is_tls = request.secure or request.headers.get("X-Forwarded-Proto") == "https"
        return f"{'https' if is_tls else 'http'}://{request.host}"

    def refuse_other_sites(self, request: web.Request) -> None:
        """Over plain HTTP, a browser sends no Sec-Fetch-Site, but still names the Origin."""
        relation, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
        if relation is not None:
            is_ours = relation in ("same-origin", "none")
        else:
            host = request.host
            is_ours = origin in (None, self._public_origin, f"http://{host}", f"https://{host}")
        if not is_ours:
            raise ServiceError(
                Kind.FORBIDDEN,
                "a request from another site cannot use a browser's login; if this is the "
                "server's own page behind a proxy, set P_ORIGIN_URI",
            )

    def own_url(self, request: web.Request, target: str) -> str:
        """A path or URL of this server's as a whole URL, which no browser can take for another."""
        origin = self.origin(request)
        path = target.removeprefix(origin) or "/"
        if not path.startswith("/") or path[1:2] in ("/", "\\") or not path.isprintable():
            raise ServiceError(Kind.INVALID, f"redirect {excerpt(target)} is not on this server")
        url = origin + quote(path, safe=_URL_SIGNS)
        if len(url) > MAX_REDIRECT_CHARS:
            raise ServiceError(Kind.INVALID, f"redirect is over {MAX_REDIRECT_CHARS} characters")
        return url

    def set_cookie(
        self, request: web.Request, response: web.Response, name: str, value: str, seconds: int
    ) -> None:
        """For no seconds, it removes the cookie."""
        is_tls = self.origin(request).startswith("https:")
        response.set_cookie(
            name, value, max_age=seconds, httponly=True, samesite="Lax", secure=is_tls
        )
        response.headers["Cache-Control"] = "no-store"


def is_from_script(request: web.Request) -> bool:
    """Whether a challenge would open a password dialog over a page that has a form of its own."""
    headers = request.headers
    if mode := headers.get("Sec-Fetch-Mode"):
        return mode != "navigate"
    return "Origin" in headers or "Referer" in headers or SESSION_COOKIE in request.cookies
