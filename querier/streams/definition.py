"""Read a stream's settings and static schema from the headers and body that create it."""

import re
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from common.catalog.schema import RESERVED, Column, Schema, StreamConfig, Type
from common.errors import Kind, ServiceError, excerpt
from common.events.columns import MAX_NAME_CHARS, flat_name

MAX_CUSTOM_PARTITIONS = 3
TELEMETRY_TYPES = ("logs", "metrics", "traces", "events")

STATIC_TYPES = {
    "string": Type.TEXT,
    "int": Type.INT,
    "double": Type.FLOAT,
    "float": Type.FLOAT,
    "boolean": Type.BOOL,
    "datetime": Type.TIME,
    "date": Type.DATE,
    "string_list": Type.TEXT_LIST,
    "int_list": Type.INT_LIST,
    "double_list": Type.FLOAT_LIST,
    "float_list": Type.FLOAT_LIST,
    "boolean_list": Type.BOOL_LIST,
}


class StaticField(msgspec.Struct):
    name: str
    data_type: str


class StaticSchema(msgspec.Struct):
    fields: list[StaticField]


def is_set(headers: Mapping[str, str], name: str) -> bool:
    value = headers.get(name, "false").lower()
    if value not in ("true", "false", ""):
        raise _invalid(f"{name} must be true or false")
    return value == "true"


def define(
    headers: Mapping[str, str], static: StaticSchema | None, column_limit: int
) -> tuple[StreamConfig, Schema]:
    """A new stream's settings, and the columns that it declares."""
    time_partition = headers.get("X-P-Time-Partition") or None
    telemetry_type = headers.get("X-P-Telemetry-Type", "logs").lower()
    if telemetry_type not in TELEMETRY_TYPES:
        raise _invalid(f"X-P-Telemetry-Type must be one of {', '.join(TELEMETRY_TYPES)}")
    columns = _static_columns(static, column_limit) if static else {}
    if time_partition:
        _check_column_name(time_partition)
        if static and columns.get(time_partition) not in (Type.TIME, Type.TEXT):
            raise _invalid(f"the static schema needs {excerpt(time_partition)} as a datetime")
        columns[time_partition] = Type.TIME
    declared = tuple(Column(name, kind) for name, kind in columns.items())
    config = StreamConfig(static is not None, time_partition, telemetry_type=telemetry_type)
    return adjust(config, declared, headers), declared


def adjust(config: StreamConfig, schema: Schema, headers: Mapping[str, str]) -> StreamConfig:
    """Apply the settings that may also change later."""
    if (headers.get("X-P-Time-Partition") or config.time_partition) != config.time_partition:
        raise _invalid("a stream's time partition cannot change")
    if limit := headers.get("X-P-Time-Partition-Limit"):
        if not config.time_partition:
            raise _invalid("X-P-Time-Partition-Limit needs a stream with X-P-Time-Partition")
        if not re.fullmatch(r"[1-9]\d{0,4}d", limit, re.ASCII):
            raise _invalid(f"X-P-Time-Partition-Limit {excerpt(limit)} is not in days, like 90d")
        config = replace(config, max_age_days=int(limit[:-1]))
    if (listed := headers.get("X-P-Custom-Partition")) is not None:
        names = tuple(name.strip() for name in listed.split(",")) if listed else ()
        if len(names) > MAX_CUSTOM_PARTITIONS or len(set(names)) < len(names):
            raise _invalid(f"X-P-Custom-Partition takes {MAX_CUSTOM_PARTITIONS} distinct columns")
        for name in names:
            _check_column_name(name)
            if name == config.time_partition:
                raise _invalid(f"{name!r} cannot be both the time partition and a custom one")
            if config.static and name not in (column.name for column in schema):
                raise _invalid(f"the partition column {name!r} is not in the static schema")
        config = replace(config, custom_partitions=names)
    return config


def _static_columns(static: StaticSchema, limit: int) -> dict[str, Type]:
    if not 0 < len(static.fields) <= limit:
        raise _invalid(f"a static schema needs 1 to {limit} fields")
    columns = {}
    for field in static.fields:
        _check_column_name(field.name)
        if field.name in columns:
            raise _invalid(f"the static schema has {field.name!r} twice")
        if field.data_type.lower() not in STATIC_TYPES:
            raise _invalid(
                f"{field.name!r} has the unknown data_type {excerpt(field.data_type)}; "
                f"use one of {', '.join(STATIC_TYPES)}"
            )
        columns[field.name] = STATIC_TYPES[field.data_type.lower()]
    return columns


def _check_column_name(name: str) -> None:
    if name in RESERVED:
        raise _invalid(f"the column {name!r} is reserved for the server")
    if flat_name((name,)) != name or not name.isprintable() or len(name) > MAX_NAME_CHARS:
        raise _invalid(
            f"{excerpt(name)} cannot name a column; use 1 to {MAX_NAME_CHARS} printable characters"
        )


def _invalid(message: str) -> ServiceError:
    return ServiceError(Kind.INVALID, message)
