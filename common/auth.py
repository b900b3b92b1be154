"""Who is calling, and what they may do."""

import hashlib
import hmac
from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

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
    READ_ALERTS = auto()
    MANAGE_ALERTS = auto()
    MANAGE_TARGET_POLICY = auto()
    USE_SAVED = auto()  # filters, views and dashboards
    MANAGE_QUERIES = auto()  # of other callers
    READ_SELF = auto()
    MANAGE_ACCESS = auto()
    MANAGE_CLUSTER = auto()
    CALL_AS_NODE = auto()


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    grants: Mapping[Action, frozenset[str]]  # The streams on which each action is allowed.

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
SYSTEM = Caller("", dict.fromkeys(Action, EVERY_STREAM))

NODE_ACTIONS = frozenset({Action.CALL_AS_NODE, Action.READ_ABOUT, Action.READ_METRICS})


def node_authorization(username: str, password: str, deployment: str) -> str:
    """The Authorization header between nodes. It proves the root password without showing it."""
    secret = f"{username}:{password}".encode()
    token = hashlib.scrypt(secret, salt=deployment.encode(), n=2**14, r=8, p=1, dklen=32)
    return f"Node {token.hex()}"


class Authenticator:
    def __init__(self, username: str, password: str, node_header: str) -> None:
        self._root_secret = f"{username}:{password}".encode()
        self._node_secret = node_header.encode()
        self._root = Caller(
            username, dict.fromkeys(set(Action) - {Action.CALL_AS_NODE}, EVERY_STREAM)
        )
        self._node = Caller("node", dict.fromkeys(NODE_ACTIONS, EVERY_STREAM))

    def named(self, name: str) -> Caller | None:
        """The caller of that name, with the rights that they have now."""
        return self._root if name == self._root.name else None

    def identify(self, authorization: str) -> Caller:
        scheme, _, credentials = authorization.partition(" ")
        try:
            if scheme.lower() == "basic":
                name, _, password = b64decode(credentials).partition(b":")
                if hmac.compare_digest(name.strip() + b":" + password.strip(), self._root_secret):
                    return self._root
            elif hmac.compare_digest(authorization.encode(), self._node_secret):
                return self._node
        except ValueError:
            pass  # Malformed credentials are wrong credentials.
        raise ServiceError(
            Kind.UNAUTHENTICATED,
            "missing or wrong credentials; send a user name and password with Basic authentication",
        )
