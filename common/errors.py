"""The few ways in which a request or a start-up can fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto


class Kind(Enum):
    INVALID = auto()
    UNAUTHENTICATED = auto()
    FORBIDDEN = auto()
    NOT_FOUND = auto()
    CONFLICT = auto()
    TOO_LARGE = auto()
    UNSUPPORTED = auto()
    KEY_REUSED = auto()
    FAILED = auto()
    UNAVAILABLE = auto()


class ServiceError(Exception):
    """A failure that the caller is told about. The message names the object and the way out."""

    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class StartupError(Exception):
    """A reason not to start, in one line."""


class CommandError(Exception):
    """Why a client sub-command failed, in one line."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around the import of something that is not installed by default."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ServiceError(
            Kind.INVALID, f"{error}; install Skidway with its extra: pip install '.[{extra}]'"
        ) from error


def excerpt(text: str, length: int = 80) -> str:
    """Quote a user's text for a message, cut short if it is long."""
    return repr(text if len(text) <= length else text[:length] + "...")
