"""Refused records."""

from common.cluster.peer import PATH
from querier.api.streams.rejected import PageSize, ReplayReply, ReplayRequest
from querier.openapi.operation import JSON, STREAM, Operation, Parameter
from querier.streams.rejected import RejectedPage

OPERATIONS = [
    Operation(
        f"GET {STREAM}/rejected",
        "query",
        "A stream's refused records, the newest first",
        {JSON: RejectedPage},
        parameters=(
            Parameter("query", "limit", "100 by default", PageSize),
            Parameter("query", "cursor", "From the page before"),
            Parameter("query", "deleted", "Also those of deleted streams of this name", bool),
        ),
    ),
    Operation(
        f"POST {STREAM}/rejected/replay",
        "replay_rejected",
        "Try to store refused records again",
        {JSON: ReplayReply},
        {JSON: ReplayRequest},
        is_body_optional=True,
    ),
    Operation(
        f"POST {PATH}/{{stream}}/replay",
        "call_as_node",
        "Store these refused records",
        {JSON: dict[str, str]},
        {"application/msgpack": None},
    ),
]
