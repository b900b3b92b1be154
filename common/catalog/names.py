"""Stream names. Text becomes a StreamName once, at the edge, and is then safe in a key or path."""

import re
from typing import NewType

from common.errors import Kind, ServiceError, excerpt

StreamName = NewType("StreamName", str)

PMETA = StreamName("pmeta")
PREJECTED = StreamName("prejected")
INTERNAL = frozenset({PMETA, PREJECTED})

MAX_NAME_CHARS = 200  # A name must fit in one component of a file path.
_NAME = re.compile(rf"[\w-]{{1,{MAX_NAME_CHARS}}}", re.ASCII)
_SQL_WORDS = frozenset(
    {"select", "from", "where", "group", "by", "order", "limit", "offset", "join", "and", "sql"}
)


def is_stream_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and text not in _SQL_WORDS


def stream_name(text: str) -> StreamName:
    if not is_stream_name(text):
        raise ServiceError(
            Kind.INVALID,
            f"{excerpt(text)} cannot name a stream; use 1 to {MAX_NAME_CHARS} ASCII letters, "
            "digits, '-' and '_', and not a word of SQL",
        )
    return StreamName(text)


def writable_stream_name(text: str) -> StreamName:
    """The name of a stream that a client may create, write to or delete."""
    if text.lower() in INTERNAL:
        raise ServiceError(
            Kind.INVALID, f"stream {text!r} is reserved: only the server creates and writes it"
        )
    return stream_name(text)


def no_such_stream(name: str) -> ServiceError:
    advice = "check its name, or create it first"
    return ServiceError(Kind.NOT_FOUND, f"stream {excerpt(name)} does not exist; {advice}")
