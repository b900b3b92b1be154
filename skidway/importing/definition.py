"""Turn a Parseable stream's settings and schema into the head that founds it here."""

import re
from typing import Any

from common.catalog.head import Head, Retention, new_head
from common.catalog.names import StreamName
from common.catalog.schema import RESERVED, Column, StreamConfig, Type
from common.errors import CommandError, excerpt
from common.events.columns import MAX_NAME_CHARS, UNCLAIMED, flat_name
from common.events.times import parse_written
from querier.retention.rules import MAX_DAYS
from skidway.importing.source import Field, StreamFile
from skidway.importing.values import LIST_OF

_SCALARS = {
    "Utf8": Type.TEXT,
    "Int64": Type.INT,
    "Float64": Type.FLOAT,
    "Boolean": Type.BOOL,
    "Date32": Type.DATE,
}


def founding_head(
    name: StreamName, settings: StreamFile, fields: list[Field], column_limit: int, now: int
) -> Head:
    """A column that is left out here is added when a file has a value for it."""
    limit, time = settings.time_partition_limit, settings.time_partition or None
    config = StreamConfig(
        static=settings.static_schema_flag in ("true", True),
        time_partition=time,
        max_age_days=_days(limit, "time_partition_limit") if limit and time else None,
        custom_partitions=tuple(
            filter(None, map(str.strip, (settings.custom_partition or "").split(",")))
        ),
        telemetry_type=settings.telemetry_type,
    )
    columns = {time: Column(time, Type.TIME)} if time else {}
    for field in fields:
        is_plain = flat_name((field.name,)) == field.name and len(field.name) <= MAX_NAME_CHARS
        if is_plain and field.name not in RESERVED and (kind := _type(field.data_type)):
            path = None if config.static else UNCLAIMED
            columns.setdefault(field.name, Column(field.name, kind, path))
    created = parse_written(settings.created_at) or now
    return new_head(name, created, config, tuple(columns.values())[:column_limit])


def retention_of(settings: StreamFile) -> Retention | None:
    """Parseable allows a stream one task."""
    for task in settings.retention or ():
        return Retention(task.description, min(_days(task.duration, "retention"), MAX_DAYS))
    return None


def _days(text: str, setting: str) -> int:
    if not re.fullmatch(r"[1-9]\d{0,9}d?", text, re.ASCII):
        raise CommandError(f"its {setting} is {excerpt(text)}, which is not a number of days")
    return int(text.removesuffix("d"))


def _type(data_type: Any) -> Type | None:
    match data_type:
        case str():
            return _SCALARS.get(data_type)
        case {"Timestamp": _}:
            return Type.TIME
        case {"List": {"data_type": item}} if kind := _type(item):
            return LIST_OF.get(kind)
    return None
