"""Creating, describing and deleting streams."""

from datetime import date
from typing import Any, Literal

from msgspec import Struct

from querier.openapi.operation import API, JSON, STREAM, TEXT, Operation, Parameter
from querier.retention.rules import RetentionTask
from querier.streams.definition import StaticSchema


class Stream(Struct):
    name: str


class Dataset(Struct, rename="camel"):
    title: str
    dataset_type: str
    dataset_format: str
    ingestion: bool


class Home(Struct, rename="camel"):
    datasets: list[Dataset]
    triggered_alerts_count: int


class ArrowField(Struct):
    name: str
    data_type: str | dict[str, Any]
    nullable: bool
    metadata: dict[str, str]


class ArrowSchema(Struct):
    fields: list[ArrowField]


class StreamInfo(Struct, rename="camel"):
    created_at: str
    stream_type: str
    telemetry_type: str
    first_event_at: str | None = None
    latest_event_at: str | None = None
    time_partition: str | None = None
    time_partition_limit: str | None = None
    custom_partition: str | None = None
    static_schema_flag: Literal["true"] | None = None


class Sizes(Struct):
    """Like "420 Bytes", or integers for pb."""

    format: str
    size: str | int
    lifetime_size: str | int
    deleted_size: str | int


class Ingestion(Sizes):
    count: int
    lifetime_count: int
    deleted_count: int


class StreamStats(Struct):
    stream: str
    time: str
    ingestion: Ingestion
    storage: Sizes


_CREATION = (
    Parameter("header", "X-P-Time-Partition", "The column that places a row in time"),
    Parameter("header", "X-P-Time-Partition-Limit", "Refuse events older than this, like 90d"),
    Parameter("header", "X-P-Custom-Partition", "Up to three columns, with commas between them"),
    Parameter("header", "X-P-Static-Schema-Flag", "The body fixes the columns", bool),
    Parameter("header", "X-P-Telemetry-Type", "logs, metrics, traces or events"),
    Parameter("header", "X-P-Update-Stream", "Change a stream that exists", bool),
)
_RETENTION = {JSON: list[RetentionTask]}
_DAY = Parameter("query", "date", "The reply is then that day's {events, ingestion, storage}", date)

OPERATIONS = [
    Operation(f"GET {API}/logstream", "list_streams", "List streams", {JSON: list[Stream]}),
    Operation("GET /api/prism/v1/home", "list_streams", "List streams for pb", {JSON: Home}),
    Operation(
        f"PUT {STREAM}",
        "create_stream",
        "Create a stream",
        TEXT,
        {JSON: StaticSchema},
        _CREATION,
        is_body_optional=True,
    ),
    Operation(f"GET {STREAM}/schema", "describe_stream", "Its columns", {JSON: ArrowSchema}),
    Operation(f"GET {STREAM}/info", "describe_stream", "Its settings", {JSON: StreamInfo}),
    Operation(
        f"GET {STREAM}/stats",
        "describe_stream",
        "Its events and bytes",
        {JSON: StreamStats},
        parameters=(_DAY,),
    ),
    Operation(f"GET {STREAM}/retention", "describe_stream", "Its retention", _RETENTION),
    Operation(f"PUT {STREAM}/retention", "set_retention", "Set its retention", TEXT, _RETENTION),
    Operation(f"POST {STREAM}/flush", "flush_stream", "Commit its rows on every ingestor", TEXT),
    Operation(f"POST {STREAM}/compact", "compact_stream", "Flush it, and merge its files", TEXT),
    Operation(
        f"POST {API}/logstream/schema/detect",
        "detect_schema",
        "The columns that some events would give",
        {JSON: ArrowSchema},
        {JSON: dict[str, Any] | list[dict[str, Any]]},
    ),
]
