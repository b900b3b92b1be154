"""Publishing a stream, and the catalog that Iceberg's readers call."""

from common.catalog.head import Publication
from querier.api.streams.iceberg import CATALOG
from querier.iceberg.publishing import TableStatus
from querier.openapi.operation import JSON, STREAM, TEXT, Operation

_SPACE = f"GET {CATALOG}/namespaces/{{namespace}}"
_REPLY = {JSON: dict}  # Iceberg's own OpenAPI document has their shapes.

OPERATIONS = [
    Operation(
        f"GET {STREAM}/iceberg",
        "describe_stream",
        "The state of a stream's Iceberg table",
        {JSON: TableStatus},
    ),
    Operation(
        f"PUT {STREAM}/iceberg",
        "publish_stream",
        "Publish a stream as an Iceberg table",
        {JSON: TableStatus},
        {JSON: Publication},
        is_body_optional=True,
    ),
    Operation(f"DELETE {STREAM}/iceberg", "publish_stream", "Stop publishing a stream", TEXT),
    Operation(f"GET {CATALOG}/config", "list_streams", "What the catalog can do", _REPLY),
    Operation(f"GET {CATALOG}/namespaces", "list_streams", "List the one namespace", _REPLY),
    Operation(_SPACE, "list_streams", "Describe the namespace", _REPLY),
    Operation(f"{_SPACE}/tables", "list_streams", "List the published streams", _REPLY),
    Operation(f"{_SPACE}/tables/{{table}}", "query", "Load a stream's table as it is now", _REPLY),
]
