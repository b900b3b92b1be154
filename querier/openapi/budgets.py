"""Streams' budgets, and queries under way."""

from common.catalog.budget import StreamBudget
from common.cluster.peer import PATH
from querier.openapi.operation import API, JSON, STREAM, Operation, Parameter
from querier.query.running import RunningQuery

BUDGET, QUERIES = {JSON: StreamBudget}, {JSON: list[RunningQuery]}

OPERATIONS = [
    Operation(f"GET {STREAM}/budget", "describe_stream", "A stream's budget", BUDGET),
    Operation(f"PUT {STREAM}/budget", "set_budget", "Replace a stream's budget", BUDGET, BUDGET),
    Operation(f"GET {API}/queries", "query", "Queries under way, the oldest first", QUERIES),
    Operation(f"DELETE {API}/queries/{{id}}", "query", "Kill a query"),
    Operation(f"GET {PATH}/queries", "call_as_node", "This node's queries under way", QUERIES),
    Operation(
        f"DELETE {PATH}/queries/{{id}}",
        "call_as_node",
        "Kill a query on this node",
        parameters=(Parameter("query", "by", "Who asked for it"),),
    ),
]
