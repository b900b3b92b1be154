"""Authenticated HTTP calls between nodes."""

import ssl
from typing import Any

import httpx

from common.cluster.membership import Node
from common.errors import Kind, ServiceError
from common.settings import Settings

PATIENCE_S = 3.0  # How long a node has to answer a call that needs no real work.


class PeerError(ServiceError):
    def __init__(self, node: Node, problem: str, status: int | None = None) -> None:
        super().__init__(Kind.UNAVAILABLE, f"{node} {problem}")
        self.status = status


def trusted_authorities(settings: Settings) -> ssl.SSLContext:
    trust = ssl.create_default_context()
    if folder := settings.trusted_ca_certs_dir:
        for path in sorted(folder.iterdir()):
            if path.suffix in (".pem", ".crt"):
                trust.load_verify_locations(path)
    return trust


class NodeClient:
    def __init__(self, settings: Settings, authorization: str) -> None:
        self._http = httpx.AsyncClient(
            headers={"Authorization": authorization},
            verify=False if settings.tls_skip_verify else trusted_authorities(settings),
            trust_env=False,  # A proxy meant for the internet must not see calls between nodes.
        )

    async def call(
        self, node: Node, method: str, path: str, *, timeout: float = PATIENCE_S, **options: Any
    ) -> httpx.Response:
        url = node.url.rstrip("/") + path
        patience = httpx.Timeout(timeout, connect=PATIENCE_S)
        try:
            response = await self._http.request(method, url, timeout=patience, **options)
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise PeerError(node, f"does not answer ({cause})") from error
        status = response.status_code
        if status == httpx.codes.UNAUTHORIZED:
            raise PeerError(node, "has another P_USERNAME or P_PASSWORD than this node", status)
        if not response.is_success:
            raise PeerError(node, f"answered {status}: {response.text[:300].strip()}", status)
        return response

    async def close(self) -> None:
        await self._http.aclose()
