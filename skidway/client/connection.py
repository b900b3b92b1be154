"""Reach a server, with the credentials in the environment."""

import os
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any

import httpx

from common.errors import CommandError
from skidway.client.terminal import printable

CONNECT_TIMEOUT_S = 10

_NO_SERVER = "is --url right, and is a server such as `skidway local-store` running?"
_NO_ROUTE = ("404: Not Found", "405: Method Not Allowed")


class ServerError(CommandError):
    """The server refused a request or, without a status, could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        # An error may quote a log, which must not steer the terminal.
        super().__init__("\n".join(map(printable, message.split("\n"))))
        self.verbatim = message
        self.status = status


def connect(
    url: str, environment: Mapping[str, str] = os.environ, *, is_direct: bool = False
) -> httpx.Client:
    """A client whose paths begin at /api/v1. The server decides how long a reply may take.

    It goes through the environment's proxy, unless it is direct or the server is on this machine.
    """
    # Trimmed as the server trims them: a secret that was read from a file ends in a newline.
    key, user, password = (
        os.fsencode(environment.get(name, "").strip())
        for name in ("P_API_KEY", "P_USERNAME", "P_PASSWORD")
    )
    if key and not (key.isascii() and key.decode().isprintable()):
        raise CommandError("P_API_KEY: it has characters that no key has")
    try:
        root = httpx.URL((url if "://" in url else f"http://{url}").rstrip("/") + "/api/v1")
    except httpx.InvalidURL as error:
        raise CommandError(f"--url: {error}") from error
    is_direct = is_direct or _is_loopback(root.host)
    try:
        return httpx.Client(
            base_url=root,
            auth=None if key else (user or b"admin", password or b"admin"),
            headers={b"X-API-Key": key} if key else None,
            timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT_S),
            transport=httpx.HTTPTransport(trust_env=root.scheme == "https") if is_direct else None,
        )
    except (ImportError, ValueError, httpx.InvalidURL) as error:
        raise CommandError("HTTP_PROXY, HTTPS_PROXY and ALL_PROXY take an HTTP proxy") from error


def call(client: httpx.Client, method: str, path: str, **options: Any) -> httpx.Response:
    """A successful reply, which the caller reads and closes if it asked for `stream=True`."""
    is_streamed = options.pop("stream", False)
    try:
        reply = client.send(client.build_request(method, path, **options), stream=is_streamed)
        if reply.is_success and not _is_page(reply):
            return reply
        reply.read()
    except httpx.TransportError as error:
        server = client.base_url.netloc.decode()
        raise ServerError(f"cannot reach {server}: {error}; {_NO_SERVER}") from error
    raise ServerError(_problem(reply), reply.status_code)


def _problem(reply: httpx.Response) -> str:
    text = reply.text.strip()
    if reply.status_code == httpx.codes.UNAUTHORIZED:
        return "wrong credentials; set P_USERNAME and P_PASSWORD, or P_API_KEY"
    if text in _NO_ROUTE:
        return f"there is no {reply.url.path}; is --url right? An ingestor only takes events"
    answer = f"the server answered {reply.status_code} {reply.reason_phrase}"
    if _is_page(reply) and reply.status_code < httpx.codes.BAD_GATEWAY:
        return f"{answer} with a web page; is --url right?"
    return answer if _is_page(reply) or not text else text


def _is_page(reply: httpx.Response) -> bool:
    """The API has none, so this comes from a proxy, or from another program on that port."""
    return "html" in reply.headers.get("Content-Type", "")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
