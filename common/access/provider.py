"""Our side of OpenID Connect. Nothing is believed unless the provider signed it for us, or said it
to us directly. A refusal is UNAUTHENTICATED; a provider that cannot say is UNAVAILABLE.
"""

import hashlib
from base64 import urlsafe_b64encode
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx
import jwt
import msgspec

from common.access.directory import digest
from common.access.discovery import Discovery, Published, call, read, unusable
from common.access.settings import OidcSettings
from common.errors import Kind, ServiceError, excerpt

CLOCK_SKEW_S = 60  # A token may be from this far in the future.
MAX_SUBJECT_CHARS = 255
MAX_EMAIL_CHARS = 254
_REFUSALS = 400, 401, 403

Claims = dict[str, Any]


class Tokens(msgspec.Struct, frozen=True):
    access_token: str
    id_token: str | None = None
    refresh_token: str | None = None


@dataclass(frozen=True, slots=True)
class Identity:
    subject: str
    proof: str  # The same subject at another provider is another person.
    groups: frozenset[str]
    email: str


class Provider:
    def __init__(self, settings: OidcSettings, http: httpx.AsyncClient) -> None:
        self._settings = settings
        self._http = http
        self._discovery = Discovery(str(settings.oidc_issuer), http)

    async def login_url(self, callback: str, state: str, nonce: str, verifier: str) -> str:
        challenge = urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
        return self._link(
            (await self._discovery.current()).endpoints.authorization_endpoint,
            response_type="code",
            scope=self._settings.oidc_scope,
            redirect_uri=callback,
            state=state,
            nonce=nonce,
            code_challenge=challenge.decode(),
            code_challenge_method="S256",
        )

    async def logout_url(self, tokens: Tokens, back_to: str) -> str | None:
        endpoint = (await self._discovery.current()).endpoints.end_session_endpoint
        hint = tokens.id_token or ""
        return endpoint and self._link(
            endpoint, id_token_hint=hint, post_logout_redirect_uri=back_to
        )

    async def redeem(self, code: str, callback: str, verifier: str) -> Tokens:
        tokens = await self._grant(
            "authorization_code", code=code, redirect_uri=callback, code_verifier=verifier
        )
        if not tokens.id_token:
            raise unusable("gave no ID token")
        return tokens

    async def renew(self, held: Tokens) -> Tokens:
        """Tokens that speak of the present, which an old ID token does not."""
        if not held.refresh_token:
            return Tokens(held.access_token)
        return await self._grant("refresh_token", refresh_token=held.refresh_token)

    async def identify(self, tokens: Tokens, nonce: str | None = None) -> Identity:
        """Some providers put groups in the ID token, and some only in the user's info."""
        endpoints, claims = (await self._discovery.current()).endpoints, Claims()
        if tokens.id_token:
            claims = await self._verify(tokens.id_token, [self._settings.oidc_client_id])
        if nonce is not None and claims.get("nonce") != nonce:
            raise _refused("the ID token belongs to another login")
        if self._groups(claims) is None and endpoints.userinfo_endpoint:
            bearer = {"Authorization": f"Bearer {tokens.access_token}"}
            reply = await call(self._http, "GET", endpoints.userinfo_endpoint, headers=bearer)
            if reply.status_code in _REFUSALS:
                raise _refused("the OIDC provider no longer takes this login's token")
            info = read(reply, Claims)
            if claims and info.get("sub") != claims["sub"]:
                raise _refused("the ID token and the user's info name different subjects")
            claims = info | claims
        return self._identity(claims, endpoints.issuer)

    async def bearer(self, token: str) -> tuple[Identity, float, float]:
        """Whom a token stands for, when it was issued, and when it expires."""
        audiences = [self._settings.oidc_client_id, *self._settings.oidc_audience.split()]
        claims = await self._verify(token, audiences)
        return self._identity(claims, claims["iss"]), float(claims["iat"]), float(claims["exp"])

    async def _verify(self, token: str, audiences: list[str]) -> Claims:
        try:
            jwt.get_unverified_header(token)  # What is no token need not wait for the provider.
            with suppress(jwt.InvalidSignatureError):
                return _decode(token, await self._discovery.current(), audiences)
            return _decode(token, await self._discovery.current(is_suspect=True), audiences)
        except (jwt.PyJWTError, ValueError, RecursionError) as error:
            raise _refused(f"the token is not valid: {excerpt(str(error))}") from error

    async def _grant(self, grant_type: str, **form: str) -> Tokens:
        endpoints = (await self._discovery.current()).endpoints
        client, secret = self._settings.oidc_client_id, self._settings.oidc_client_secret
        form["grant_type"] = grant_type
        auth = None
        if "client_secret_basic" in endpoints.token_endpoint_auth_methods_supported:
            auth = quote(client, safe=""), quote(secret, safe="")
        else:
            form |= {"client_id": client, "client_secret": secret}
        reply = await call(self._http, "POST", endpoints.token_endpoint, data=form, auth=auth)
        if reply.status_code in _REFUSALS:
            raise _refused(f"the OIDC provider refused the login: {excerpt(reply.text, 200)}")
        return read(reply, Tokens)

    def _link(self, endpoint: str, **query: str) -> str:
        query["client_id"] = self._settings.oidc_client_id
        return str(httpx.URL(endpoint).copy_merge_params(query))

    def _identity(self, claims: Claims, issuer: str) -> Identity:
        subject, email = claims.get("sub"), claims.get("email")
        if not _is_text(subject, MAX_SUBJECT_CHARS):
            raise _refused("the OIDC provider names no usable subject")
        email = email if _is_text(email, MAX_EMAIL_CHARS) else ""
        proof = digest(f"{issuer} {subject}")
        return Identity(str(subject), proof, self._groups(claims) or frozenset(), str(email))

    def _groups(self, claims: Claims) -> frozenset[str] | None:
        """A claim's name may be a URL, or a path such as Keycloak's realm_access.roles."""
        name = self._settings.oidc_groups_claim
        found: object = claims
        for step in [name] if name in claims else name.split("."):
            found = found.get(step) if isinstance(found, dict) else None
        if found is None:
            return None
        listed = found if isinstance(found, list) else [found]
        return frozenset(group for group in listed if isinstance(group, str))


def _decode(token: str, published: Published, audiences: list[str]) -> Claims:
    """The key decides the algorithm, and the token only which keys are tried."""
    header = jwt.get_unverified_header(token)
    for key in published.keys:
        if header.get("kid") in (None, key.key_id) and header.get("alg") == key.algorithm_name:
            with suppress(jwt.InvalidSignatureError):
                return jwt.decode(
                    token,
                    key,
                    audience=audiences,
                    issuer=published.endpoints.issuer,
                    leeway=CLOCK_SKEW_S,
                    options={"require": ["exp", "iat", "sub"]},
                )
    raise jwt.InvalidSignatureError("the provider did not sign it")


def _is_text(value: object, most: int) -> bool:
    return isinstance(value, str) and 0 < len(value) <= most and value.isprintable()


def _refused(reason: str) -> ServiceError:
    return ServiceError(Kind.UNAUTHENTICATED, reason)
