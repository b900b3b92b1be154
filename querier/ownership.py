"""Whose a query or a saved object is."""

from common.auth import Action, Caller


def owner_of(caller: Caller) -> str:
    return caller.name


def may_manage(caller: Caller, owner: str) -> bool:
    return owner == owner_of(caller) or caller.may(Action.MANAGE_QUERIES)
