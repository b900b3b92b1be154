"""Where the OpenID Connect provider's endpoints are, and which keys it signs with.

Anybody can send a token, so no token makes us ask the provider more often than every few seconds.
"""

import asyncio
import math
import time
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
import jwt
import msgspec

from common.errors import Kind, ServiceError, excerpt
from common.tasks import attempt

T = TypeVar("T")

FRESH_S = 300  # A key that the provider has withdrawn is trusted for this long.
REST_S = 3


class Endpoints(msgspec.Struct, frozen=True):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    end_session_endpoint: str | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


@dataclass(frozen=True, slots=True)
class Published:
    endpoints: Endpoints
    keys: list[jwt.PyJWK]


class Discovery:
    def __init__(self, issuer: str, http: httpx.AsyncClient) -> None:
        self._issuer = issuer.rstrip("/")
        self._http = http
        self._published: Published | None = None
        self._asking: asyncio.Task[bool] | None = None
        self._asked_at = -math.inf
        self._fault = ""

    async def current(self, *, is_suspect: bool = False) -> Published:
        """While the provider is down, what it last published holds."""
        must_wait = is_suspect or self._published is None
        is_due = time.monotonic() > self._asked_at + (REST_S if must_wait else FRESH_S)
        if is_due and (self._asking is None or self._asking.done()):
            self._asking = asyncio.create_task(attempt("reach the OIDC provider", self._ask()))
        if must_wait and self._asking:
            await asyncio.shield(self._asking)
        if self._published is None:
            raise ServiceError(Kind.UNAVAILABLE, self._fault)
        return self._published

    async def _ask(self) -> None:
        try:
            url = f"{self._issuer}/.well-known/openid-configuration"
            endpoints = read(await call(self._http, "GET", url), Endpoints)
            if endpoints.issuer.rstrip("/") != self._issuer:
                raise unusable(f"calls itself {excerpt(endpoints.issuer)}, unlike P_OIDC_ISSUER")
            listed = read(await call(self._http, "GET", endpoints.jwks_uri), dict[str, Any])
            self._published = Published(endpoints, _signing_keys(listed))
        except ServiceError as error:
            self._fault = str(error)
            raise
        finally:
            self._asked_at = time.monotonic()


async def call(http: httpx.AsyncClient, method: str, url: str, **options: Any) -> httpx.Response:
    try:
        return await http.request(method, url, **options)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise unusable(f"does not answer ({str(error) or type(error).__name__})") from error


def read(response: httpx.Response, shape: type[T]) -> T:
    if not response.is_success:
        raise unusable(f"answered {response.status_code} at {response.url.path}")
    try:
        return msgspec.json.decode(response.content, type=shape)
    except ValueError as error:
        raise unusable(f"gave a bad reply at {response.url.path}: {error}") from error


def unusable(problem: str) -> ServiceError:
    return ServiceError(Kind.UNAVAILABLE, f"the OIDC provider {problem}")


def _signing_keys(listed: dict[str, Any]) -> list[jwt.PyJWK]:
    """A published key that could also make signatures proves nothing."""
    try:
        keys = jwt.PyJWKSet.from_dict(listed).keys
    except jwt.PyJWTError as error:
        raise unusable(f"publishes no usable key: {error}") from error
    return [key for key in keys if key.key_type != "oct" and key.public_key_use != "enc"]
