"""Browsers' sessions. Each is a register in the bucket, so that any node can honour or end it.

The bucket holds a cookie's digest, and the provider's tokens encrypted with the cookie, so reading
it gives neither. An ended session stays as a tombstone until it would have expired.
"""

import asyncio
import hmac
import secrets
from collections.abc import Callable

import msgspec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec.structs import replace

from common.access.directory import FOLDER, Account, digest
from common.access.provider import Tokens
from common.clock import SECOND, Clock
from common.errors import Kind, ServiceError
from common.store.base import ObjectStore
from common.store.impatient import ImpatientStore
from common.store.registers import Register, Registers
from common.tasks import repeat

PREFIX = FOLDER + "sessions/"
LIFETIME_S = 7 * 24 * 3600
SWEEP_EVERY_S = 3600
_NONCE_BYTES = 12


class Session(Register, frozen=True, kw_only=True):
    account: str  # Its id, or nothing once the session has ended.
    stamp: str  # Ties the session to the password with which it began.

    # For a user of the provider:
    tokens: bytes = b""
    confirmed: float = 0  # When the provider last vouched for them,
    tried: float = 0  # when it was last asked,
    asker: str = ""  # and who is asking it now.
    asking_until: float = 0


class Sessions:
    def __init__(self, store: ObjectStore, deployment: str, clock: Clock) -> None:
        self._store = store
        self._quick_store = ImpatientStore(store)
        self._deployment = deployment
        self._clock = clock

    def now(self) -> float:
        return self._clock() / SECOND

    async def begin(self, account: Account, tokens: Tokens | None = None) -> str:
        """The new session's cookie."""
        now = self.now()
        cookie = self._signed(f"{int(now) + LIFETIME_S}.{secrets.token_urlsafe(32)}")
        session = Session(account=account.id, stamp=stamp(cookie, account))
        if tokens:
            session = replace(session, tokens=seal(cookie, tokens), confirmed=now, tried=now)
        await asyncio.to_thread(self._registers().update, _key(cookie), lambda _: session)
        return cookie

    def is_ours(self, cookie: str) -> bool:
        """It spares the bucket a read for a cookie that has expired or that a stranger made up."""
        text = cookie.rpartition(".")[0]
        expires = text.partition(".")[0]
        return (
            cookie.isascii()
            and hmac.compare_digest(cookie, self._signed(text))
            and expires.isdigit()
            and float(expires) > self.now()
        )

    async def read(self, cookie: str) -> Session:
        return _live(await asyncio.to_thread(self._registers().read, _key(cookie)))

    async def amend(self, cookie: str, change: Callable[[Session], Session]) -> Session:
        update = self._registers().update
        return await asyncio.to_thread(update, _key(cookie), lambda found: change(_live(found)))

    async def end(self, cookie: str) -> None:
        await self.amend(cookie, lambda session: replace(session, account="", tokens=b""))

    async def keep_sweeping(self) -> None:
        await repeat("delete old sessions", lambda: asyncio.to_thread(self._sweep), SWEEP_EVERY_S)

    def _sweep(self) -> None:
        bound = f"{PREFIX}{int(self.now())}"
        self._store.delete([key for key in self._store.keys(PREFIX) if key < bound])

    def _registers(self) -> Registers[Session]:
        return Registers(self._quick_store, Session)  # One that was kept would keep every session.

    def _signed(self, text: str) -> str:
        return f"{text}.{_mac(self._deployment, text).hex()[:16]}"


def over() -> ServiceError:
    return ServiceError(Kind.UNAUTHENTICATED, "the session is over; sign in again")


def stamp(cookie: str, account: Account) -> str:
    return _mac(cookie, account.proof).hex()


def seal(cookie: str, tokens: Tokens) -> bytes:
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return nonce + AESGCM(_mac(cookie, "tokens")).encrypt(nonce, msgspec.json.encode(tokens), None)


def unseal(cookie: str, sealed: bytes) -> Tokens:
    nonce, rest = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
    plain = AESGCM(_mac(cookie, "tokens")).decrypt(nonce, rest, None)
    return msgspec.json.decode(plain, type=Tokens)


def _live(session: Session | None) -> Session:
    if session is None or not session.account:
        raise over()
    return session


def _key(cookie: str) -> str:
    return f"{PREFIX}{cookie.partition('.')[0]}-{digest(cookie)}.json"


def _mac(key: str, text: str) -> bytes:
    return hmac.digest(key.encode(), text.encode(), "sha256")
