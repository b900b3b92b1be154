"""Who is calling, and what they may do."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from common.errors import Kind, ServiceError, excerpt


class Action(Enum):
    PUBLIC = auto()  # needs no credentials
    INGEST = auto()
    QUERY = auto()
    LIST_STREAMS = auto()
    DESCRIBE_STREAM = auto()
    CREATE_STREAM = auto()
    DELETE_STREAM = auto()
    FLUSH_STREAM = auto()
    COMPACT_STREAM = auto()
    REPLAY_REJECTED = auto()
    DETECT_SCHEMA = auto()
    READ_ABOUT = auto()
    READ_METRICS = auto()
    SET_RETENTION = auto()
    DELETE_ROWS = auto()
    SET_BUDGET = auto()
    PUBLISH_STREAM = auto()  # as an Iceberg table
    READ_ALERTS = auto()
    MANAGE_ALERTS = auto()
    MANAGE_TARGET_POLICY = auto()
    USE_SAVED = auto()  # filters, views and dashboards
    MANAGE_QUERIES = auto()  # of other callers
    READ_SELF = auto()
    EDIT_PROFILE = auto()
    MANAGE_ACCESS = auto()
    MANAGE_CLUSTER = auto()
    CALL_AS_NODE = auto()

    __hash__ = object.__hash__  # Enum's own is written in Python, and every request pays for it.


@dataclass(frozen=True, slots=True)
class Caller:
    name: str  # For people to read. It may pass to another caller once this one is deleted.
    grants: Mapping[Action, frozenset[str]]  # The streams on which each action is allowed.
    id: str  # For ownership. It is never used again.
    method: str = "native"

    def may(self, action: Action, stream: str | None = None) -> bool:
        """On that stream or, given none, on some stream."""
        streams = self.grants.get(action)
        return streams is not None and (stream is None or stream in streams or "*" in streams)

    def require(self, action: Action, stream: str | None = None) -> None:
        if not self.may(action, stream):
            verb = action.name.lower().replace("_", " ")
            where = f" on stream {excerpt(stream)}" if stream else ""
            raise ServiceError(Kind.FORBIDDEN, f"{self.name!r} may not {verb}{where}")


EVERY_STREAM = frozenset({"*"})

# The server itself, in work that no request stands behind.
SYSTEM = Caller("", dict.fromkeys(Action, EVERY_STREAM), "system")

_NODE_ACTIONS = Action.CALL_AS_NODE, Action.READ_ABOUT, Action.READ_METRICS
NODE = Caller("node", dict.fromkeys(_NODE_ACTIONS, EVERY_STREAM), "node", "node")


def node_authorization(username: str, password: str, deployment: str) -> str:
    """The Authorization header between nodes. It proves the root password without showing it."""
    secret = f"{username}:{password}".encode()
    token = hashlib.scrypt(secret, salt=deployment.encode(), n=2**14, r=8, p=1, dklen=32)
    return f"Node {token.hex()}"


class Authenticator(Protocol):
    """For work that is done on a caller's behalf, later. It does not block."""

    def with_id(self, caller_id: str) -> Caller | None:
        """That very caller, with the rights that they have now, unless they have been deleted."""
