"""Reach a server, with the credentials in the environment."""

import os
from collections.abc import Mapping
from typing import Any

import httpx

from common.errors import CommandError

CONNECT_TIMEOUT_S = 10


class ServerError(CommandError):
    """The server refused a request or, without a status, could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def connect(
    url: str, environment: Mapping[str, str] = os.environ, *, trust_env: bool = True
) -> httpx.Client:
    """A client whose paths begin at /api/v1. The server decides how long a reply may take."""
    key = environment.get("P_API_KEY")
    login = (environment.get("P_USERNAME") or "admin", environment.get("P_PASSWORD") or "admin")
    root = url if "://" in url else f"http://{url}"
    try:
        return httpx.Client(
            base_url=f"{root.rstrip('/')}/api/v1",
            auth=None if key else login,
            headers={"X-API-Key": key} if key else {},
            timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT_S),
            trust_env=trust_env,
        )
    except httpx.InvalidURL as error:
        raise CommandError(f"--url: {error}") from error


def call(client: httpx.Client, method: str, path: str, **options: Any) -> httpx.Response:
    """A successful reply, which the caller reads and closes if it asked for `stream=True`."""
    is_streamed = options.pop("stream", False)
    try:
        reply = client.send(client.build_request(method, path, **options), stream=is_streamed)
        if reply.is_success:
            return reply
        reply.read()
    except httpx.TransportError as error:
        server = client.base_url.netloc.decode()
        raise ServerError(f"cannot reach {server}: {error}; is --url right?") from error
    problem = reply.text.strip() or f"the server answered {reply.status_code}"
    if reply.status_code == httpx.codes.UNAUTHORIZED:
        problem = "wrong credentials; set P_USERNAME and P_PASSWORD, or P_API_KEY"
    raise ServerError(problem, reply.status_code)
