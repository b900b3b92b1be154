"""Who sees a rule, and with whose rights it runs.

A rule is pinned to the streams that it read when it was saved. Those decide who may see it, so it
never reads another, even if its owner could and a view has come to name one.
"""

from collections.abc import Collection
from dataclasses import replace

from msgspec import Struct

from common.auth import Action, Authenticator, Caller
from common.errors import Kind, ServiceError


class Owner(Struct, frozen=True):
    id: str
    name: str


def as_owner(caller: Caller) -> Owner:
    return Owner(id=caller.id, name=caller.name)


def acting_for(owner: Owner, streams: Collection[str], authenticator: Authenticator) -> Caller:
    caller = authenticator.with_id(owner.id)
    if caller is None or not all(caller.may(Action.QUERY, stream) for stream in streams):
        problem = "may no longer query its streams" if caller else "no longer exists"
        raise ServiceError(
            Kind.FORBIDDEN, f"its owner {owner.name!r} {problem}; save the rule to take it over"
        )
    return replace(caller, grants={**caller.grants, Action.QUERY: frozenset(streams)})


def may_see(caller: Caller, streams: Collection[str]) -> bool:
    return all(caller.may(Action.QUERY, s) and caller.may(Action.READ_ALERTS, s) for s in streams)


def require_managing(caller: Caller, streams: Collection[str]) -> None:
    for stream in streams:
        caller.require(Action.MANAGE_ALERTS, stream)
