"""The history of queries, and advice from it."""

from common.cluster.peer import PATH
from querier.openapi.operation import API, JSON, LINES, Operation, Parameter
from querier.workload.advice import ShapeReport
from querier.workload.catalog import Contents
from querier.workload.records import Operator, Outline, PastQuery

WORKLOAD = f"{API}/workload"

RANGE = (
    Parameter("query", "startTime", "An RFC 3339 time, or a duration; 1d by default"),
    Parameter("query", "endTime", "An RFC 3339 time; now by default"),
)
LITERALS = Parameter("query", "literals", "Leave values unmasked, where they were kept", bool)

OPERATIONS = [
    Operation(
        f"GET {WORKLOAD}/history",
        "manage_queries",
        "The queries that ended in a range, one to a line",
        {LINES: PastQuery[Outline | None, list[Operator]]},
        parameters=(*RANGE, LITERALS),
    ),
    Operation(f"DELETE {WORKLOAD}/history", "manage_queries", "Clear the history"),
    Operation(
        f"GET {WORKLOAD}/catalog",
        "manage_queries",
        "All streams and views",
        {JSON: Contents},
        parameters=(LITERALS,),
    ),
    Operation(
        f"GET {WORKLOAD}/advice",
        "manage_queries",
        "The costliest shapes of query, with what would help each",
        {JSON: list[ShapeReport]},
        parameters=(*RANGE, Parameter("query", "limit", "How many; 10 by default", int)),
    ),
    Operation(f"POST {PATH}/history", "call_as_node", "Save this node's latest queries"),
]
