"""Pages of a stream's rows, and the rows around one."""

from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from common.catalog.schema import RECEIVED, Column, Type
from common.clock import DAY, EARLIEST, LATEST
from common.errors import Kind, ServiceError, excerpt
from common.events.times import parse_written
from querier.explore.cursors import Cursor, foreign_cursor
from querier.explore.scope import Scope, Selection
from querier.explore.walking import Page, Walk, time_of
from querier.query.time_range import TimeRange

MAX_ROWS = 10_000
MAX_THEN_BY = 8
CONTEXT_REACH = DAY

KEY_TYPES = (Type.TEXT, Type.INT, Type.FLOAT, Type.TIME_MS, Type.TIME)

# A request's events all arrive at one time. These are the usual signs of their real order.
OWN_TIMES = ("timestamp", "@timestamp", "time", "ts", "date")
OFFSETS = ("offset", "log_offset")

ThenBy = Annotated[list[str], msgspec.Meta(max_length=MAX_THEN_BY)]


class PageRequest(Selection):
    limit: Annotated[int, msgspec.Meta(ge=1, le=MAX_ROWS)] = 100
    order: Literal["newest", "oldest"] = "newest"
    then_by: ThenBy | None = None
    cursor: str | None = None


class ContextRequest(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    cursor: str | None = None
    time: str | None = None
    lines: Annotated[int, msgspec.Meta(ge=1, le=MAX_ROWS)] = 20
    filter: str = ""
    then_by: ThenBy | None = None
    start_time: str | None = None
    end_time: str | None = None


class Context(msgspec.Struct):
    before: Page
    record: msgspec.Raw
    after: Page


async def page(scope: Scope, request: PageRequest) -> Page:
    cursor = None if request.cursor is None else Cursor.parse(request.cursor)
    now = cursor.now if cursor else scope.now
    span = TimeRange.parse(request.start_time, request.end_time, now)
    columns = _key_columns(scope, cursor, request.then_by)
    walk = Walk(scope, columns, request.order == "newest", now)
    return await walk.page(span, cursor, request.limit)


async def context(scope: Scope, request: ContextRequest) -> Context:
    cursor = None if request.cursor is None else Cursor.parse(request.cursor)
    columns = _key_columns(scope, cursor, request.then_by)
    now, at = cursor.now if cursor else scope.now, _moment(scope, cursor, request.time)
    span = TimeRange(max(at - CONTEXT_REACH, EARLIEST), min(at + CONTEXT_REACH, LATEST))
    if request.start_time is not None or request.end_time is not None:
        span = TimeRange.parse(request.start_time or "", request.end_time or "", now)
    back, forth = Walk(scope, columns, True, now), Walk(scope, columns, False, now)
    if cursor is None:
        before = await back.page(span & TimeRange(end=at), None, request.lines)
        after = await forth.page(span & TimeRange(at), None, request.lines)
        return Context(before, msgspec.Raw(b"null"), after)
    before = await back.page(span, cursor, request.lines)
    after = await forth.page(span, replace(cursor, copy=cursor.copy - 1), request.lines + 1)
    if after.cursors and Cursor.parse(after.cursors[0]) == cursor:
        rest = Page(after.records[1:], after.cursors[1:], after.next)
        return Context(before, after.records[0], rest)
    return Context(before, msgspec.Raw(b"null"), after.first(request.lines))


def _moment(scope: Scope, cursor: Cursor | None, time: str | None) -> int:
    if (cursor is None) == (time is None):
        raise ServiceError(Kind.INVALID, "give either a row's cursor or a time")
    at = time_of(scope, cursor.keys) if cursor else parse_written(time or "")
    if at is None or not EARLIEST <= at <= LATEST:
        raise ServiceError(Kind.INVALID, f"time {excerpt(time or '')} is not an RFC 3339 time")
    return at


def _key_columns(scope: Scope, cursor: Cursor | None, then_by: list[str] | None) -> list[Column]:
    if cursor:
        _check(scope, cursor)
        return [scope.column(name, KEY_TYPES) for name in cursor.names]
    names = usual_order(scope) if then_by is None else then_by
    return list(dict.fromkeys([scope.time, *(scope.column(name, KEY_TYPES) for name in names)]))


def usual_order(scope: Scope) -> list[str]:
    """The columns that order rows of one time."""
    usable = {column.name for column in scope.head.schema if column.type in KEY_TYPES}
    times = [RECEIVED] if scope.head.config.time_partition else OWN_TIMES
    return [*[n for n in times if n in usable][:1], *[n for n in OFFSETS if n in usable][:1]]


def _check(scope: Scope, cursor: Cursor) -> None:
    time, *then_by = cursor.names
    is_in_range = EARLIEST <= time_of(scope, cursor.keys) <= LATEST
    if time != scope.time.name or len(then_by) > MAX_THEN_BY or not is_in_range:
        raise foreign_cursor()
