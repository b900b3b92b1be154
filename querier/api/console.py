"""The console: its page at /, and its files under /console/.

The files are read once, so a request can only name one of them and never reaches the disk. They
hold no data, which is why they are public.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import xxhash
from aiohttp import web

from common.auth import Action
from common.errors import Kind, ServiceError, excerpt
from common.web.routes import Handler, Route

FOLDER = Path(__file__).parent.parent / "console"
PAGE = "index.html"
MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}

# The first page's modules. Told of all at once, a browser need not find them import by import.
PRELOADED = ("lib/", "ui/", "login/", "explore/", "send/")

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def with_console(routes: list[Route]) -> list[Route]:
    """Whatever answered `GET /` goes on doing so, for callers that do not ask for HTML."""
    console = _Console(_read_files())
    fronted = [
        replace(route, handler=partial(console.page_or, route.handler))
        if (route.method, route.path) == ("GET", "/")
        else route
        for route in routes
    ]
    return [*fronted, Route("GET", "/console/{file:.+}", console.file, requires=Action.PUBLIC)]


@dataclass(frozen=True, slots=True)
class _Console:
    files: dict[str, bytes]

    async def page_or(self, other: Handler, request: web.Request) -> web.StreamResponse:
        is_browser = "text/html" in request.headers.get("Accept", "")
        response = self._reply(request, PAGE) if is_browser else await other(request)
        response.headers["Vary"] = "Accept"
        return response

    async def file(self, request: web.Request) -> web.Response:
        name = request.match_info["file"]
        if name not in self.files or name == PAGE:
            raise ServiceError(Kind.NOT_FOUND, f"the console has no file {excerpt(name)}")
        return self._reply(request, name)

    def _reply(self, request: web.Request, name: str) -> web.Response:
        tag = xxhash.xxh3_64_hexdigest(self.files[name])
        response = web.Response(status=304, headers=HEADERS)
        if all(known.value != tag for known in request.if_none_match or ()):
            kind = MEDIA_TYPES[Path(name).suffix]
            response = web.Response(
                body=self.files[name], headers=HEADERS, content_type=kind, charset="utf-8"
            )
        response.etag = tag
        return response


def _read_files() -> dict[str, bytes]:
    paths = sorted(path for path in FOLDER.rglob("*") if path.suffix in MEDIA_TYPES)
    files = {path.relative_to(FOLDER).as_posix(): path.read_bytes() for path in paths}
    links = "".join(
        f'<link rel="modulepreload" href="console/{name}">\n'
        for name in files
        if name.startswith(PRELOADED) and name.endswith(".js")
    )
    return files | {PAGE: files[PAGE].replace(b"</head>", f"{links}</head>".encode())}
