"""Deleting rows and streams, and the trash."""

from querier.api.streams.removal import (
    TRASH,
    DeletedRows,
    Purged,
    Restoration,
    Restored,
    RowDeletion,
)
from querier.openapi.operation import JSON, STREAM, TEXT, Operation, Parameter
from querier.retention.trash import DeletedStream

OPERATIONS = [
    Operation(
        f"POST {STREAM}/delete",
        "delete_rows",
        "Delete the rows that match a filter, or count them",
        {JSON: DeletedRows},
        {JSON: RowDeletion},
    ),
    Operation(
        f"DELETE {STREAM}",
        "delete_stream",
        "Move a stream to the trash",
        TEXT,
        parameters=(Parameter("query", "purge", "Delete it and its files for good", bool),),
    ),
    Operation(f"GET {TRASH}", "delete_stream", "List deleted streams", {JSON: list[DeletedStream]}),
    Operation(
        f"POST {TRASH}/{{stream}}/restore",
        "delete_stream",
        "Restore a deleted stream",
        {JSON: Restored},
        {JSON: Restoration},
        is_body_optional=True,
    ),
    Operation(
        f"DELETE {TRASH}/{{stream}}",
        "delete_stream",
        "Purge the deleted streams of this name",
        {JSON: Purged},
        parameters=(Parameter("query", "id", "Only this one"),),
    ),
]
