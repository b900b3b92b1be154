"""Give each of the provider's users an account, whose groups are the latest that we have heard.

A user is found by provider and subject, never by name, so none can step into another's account.
"""

from cachetools import LRUCache
from msgspec.structs import replace
from ulid import ULID

from common.access.directory import Account, Directory, digest
from common.access.provider import Identity, Provider
from common.access.replica import Replica
from common.access.settings import OidcSettings
from common.clock import SECOND, Clock
from common.errors import Kind, ServiceError

REMEMBERED_TOKENS = 10_000
NOTES_IN_A_LIFETIME = 10  # That a user is still vouched for. Each rewrites the directory.


class Federation:
    def __init__(
        self, provider: Provider, replica: Replica, clock: Clock, settings: OidcSettings
    ) -> None:
        self.provider = provider
        self.recheck_s = settings.oidc_recheck_interval
        self._note_every_s = settings.oidc_groups_lifetime / NOTES_IN_A_LIFETIME
        self._replica = replica
        self._clock = clock
        self._admitted: LRUCache[str, bool] = LRUCache(REMEMBERED_TOKENS)

    async def admit(self, identity: Identity, issued: float | None = None) -> Account:
        """Record what the provider said at that time or, given none, has said just now."""
        now, roster = self._clock(), self._replica.roster
        as_of = now // SECOND if issued is None else issued

        def hear(account: Account, directory: Directory) -> Account:
            if as_of > account.heard + self._note_every_s:
                account = replace(account, heard=as_of)
            return _having_heard(identity, as_of, issued is None, account, directory)

        known = roster.with_subject(identity.proof)
        if known and hear(known, roster.directory) == known:
            return known
        fresh = Account(str(ULID()), identity.subject, "oauth", identity.proof)

        def edit(directory: Directory) -> Directory:
            found = (a for a in directory.accounts.values() if a.proof == identity.proof)
            account = next(found, fresh)
            if account is fresh and fresh.name in (roster.root.name, *directory.accounts):
                account = replace(fresh, name=f"{fresh.name}:{fresh.id}")
            return directory.with_account(hear(account, directory))

        await self._replica.change(edit)
        return self._account(identity)

    async def bearer(self, token: str) -> tuple[Account, frozenset[str], float]:
        """A token's account, the groups that it claims, and the seconds that it has left."""
        identity, issued, expires = await self.provider.bearer(token)
        if expires <= self._clock() / SECOND:
            raise ServiceError(Kind.UNAUTHENTICATED, "the token has expired")
        # Heard only once, or two tokens of the same second would overrule each other for ever.
        seen = digest(token)
        if seen not in self._admitted or not self._replica.roster.with_subject(identity.proof):
            await self.admit(identity, issued)
            self._admitted[seen] = True
        return self._account(identity), identity.groups, expires - self._clock() / SECOND

    def _account(self, identity: Identity) -> Account:
        account = self._replica.roster.with_subject(identity.proof)
        if account is None:
            raise ServiceError(Kind.UNAUTHENTICATED, "this user has just been deleted")
        return account


def _having_heard(
    identity: Identity, as_of: float, is_live: bool, account: Account, directory: Directory
) -> Account:
    if not is_live and as_of < account.groups_as_of:
        return account
    account = replace(account, email=identity.email or account.email)
    groups = {group for group in identity.groups if group in directory.roles}
    if groups == set(account.groups):
        return account
    former = {*account.former_groups, *account.groups} - identity.groups
    return replace(
        account,
        groups=tuple(sorted(groups)),
        former_groups=tuple(sorted(former)),
        groups_as_of=max(as_of, account.groups_as_of),
    )
