"""One state of the directory, arranged for looking callers up.

All that is remembered about credentials is remembered here, so a new roster forgets it.
"""

import hmac
from collections.abc import Collection

from common.access.directory import Account, Directory, digest
from common.access.privileges import Privilege, grants_of
from common.auth import Action, Caller
from common.settings import MIB

MAX_PROVEN_CHARS = 16 * MIB  # One password has many spellings, and tokens come and go.


class Roster:
    def __init__(self, directory: Directory, root: Account) -> None:
        self.directory = directory
        self.root = root
        self.proven: dict[str, Caller] = {}  # By Authorization header.
        self._proven_chars = 0
        accounts = directory.accounts.values()
        self._by_id = {account.id: account for account in (*accounts, root)}
        self._by_proof = {account.proof: account for account in accounts}
        self._grants: dict[frozenset[str], dict[Action, frozenset[str]]] = {}

    def named(self, name: str) -> Account | None:
        return self.root if name == self.root.name else self.directory.accounts.get(name)

    def with_id(self, account_id: str) -> Account | None:
        return self._by_id.get(account_id)

    def with_password(self, name: str, password: str) -> Account | None:
        account, proof = self.named(name.strip()), digest(password.strip())
        if account and account.method == "native" and hmac.compare_digest(account.proof, proof):
            return account
        return None

    def with_key(self, key: str) -> Account | None:
        account = self._by_proof.get(digest(key.strip()))
        return account if account and account.method == "apikey" else None

    def with_subject(self, proof: str) -> Account | None:
        account = self._by_proof.get(proof)
        return account if account and account.method == "oauth" else None

    def group_roles(self, account: Account, claimed: Collection[str] | None = None) -> set[str]:
        """Those of its groups or, given a token's, of the ones that it has not left since."""
        if account.method != "oauth":
            return set()
        groups = account.groups if claimed is None else set(claimed) - set(account.former_groups)
        default = self.directory.default_role
        matched = {group for group in groups if group in self.directory.roles}
        return matched or ({default} if default else set())

    def caller(self, account: Account, claimed: Collection[str] | None = None) -> Caller:
        if account is self.root:
            return Caller(account.name, grants_of([Privilege("admin")]), account.id)
        return self.holding(account, {*account.roles, *self.group_roles(account, claimed)})

    def holding(self, account: Account, held: Collection[str]) -> Caller:
        roles = frozenset(held)
        if roles not in self._grants:
            defined = self.directory.roles
            self._grants[roles] = grants_of(each for role in roles for each in defined[role])
        return Caller(account.name, self._grants[roles], account.id, account.method)

    def remember(self, authorization: str, caller: Caller) -> None:
        if self._proven_chars > MAX_PROVEN_CHARS:
            self.proven.clear()
            self._proven_chars = 0
        self._proven_chars += len(authorization)
        self.proven[authorization] = caller
