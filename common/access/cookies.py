"""Turn a cookie into its account, asking the provider from time to time whether it still agrees.

A provider may take each refresh token only once. So a node claims the session before it asks, and
other nodes wait for its answer.
"""

import asyncio
import logging
import secrets

from cachetools import TTLCache
from msgspec.structs import replace

from common.access.directory import Account
from common.access.federation import Federation
from common.access.provider import Tokens
from common.access.replica import Replica
from common.access.sessions import Session, Sessions, over, seal, stamp, unseal
from common.errors import Kind, ServiceError

log = logging.getLogger(__name__)

TRUST_S = 0.5  # A session that was ended through another node lives on here for this long.
REMEMBERED_SESSIONS = 10_000

ASKING_S = 20  # After this, the node that claimed a session is taken to have died.
WAIT_S = 0.2

# People need their logs most when other things are down, the provider among them.
PROVIDER_GRACE_S = 3600


class Cookies:
    def __init__(self, sessions: Sessions, replica: Replica, federation: Federation | None) -> None:
        self._sessions = sessions
        self._replica = replica
        self._federation = federation
        self._recent: TTLCache[str, asyncio.Task[Session]] = TTLCache(REMEMBERED_SESSIONS, TRUST_S)

    async def account(self, cookie: str) -> Account:
        if not self._sessions.is_ours(cookie):
            raise over()
        reading = self._recent.get(cookie)
        if reading is None:
            reading = self._recent[cookie] = asyncio.create_task(self._confirmed(cookie))
            reading.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._holder(cookie, await asyncio.shield(reading))

    async def end(self, cookie: str) -> Tokens | None:
        """End the session if there is one, and return the provider's tokens if it had any."""
        if not self._sessions.is_ours(cookie):
            return None
        try:
            session = await self._sessions.read(cookie)
            await self._sessions.end(cookie)
        except ServiceError as error:
            if error.kind is Kind.UNAUTHENTICATED:
                return None
            raise
        self._recent.pop(cookie, None)
        return unseal(cookie, session.tokens) if session.tokens else None

    def _holder(self, cookie: str, session: Session) -> Account:
        account = self._replica.roster.with_id(session.account)
        if account is None or session.stamp != stamp(cookie, account):
            raise over()
        return account

    async def _confirmed(self, cookie: str) -> Session:
        sessions, federation = self._sessions, self._federation
        session = await sessions.read(cookie)
        if not self._replica.roster.with_id(session.account):
            await self._replica.refresh()  # Another node may have made it a moment ago.
        account = self._holder(cookie, session)
        if account.method != "oauth":
            return session
        if federation is None:
            raise over()
        me, began = secrets.token_hex(8), sessions.now()

        def is_due(session: Session) -> bool:
            return began > session.tried + federation.recheck_s

        def claim(session: Session) -> Session:
            now = sessions.now()
            if is_due(session) and now > session.asking_until:
                return replace(session, asker=me, asking_until=now + ASKING_S)
            return session

        while is_due(session):
            session = await sessions.amend(cookie, claim)
            if session.asker == me:
                session = await self._ask(federation, cookie, session, account)
            elif is_due(session):
                await asyncio.sleep(WAIT_S)
        if began > session.confirmed + federation.recheck_s + PROVIDER_GRACE_S:
            raise ServiceError(Kind.UNAVAILABLE, "the OIDC provider cannot confirm this session")
        return session

    async def _ask(
        self, federation: Federation, cookie: str, session: Session, account: Account
    ) -> Session:
        held, confirmed = unseal(cookie, session.tokens), session.confirmed
        try:
            new = await federation.provider.renew(held)
            held = Tokens(
                new.access_token,
                new.id_token or held.id_token,
                new.refresh_token or held.refresh_token,
            )
            identity = await federation.provider.identify(new)
            if identity.proof != account.proof:
                raise over()
            await federation.admit(identity)
            confirmed = self._sessions.now()
        except ServiceError as error:
            if error.kind is Kind.UNAUTHENTICATED:
                await self._sessions.end(cookie)
                raise over() from error
            log.warning("cannot confirm the session of %r: %s", account.name, error)
        tokens, now = seal(cookie, held), self._sessions.now()
        return await self._sessions.amend(
            cookie,
            lambda found: replace(
                found, tokens=tokens, confirmed=confirmed, tried=now, asker="", asking_until=0
            ),
        )
