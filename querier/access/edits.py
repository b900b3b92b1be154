"""Each change to the directory, as a pure function. Every role that anything names exists."""

import re
from collections.abc import Callable, Collection

import msgspec
from msgspec.structs import replace

from common.access.directory import Account, Directory
from common.access.privileges import Privilege
from common.errors import Kind, ServiceError, excerpt

MAX_ROLES = 10_000

_NAME = re.compile(r"(?=.{3,64}$)(?!.*[_.@-]{2})[\w.@-]*[^\W_]", re.ASCII)
_RESERVED = frozenset(
    {"admin", "superadmin", "super-admin", "user", "role", "password", "username"}
    | {"null", "undefined", "none", "empty"}
)


def checked_name(kind: str, text: str) -> str:
    if text.lower() in _RESERVED:
        raise ServiceError(Kind.INVALID, f"the {kind} name {text!r} is reserved; choose another")
    if not _NAME.fullmatch(text):
        raise ServiceError(
            Kind.INVALID,
            f"{excerpt(text)} cannot name a {kind}; use 3 to 64 ASCII letters, digits and _ - . @, "
            "with no two of those signs together, and none last",
        )
    return text


def no_such_user(name: str) -> ServiceError:
    return ServiceError(Kind.NOT_FOUND, f"user {excerpt(name)} does not exist")


def add_account(account: Account, taken: ServiceError, directory: Directory) -> Directory:
    if account.name in directory.accounts:
        raise taken
    _check_roles(account.roles, directory)
    return directory.with_account(account)


def amend_account(
    name: str, change: Callable[[Account], Account], directory: Directory
) -> Directory:
    if name not in directory.accounts:
        raise no_such_user(name)
    account = change(directory.accounts[name])
    _check_roles(account.roles, directory)
    return directory.with_account(account)


def delete_account(name: str, only_id: str | None, directory: Directory) -> Directory:
    accounts = dict(directory.accounts)
    found = accounts.pop(name, None)
    if found is None or only_id not in (None, found.id):
        raise no_such_user(name)
    return replace(directory, accounts=accounts)


def without_roles(names: Collection[str], account: Account) -> set[str]:
    _refuse("roles_not_assigned", set(names) - set(account.roles))
    return set(account.roles) - set(names)


def put_role(name: str, privileges: tuple[Privilege, ...], directory: Directory) -> Directory:
    if name not in directory.roles and len(directory.roles) >= MAX_ROLES:
        raise ServiceError(Kind.INVALID, f"there may be {MAX_ROLES} roles; delete some first")
    return replace(directory, roles=directory.roles | {name: privileges})


def delete_role(name: str, directory: Directory) -> Directory:
    """One that is held only through a group may go, as nobody here can take a group away."""
    if name == directory.default_role:
        raise ServiceError(Kind.INVALID, f"role {name!r} is the default role; set another first")
    holders = [account.name for account in directory.accounts.values() if name in account.roles]
    if holders:
        more = f" and {len(holders) - 1} more" if len(holders) > 1 else ""
        raise ServiceError(
            Kind.INVALID, f"role {name!r} is held by {holders[0]!r}{more}; take it from them first"
        )
    roles = {other: held for other, held in directory.roles.items() if other != name}
    return replace(directory, roles=roles)


def set_default_role(name: str | None, directory: Directory) -> Directory:
    _check_roles([] if name is None else [name], directory)
    return replace(directory, default_role=name)


def _check_roles(names: Collection[str], directory: Directory) -> None:
    _refuse("non_existent_roles", {name for name in names if name not in directory.roles})


def _refuse(reason: str, roles: set[str]) -> None:
    """Parseable words these two refusals in JSON."""
    if roles:
        raise ServiceError(Kind.INVALID, msgspec.json.encode({reason: sorted(roles)}).decode())
