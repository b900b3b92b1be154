"""Who may change a query or a saved object."""

from common.auth import Action, Caller


def may_manage(caller: Caller, owner: str) -> bool:
    return owner == caller.id or caller.may(Action.MANAGE_QUERIES)
