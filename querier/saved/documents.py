"""Saved queries and dashboards are the client's own JSON. We check a few keys, and keep the rest.

Values stay as they were written, so that no digit changes.
"""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Raw

from common.errors import Kind, ServiceError

T = TypeVar("T")

Fields = dict[str, Raw]
Title = Annotated[str, Meta(max_length=1000, pattern=r"\S")]

PAGES = 8  # Registers for each kind. More make a change cheaper, and a listing dearer.
MAX_DEPTH = 64  # Far below the depth at which a register could no longer be read back.

_STREAM_KEY = re.compile(r"(stream|dataset)(_?name)?s?|db_?names?", re.IGNORECASE)
_SQL_KEY = re.compile("sql|quer(y|ies)", re.IGNORECASE)
_SELECT, _FROM = (re.compile(rf"\b{word}\b", re.IGNORECASE) for word in ("select", "from"))


@dataclass(frozen=True, slots=True)
class Parsed(Generic[T]):
    known: T
    fields: Fields
    names: set[str]  # Of streams or views.
    statements: list[str]


async def parse(body: bytes, shape: type[T]) -> Parsed[T]:
    return await asyncio.to_thread(_parse, body, shape)


def _parse(body: bytes, shape: type[T]) -> Parsed[T]:
    """Clients lay out tiles as they please, so what they name is told by keys, at any depth."""
    try:
        known = msgspec.json.decode(body, type=shape)
        fields = msgspec.json.decode(body, type=Fields)
        found = dict.fromkeys(_mentions(msgspec.json.decode(body), False, False, 0))
    except (ValueError, RecursionError) as error:
        raise ServiceError(Kind.INVALID, f"bad request body: {error}") from error
    names = {text for kind, text in found if kind == "name"}
    statements = [text for kind, text in found if kind == "sql"]
    return Parsed(known, fields, names, statements)


def raw(value: object) -> Raw:
    return Raw(msgspec.json.encode(value))


def _mentions(value: Any, is_name: bool, is_sql: bool, depth: int) -> Iterator[tuple[str, str]]:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, str):
        if is_name:
            yield "name", value
        if is_sql and _may_be_sql(value):
            yield "sql", value
    elif isinstance(value, list):
        for item in value:
            yield from _mentions(item, is_name, is_sql, depth + 1)
    elif isinstance(value, dict):
        for key, item in value.items():
            holds_sql = is_sql or bool(_SQL_KEY.search(key))
            yield from _mentions(item, bool(_STREAM_KEY.fullmatch(key)), holds_sql, depth + 1)


def _may_be_sql(text: str) -> bool:
    """The same keys may hold what was typed into a search box."""
    return bool(_FROM.match(text.lstrip()) or (_SELECT.search(text) and _FROM.search(text)))
