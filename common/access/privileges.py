"""What each of Parseable's five privileges allows. An action that is not listed is an admin's."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

import msgspec

from common.auth import EVERY_STREAM, Action
from common.catalog.names import PMETA

Level = Literal["admin", "editor", "writer", "reader", "ingestor"]


class Privilege(msgspec.Struct, frozen=True):
    level: Level
    stream: str = "*"


_READING = {Action.QUERY, Action.LIST_STREAMS, Action.DESCRIBE_STREAM}
_WRITING = {Action.INGEST, Action.SET_RETENTION, Action.REPLAY_REJECTED}
_OWN_WORK = {Action.READ_ABOUT, Action.READ_ALERTS, Action.USE_SAVED, Action.EDIT_PROFILE}
_EDITING = {
    Action.CREATE_STREAM,
    Action.DELETE_STREAM,
    Action.DELETE_ROWS,
    Action.DETECT_SCHEMA,
    Action.READ_METRICS,  # Their labels name every stream.
}

_ACTIONS: dict[Level, set[Action]] = {
    "ingestor": {Action.INGEST},
    "reader": _READING | _OWN_WORK,
    "writer": _READING | _OWN_WORK | _WRITING | {Action.MANAGE_ALERTS},
    "editor": _READING | _OWN_WORK | _WRITING | {Action.MANAGE_ALERTS} | _EDITING,
    "admin": set(Action) - {Action.PUBLIC, Action.CALL_AS_NODE},
}


def grants_of(privileges: Iterable[Privilege]) -> dict[Action, frozenset[str]]:
    granted = defaultdict[Action, set[str]](set, {Action.READ_SELF: {"*"}})
    for privilege in privileges:
        for action in _ACTIONS[privilege.level]:
            if action in _READING:
                granted[action] |= {privilege.stream, PMETA}
            else:
                granted[action].add(privilege.stream if action in _WRITING else "*")
    return {
        action: EVERY_STREAM if "*" in streams else frozenset(streams)
        for action, streams in granted.items()
    }
