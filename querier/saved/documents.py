"""Saved queries and dashboards are the client's own JSON. We check a few keys, and keep the rest.

Values stay as they were written, so that no digit changes.
"""

import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Raw

from common.clock import MILLISECOND
from common.errors import Kind, ServiceError

T = TypeVar("T")

Fields = dict[str, Raw]
Title = Annotated[str, Meta(max_length=1000, pattern=r"\S")]

PAGES = 8  # Registers for each kind. More make a change cheaper, and a listing dearer.
MAX_DEPTH = 64  # Far below the depth at which a register could no longer be read back.

_STREAM_KEY = re.compile(r"(stream|dataset|db)_?(name)?s?", re.IGNORECASE)
_SQL_KEY = re.compile("sql|quer(y|ies)", re.IGNORECASE)
_SELECT, _FROM = (re.compile(rf"\b{word}\b", re.IGNORECASE) for word in ("select", "from"))
_ULID_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


@dataclass(frozen=True, slots=True)
class Parsed(Generic[T]):
    known: T
    fields: Fields
    names: set[str]  # Of streams or views.
    statements: list[str]


def parse(body: bytes, shape: type[T]) -> Parsed[T]:
    """Clients lay out tiles as they please, so what they name is told by keys, at any depth."""
    try:
        known, fields = (msgspec.json.decode(body, type=kind) for kind in (shape, Fields))
        texts = list(dict.fromkeys(_texts(msgspec.json.decode(body), "", 0)))
    except (ValueError, RecursionError) as error:
        raise ServiceError(Kind.INVALID, f"bad request body: {error}") from error
    names = {text for key, text in texts if _STREAM_KEY.fullmatch(key)}
    statements = [text for key, text in texts if _SQL_KEY.search(key) and _may_be_sql(text)]
    return Parsed(known, fields, names, statements)  # type: ignore[arg-type]


def raw(value: object) -> Raw:
    return Raw(msgspec.json.encode(value))


def new_id(now: int) -> str:
    """A ULID, as Parseable's clients expect."""
    number = now // MILLISECOND << 80 | secrets.randbits(80)
    return "".join(_ULID_DIGITS[number >> shift & 31] for shift in range(125, -1, -5))


def _texts(value: Any, key: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, key, depth + 1)
    elif isinstance(value, dict):
        for inner, item in value.items():
            yield from _texts(item, inner, depth + 1)


def _may_be_sql(text: str) -> bool:
    """The same keys may hold what was typed into a search box."""
    return bool(_FROM.match(text.lstrip()) or (_SELECT.search(text) and _FROM.search(text)))
