"""Every user, key and role, in one register, so that each change sees all that it must agree with.

Passwords and keys are made here, of over 120 random bits, and nobody can choose one. So a plain
SHA-256 keeps them as safe as a slow hash would, and a wrong one costs the server next to nothing.
"""

import hashlib
from typing import Literal, Self

import msgspec
from msgspec.structs import replace

from common.access.privileges import Privilege
from common.errors import Kind, ServiceError
from common.store.deployment import PREFIX
from common.store.registers import Register

FOLDER = PREFIX + "access/"
KEY = FOLDER + "directory.json"

MAX_ACCOUNTS = 100_000  # Every change rewrites them all, and every node reads them again.

Method = Literal["native", "oauth", "apikey"]


class Account(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    name: str
    method: Method
    proof: str  # The digest of its password, of its key, or of its provider and subject.
    roles: tuple[str, ...] = ()
    email: str = ""

    # Of a key:
    ending: str = ""
    created_by: str = ""
    created: int = 0
    modified: int = 0

    # Of a user of the provider, as far as they name roles:
    groups: tuple[str, ...] = ()
    former_groups: tuple[str, ...] = ()  # Tokens that still claim these are not believed.
    groups_as_of: float = 0
    heard: float = 0  # Roughly when the provider last vouched for them, and never later.


class Directory(Register, frozen=True, kw_only=True):
    accounts: dict[str, Account] = msgspec.field(default_factory=dict)  # By name.
    roles: dict[str, tuple[Privilege, ...]] = msgspec.field(default_factory=dict)
    default_role: str | None = None

    def with_account(self, account: Account) -> Self:
        if account.name not in self.accounts and len(self.accounts) >= MAX_ACCOUNTS:
            raise ServiceError(
                Kind.INVALID, f"there may be {MAX_ACCOUNTS} users and keys; delete some first"
            )
        return replace(self, accounts=self.accounts | {account.name: account})


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="surrogatepass")).hexdigest()
