"""A stream's schema, info and stats, in the shapes that Parseable's clients read."""

from common.catalog.files import total
from common.catalog.names import INTERNAL
from common.catalog.schema import Schema, Type
from common.clock import date_of, rfc3339
from querier.catalog.snapshot import Snapshot

_ARROW_JSON: dict[Type, object] = {
    Type.TEXT: "Utf8",
    Type.INT: "Int64",
    Type.FLOAT: "Float64",
    Type.BOOL: "Boolean",
    Type.DATE: "Date32",
    Type.TIME_MS: {"Timestamp": ["Millisecond", None]},
    Type.TIME: {"Timestamp": ["Nanosecond", None]},
}


def schema_shape(schema: Schema) -> dict[str, object]:
    fields = [
        _field(c.name, c.type, {"sibling_of": c.sibling_of} if c.sibling_of else {})
        for c in sorted(schema, key=lambda column: column.name)
    ]
    return {"fields": fields, "metadata": {}}


def _field(name: str, kind: Type, metadata: dict[str, str]) -> dict[str, object]:
    return {
        "name": name,
        "data_type": {"List": _field("item", kind.item, {})} if kind.item else _ARROW_JSON[kind],
        "nullable": True,
        "dict_id": 0,
        "dict_is_ordered": False,
        "metadata": metadata,
    }


def info_shape(snapshot: Snapshot) -> dict[str, object]:
    """Older and newer clients spell the keys differently. None collides, so both are sent."""
    head, config, parts = snapshot.head, snapshot.head.config, snapshot.parts()
    info: dict[tuple[str, ...], object] = {
        ("createdAt", "created-at"): rfc3339(head.created),
        ("firstEventAt", "first-event-at"): rfc3339(min(p[0] for p in parts)) if parts else None,
        ("latestEventAt",): rfc3339(max(p[1] for p in parts)) if parts else None,
        ("timePartition", "time_partition"): config.time_partition,
        ("timePartitionLimit", "time_partition_limit"): str(config.max_age_days or "") or None,
        ("customPartition", "custom_partition"): ",".join(config.custom_partitions) or None,
        ("staticSchemaFlag", "static_schema_flag"): "true" if config.static else None,
        ("streamType",): "Internal" if head.name in INTERNAL else "UserDefined",
        ("logSource",): [{"log_source_format": "json", "fields": []}],
        ("telemetryType",): config.telemetry_type,
        ("hotTierEnabled", "cache_enabled"): False,
    }
    return {key: value for keys, value in info.items() for key in keys if value is not None}


def stats_shape(snapshot: Snapshot, now: int, bare_sizes: bool) -> dict[str, object]:
    held, deleted = snapshot.totals, snapshot.head.removed.totals
    return {
        "stream": snapshot.head.name,
        "time": rfc3339(now),
        "ingestion": {
            "format": "json",
            "count": held.events,
            "lifetime_count": held.events + deleted.events,
            "deleted_count": deleted.events,
            **_sizes(held.ingested_bytes, deleted.ingested_bytes, bare_sizes),
        },
        "storage": {
            "format": "parquet",
            **_sizes(held.stored_bytes, deleted.stored_bytes, bare_sizes),
        },
    }


def _sizes(held: int, deleted: int, is_bare: bool) -> dict[str, int | str]:
    sizes = {"size": held, "lifetime_size": held + deleted, "deleted_size": deleted}
    return {key: count if is_bare else f"{count} Bytes" for key, count in sizes.items()}


def day_stats_shape(snapshot: Snapshot, date: str) -> dict[str, int]:
    day = total(totals for first, _, totals in snapshot.parts() if date_of(first) == date)
    return {"events": day.events, "ingestion": day.ingested_bytes, "storage": day.stored_bytes}
