"""Users, roles and keys in Parseable's JSON.

A role with a field that we do not know is refused: to ignore it might grant more than was meant.
"""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct

from common.access.directory import Account, Method
from common.access.privileges import Level, Privilege
from common.access.provider import MAX_EMAIL_CHARS
from common.access.roster import Roster
from common.catalog.names import PREJECTED, stream_name
from common.clock import rfc3339
from common.errors import Kind, ServiceError

KEY_PREFIX = "key:"  # No user's name has a colon.

RoleNames = Annotated[list[str], Meta(max_length=1000)]


class Resource(Struct, forbid_unknown_fields=True, omit_defaults=True):
    stream: str
    tag: str | None = None


class RolePrivilege(Struct, forbid_unknown_fields=True, omit_defaults=True):
    privilege: Level
    resource: Resource | None = None


class Role(Struct, forbid_unknown_fields=True, rename="camel"):
    actions: list[RolePrivilege]
    role_type: Literal["user"] = "user"


class HeldRoles(Struct):
    roles: dict[str, Role]
    group_roles: dict[str, dict[str, Role]]  # By group, and then by role.


class ListedUser(Struct):
    id: str
    method: Method


class User(HeldRoles):
    id: str
    username: str
    method: Method
    email: str | None


class Profile(Struct, forbid_unknown_fields=True):
    email: Annotated[str, Meta(max_length=MAX_EMAIL_CHARS, pattern=r"^([^@\s]+@[^@\s]+)?$")]


class NewKey(Struct, forbid_unknown_fields=True, rename="camel"):
    key_name: Annotated[str, Meta(min_length=1, max_length=128)]
    roles: RoleNames


class Key(Struct, rename="camel"):
    key_id: str
    api_key: str
    key_name: str
    roles: tuple[str, ...]
    created_by: str
    created_at: str
    modified_at: str


class KeyToCheck(Struct, rename="camel"):
    api_key: str


class Login(Struct):
    username: str
    password: str


class SignedIn(Struct):
    id: str
    name: str
    method: str
    email: str | None
    grants: dict[str, list[str]]


def parse_role(given: Role | list[RolePrivilege]) -> tuple[Privilege, ...]:
    listed = given.actions if isinstance(given, Role) else given
    return tuple(dict.fromkeys(map(_parse_privilege, listed)))


def role_shape(privileges: Iterable[Privilege]) -> Role:
    return Role(
        [
            RolePrivilege(each.level, None if _is_whole(each.level) else Resource(each.stream))
            for each in privileges
        ]
    )


def held_roles(account: Account, roster: Roster) -> HeldRoles:
    if account is roster.root:
        return HeldRoles({"admin": role_shape([Privilege("admin")])}, {})
    defined = roster.directory.roles
    return HeldRoles(
        {name: role_shape(defined[name]) for name in account.roles},
        {name: {name: role_shape(defined[name])} for name in sorted(roster.group_roles(account))},
    )


def user_shape(account: Account, roster: Roster) -> User:
    held, name = held_roles(account, roster), account.name
    return User(held.roles, held.group_roles, name, name, account.method, account.email or None)


def key_shape(account: Account, key: str | None = None) -> Key:
    return Key(
        account.id,
        key or f"****{account.ending}",
        account.name.removeprefix(KEY_PREFIX),
        account.roles,
        account.created_by,
        rfc3339(account.created),
        rfc3339(account.modified or account.created),
    )


def _parse_privilege(given: RolePrivilege) -> Privilege:
    level, resource = given.privilege, given.resource or Resource("*")
    if resource.tag:
        raise _invalid("tag is not supported; a privilege covers a whole stream")
    if resource.stream == "*":
        return Privilege(level)
    if _is_whole(level):
        raise _invalid(f"stream cannot limit {level}; use writer, reader or ingestor")
    if resource.stream == PREJECTED:
        raise _invalid(f"stream cannot be {PREJECTED}, which has every stream's records; use *")
    try:
        return Privilege(level, stream_name(resource.stream))
    except ServiceError as error:
        raise _invalid(f"stream: {error}") from error


def _is_whole(level: Level) -> bool:
    return level in ("admin", "editor")


def _invalid(problem: str) -> ServiceError:
    return ServiceError(Kind.INVALID, f"resource.{problem}")
