"""The console: its page at /, and its files under /console/.

The files are read once, so a request can only name one of them and never reaches the disk. They
hold no data, which is why they are public.

The page names them under /console/{version}/, where the version is a hash of them all. So a browser
keeps them without asking again, and what it keeps under a version is never of another one.
"""

import posixpath
import re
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

STYLES = "styles/all.css"
# Told at once of all that these import, a browser need not find it a round trip at a time.
FIRST_MODULES = ("main.js", "explore/page.js")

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
KEPT = {"Cache-Control": "public, max-age=31536000, immutable"}


def with_console(routes: list[Route]) -> list[Route]:
    """Whatever answered `GET /` goes on doing so, for callers that do not ask for HTML."""
    console = _read_console()
    fronted = [
        replace(route, handler=partial(console.page_or, route.handler))
        if (route.method, route.path) == ("GET", "/")
        else route
        for route in routes
    ]
    return [*fronted, Route("GET", "/console/{file:.+}", console.file, requires=Action.PUBLIC)]


@dataclass(frozen=True, slots=True)
class _Console:
    version: str
    page: bytes
    files: dict[str, bytes]

    async def page_or(self, other: Handler, request: web.Request) -> web.StreamResponse:
        is_browser = "text/html" in request.headers.get("Accept", "")
        response = _reply(PAGE, self.page, HEADERS) if is_browser else await other(request)
        response.headers["Vary"] = "Accept"
        return response

    async def file(self, request: web.Request) -> web.Response:
        """Any version is answered, for a console that was opened before or during an upgrade."""
        version, _, name = request.match_info["file"].partition("/")
        if name not in self.files:
            raise ServiceError(Kind.NOT_FOUND, f"the console has no file {excerpt(name)}")
        headers = HEADERS | KEPT if version == self.version else HEADERS
        return _reply(name, self.files[name], headers)


def _reply(name: str, body: bytes, headers: dict[str, str]) -> web.Response:
    kind = MEDIA_TYPES[Path(name).suffix]
    return web.Response(body=body, headers=headers, content_type=kind, charset="utf-8")


def _read_console() -> _Console:
    paths = sorted(path for path in FOLDER.rglob("*") if path.suffix in MEDIA_TYPES)
    texts = {path.relative_to(FOLDER).as_posix(): path.read_text("utf-8") for path in paths}
    texts[STYLES] = re.sub(r'@import "(.+)";', lambda m: texts[f"styles/{m[1]}"], texts[STYLES])
    version = xxhash.xxh3_64_hexdigest("".join(texts.values()).encode())
    links = "".join(
        f'<link rel="modulepreload" href="console/{name}">\n'
        for name in _with_imports(FIRST_MODULES, texts)
    )
    page = texts.pop(PAGE).replace("</head>", f"{links}</head>")
    page = page.replace('"console/', f'"console/{version}/')
    return _Console(version, page.encode(), {name: text.encode() for name, text in texts.items()})


def _with_imports(modules: tuple[str, ...], texts: dict[str, str]) -> list[str]:
    found = list(modules)
    for name in found:  # It grows meanwhile.
        for relative in re.findall(r' from "(\..+\.js)";', texts[name]):
            imported = posixpath.normpath(posixpath.join(name, "..", relative))
            if imported not in found:
                found.append(imported)
    return found
