"""Saved queries, views and dashboards."""

from querier.api.saved.dashboards import Dashboard, Tile
from querier.api.saved.filters import Filter
from querier.api.saved.views import View, ViewBody
from querier.openapi.operation import API, JSON, Operation, Parameter


class SavedFilter(Filter, kw_only=True):
    filter_id: str
    user_id: str
    version: str


class SavedDashboard(Dashboard, kw_only=True, rename="camel"):
    dashboard_id: str
    author: str
    created: str


FILTERS, VIEWS, DASHBOARDS = (f"{API}/{kind}" for kind in ("filters", "views", "dashboards"))
USE = "use_saved"
FILTER, DASHBOARD = {JSON: SavedFilter}, {JSON: SavedDashboard}

OPERATIONS = [
    Operation(
        f"GET {FILTERS}", USE, "Saved queries, the last changed first", {JSON: list[SavedFilter]}
    ),
    Operation(f"POST {FILTERS}", USE, "Save a query", FILTER, {JSON: Filter}),
    Operation(f"GET {FILTERS}/{{id}}", USE, "One saved query", FILTER),
    Operation(f"PUT {FILTERS}/{{id}}", USE, "Replace a saved query", FILTER, {JSON: Filter}),
    Operation(f"DELETE {FILTERS}/{{id}}", USE, "Delete a saved query"),
    Operation(f"GET {VIEWS}", USE, "Views, by name", {JSON: list[View]}),
    Operation(f"GET {VIEWS}/{{name}}", USE, "One view", {JSON: View}),
    Operation(
        f"PUT {VIEWS}/{{name}}", USE, "Create or replace a view", {JSON: View}, {JSON: ViewBody}
    ),
    Operation(f"DELETE {VIEWS}/{{name}}", USE, "Delete a view that no other reads"),
    Operation(
        f"GET {DASHBOARDS}",
        USE,
        "Dashboards without their tiles, the last changed first",
        {JSON: list[SavedDashboard]},
        parameters=(
            Parameter("query", "tags", "Only those with any of these, given with commas"),
            Parameter("query", "limit", "At most so many", int),
        ),
    ),
    Operation(f"POST {DASHBOARDS}", USE, "Save a dashboard", DASHBOARD, {JSON: Dashboard}),
    Operation(f"GET {DASHBOARDS}/list_tags", USE, "The dashboards' tags", {JSON: list[str]}),
    Operation(f"GET {DASHBOARDS}/{{id}}", USE, "One dashboard", DASHBOARD),
    Operation(
        f"PUT {DASHBOARDS}/{{id}}",
        USE,
        "Replace a dashboard by the body, or change single keys by the parameters",
        DASHBOARD,
        {JSON: Dashboard},
        parameters=(
            Parameter("query", "renameTo", "The new title"),
            Parameter("query", "tags", "The new tags, with commas"),
            Parameter("query", "isFavorite", "The new value", bool),
        ),
        is_body_optional=True,
    ),
    Operation(f"DELETE {DASHBOARDS}/{{id}}", USE, "Delete a dashboard"),
    Operation(f"PUT {DASHBOARDS}/{{id}}/add_tile", USE, "Add a tile", DASHBOARD, {JSON: Tile}),
]
