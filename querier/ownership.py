"""Who may see a rule or a saved object, and who may change a saved object or a query."""

from collections.abc import Iterable

from common.auth import Action, Caller


def may_see(caller: Caller, streams: Iterable[str]) -> bool:
    return all(caller.may(Action.QUERY, stream) for stream in streams)


def may_manage(caller: Caller, owner: str) -> bool:
    return owner == caller.id or caller.may(Action.MANAGE_QUERIES)
