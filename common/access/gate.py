"""Tell who is calling, from any kind of credentials."""

import asyncio
import hmac
from base64 import b64decode
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import httpx

from common.access.cookies import Cookies
from common.access.directory import Account, digest
from common.access.federation import Federation
from common.access.provider import Provider
from common.access.replica import Replica
from common.access.sessions import Sessions
from common.access.settings import OidcSettings
from common.auth import NODE, Caller, node_authorization
from common.clock import Clock
from common.cluster.client import trusted_authorities
from common.cluster.coordination import Coordinator
from common.errors import Kind, ServiceError
from common.settings import Settings, from_environment
from common.store.base import ObjectStore
from common.store.impatient import ImpatientStore
from common.tasks import running

PROVIDER_PATIENCE_S = 5
TOKEN_TRUST_S = 60  # Then its signature is checked again, as its key may have been withdrawn.


class Gate:
    def __init__(
        self,
        replica: Replica,
        sessions: Sessions,
        federation: Federation | None,
        node_header: str,
        groups_lifetime_s: float,
    ) -> None:
        self.replica = replica
        self.sessions = sessions
        self.federation = federation
        self.cookies = Cookies(sessions, replica, federation)
        self.node_header = node_header
        self._groups_lifetime_s = groups_lifetime_s

    def with_id(self, caller_id: str) -> Caller | None:
        """The provider is asked only when a user calls, so what it said of them has to lapse."""
        roster = self.replica.roster
        account = roster.with_id(caller_id)
        if account is None:
            return None
        has_lapsed = self.sessions.now() > account.heard + self._groups_lifetime_s
        if account.method == "oauth" and has_lapsed:
            return roster.holding(account, account.roles)
        return roster.caller(account)

    async def by_cookie(self, cookie: str) -> Caller:
        account = await self.cookies.account(cookie)
        return self.replica.roster.caller(account)

    async def by_header(self, authorization: str) -> Caller:
        if caller := self.replica.roster.proven.get(authorization):
            return caller
        scheme, _, credentials = authorization.partition(" ")
        if self.federation and scheme.lower() == "bearer" and "." in credentials:
            account, groups, left_s = await self.federation.bearer(credentials.strip())
            roster = self.replica.roster
            caller, proven = roster.caller(account, groups), roster.proven
            forget_in = min(left_s, TOKEN_TRUST_S)
            asyncio.get_running_loop().call_later(forget_in, proven.pop, authorization, None)
        elif authorization.isascii() and hmac.compare_digest(authorization, self.node_header):
            caller = NODE
        else:
            caller = self.replica.roster.caller(self._account(scheme.lower(), credentials))
        self.replica.roster.remember(authorization, caller)
        return caller

    def _account(self, scheme: str, credentials: str) -> Account:
        roster, account = self.replica.roster, None
        if scheme == "basic":
            account = roster.with_password(*_pair(credentials))
        elif scheme in ("apikey", "bearer"):  # Elasticsearch's clients encode id:key.
            account = roster.with_key(credentials) or roster.with_key(_pair(credentials)[1])
        if account is None:
            raise ServiceError(
                Kind.UNAUTHENTICATED,
                "missing or wrong credentials; send a user name and password with Basic "
                "authentication, or a key in X-API-Key",
            )
        return account


@asynccontextmanager
async def open_gate(
    settings: Settings, store: ObjectStore, deployment: str, coordinator: Coordinator, clock: Clock
) -> AsyncIterator[Gate]:
    oidc = from_environment(OidcSettings)
    root = Account("root", settings.username, "native", digest(settings.password))
    replica = Replica(ImpatientStore(store), coordinator, root)
    await replica.refresh()
    async with AsyncExitStack() as stack:
        federation = None
        if oidc.oidc_issuer:
            trust = trusted_authorities(settings)
            http = httpx.AsyncClient(verify=trust, timeout=PROVIDER_PATIENCE_S)
            provider = Provider(oidc, await stack.enter_async_context(http))
            federation = Federation(provider, replica, clock, oidc)
        await stack.enter_async_context(running(replica.follow()))
        node_header = node_authorization(settings.username, settings.password, deployment)
        sessions = Sessions(store, deployment, clock)
        yield Gate(replica, sessions, federation, node_header, oidc.oidc_groups_lifetime)


def _pair(encoded: str) -> tuple[str, str]:
    try:
        name, _, secret = b64decode(encoded).decode(errors="surrogateescape").partition(":")
    except ValueError:
        return "", ""  # Malformed credentials are wrong credentials.
    return name, secret
