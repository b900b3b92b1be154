"""With whose rights a rule runs.

A rule is pinned to the streams that it read when it was saved. Those decide who may see it, so it
never reads another, even if its owner could and a view has come to name one.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from msgspec import Struct

from common.auth import Action, Authenticator, Caller
from common.errors import Kind, ServiceError
from querier.ownership import may_see


class Owner(Struct, frozen=True):
    id: str
    name: str


def acting_for(owner: Owner, streams: Collection[str], authenticator: Authenticator) -> Caller:
    caller = authenticator.with_id(owner.id)
    if caller is None or not may_see(caller, streams):
        problem = "may no longer query its streams" if caller else "no longer exists"
        if caller and caller.method == "oauth":
            problem += ", or has not signed in for too long"
        raise ServiceError(
            Kind.FORBIDDEN, f"its owner {owner.name!r} {problem}; save the rule to take it over"
        )
    return replace(caller, grants={**caller.grants, Action.QUERY: frozenset(streams)})


@contextmanager
def pinned() -> Iterator[None]:
    """Around a rule's query, where a refusal is not about the owner's own rights."""
    try:
        yield
    except ServiceError as error:
        if error.kind is not Kind.FORBIDDEN:
            raise
        message = "a view that it reads is gone, or reads other streams now; save the rule again"
        raise ServiceError(Kind.FORBIDDEN, message) from error
