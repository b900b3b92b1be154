"""Plan a statement against empty tables, to learn what it needs before any file is opened.

The planner has only the streams that the server granted, so nothing else can show up in a plan or
an error. Dashboards repeat their statements, so plans are remembered. They hold no data.

A view is planned by itself, so no name in the query around it can change its meaning. DataFusion
then puts that plan in its place, and optimises the whole.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache
from datafusion import DataFrame, LogicalPlan, SessionConfig, SessionContext, SQLOptions
from datafusion.catalog import SchemaProvider

from common.errors import ServiceError
from querier.engine.errors import explain, is_syntax_error
from querier.engine.frames import Layout, declare
from querier.engine.functions import all_functions
from querier.engine.planning import scans
from querier.engine.planning.aggregation import Aggregation
from querier.engine.planning.extremes import Doubt, doubt_about
from querier.engine.sql import clock
from querier.engine.sql.chains import check_length
from querier.engine.sql.names import columns_of_stream, columns_of_view
from querier.engine.sql.search import Terms
from querier.engine.sql.statement import Statement
from querier.query.messages import Found, Grouping, Needs, Plan, Stream, TopRows
from querier.query.quoting import quoted

REMEMBERED_CHARS = 2**20  # Of SQL, and of names of columns.

CONFIG = {
    # As joins, scalar subqueries are in the plan's tree, where their scans can be found. Such a
    # plan is only for reading: it would not notice a subquery that gives two rows.
    "datafusion.optimizer.enable_physical_uncorrelated_scalar_subquery": "false",
    "datafusion.execution.listing_table_factory_infer_partitions": "false",
}

_QUERY = ""
_Statements = dict[str, Statement]  # Those of the views in order, and then the query's.


class Prepared(NamedTuple):
    sql: str
    views: dict[str, str]
    streams: dict[str, Stream]
    layouts: dict[str, Layout]
    needs: dict[str, Needs]
    aggregation: Aggregation | None
    terms: Terms
    fields: tuple[str, ...] = ()
    reads_clock: bool = False
    doubt: Doubt = Doubt.NONE
    holds_rows: bool = False
    logical: LogicalPlan | None = None  # Only as it comes from `Planner.plan`.


def read_only(context: SessionContext, sql: str) -> DataFrame:
    options = SQLOptions().with_allow_ddl(False).with_allow_dml(False).with_allow_statements(False)
    return context.sql_with_options(sql, options)


class _NoTables(SchemaProvider):
    """Lets DataFusion itself say which tables a statement names."""

    def __init__(self) -> None:
        self.asked: list[str] = []

    def table_names(self) -> set[str]:
        return set()

    def table(self, name: str) -> None:
        self.asked.append(name)

    def table_exist(self, name: str) -> bool:
        return False


class Planner:
    def __init__(self, scratch: Path) -> None:
        self._nowhere = (scratch / "none.parquet").as_uri()
        self._context = SessionContext(SessionConfig(CONFIG))
        # It would put a step of its own between a scan and its aggregate.
        self._context.remove_optimizer_rule("common_sub_expression_eliminate")
        for function in all_functions():
            self._context.register_udf(function)
        self._no_tables = _NoTables()
        self._parser = SessionContext()
        self._parser.catalog().register_schema("public", self._no_tables)
        self._plans: LRUCache[Plan, Prepared] = LRUCache(REMEMBERED_CHARS, _weight)

    def find_tables(self, text: str, now: int) -> Found:
        check_length(text)
        sql = clock.stopped(text, now)
        self._no_tables.asked, is_unclear = [], False
        try:
            read_only(self._parser, text)
        except Exception as error:  # It fails for want of tables. Other faults show in `plan`,
            if is_syntax_error(error):  # but by then edits have moved this one's line and column.
                raise
            is_unclear = not self._no_tables.asked
        return Found(sql, sorted(set(self._no_tables.asked)), clock.is_read_by(text), is_unclear)

    def recall(self, plan: Plan) -> Prepared:
        return self._plans.get(plan) or self.plan(plan)

    def plan(self, plan: Plan) -> Prepared:
        streams, statements = plan.unpacked()[1], _statements(plan)
        everything = {
            name: {c.name: c.type for c in sorted(stream.schema, key=lambda column: column.name)}
            for name, stream in streams.items()
        }
        named = {
            name: {
                column: kind
                for column, kind in layout.items()
                if column == time or any(each.may_mean(column) for each in statements.values())
            }
            for (name, layout), (_, time) in zip(everything.items(), streams.values(), strict=True)
        }
        try:
            prepared = self._prepare(statements, streams, named)
        except Exception:  # The error should name all the columns that there are.
            if named == everything:
                raise
            prepared = self._prepare(_statements(plan), streams, everything)
        self._plans[plan] = prepared._replace(logical=None)
        return prepared

    def _prepare(
        self, statements: _Statements, streams: dict[str, Stream], layouts: dict[str, Layout]
    ) -> Prepared:
        columns = {name: columns_of_stream(stream.schema) for name, stream in streams.items()}
        views: dict[str, str] = {}
        terms: Terms = {}
        with self._empty_tables(layouts, views):
            for name, statement in statements.items():
                with _blaming(name):
                    sql, own_terms = statement.adapted_to(columns)
                    frame = read_only(self._context, sql)
                terms |= own_terms
                if name != _QUERY:
                    views[name], columns[name] = sql, columns_of_view(frame.schema())
                    self._context.register_view(quoted(name), frame)
            plan = frame.optimized_logical_plan()
            reads_clock = any(each.reads_clock for each in statements.values())
            needs = scans.needs(plan, streams, terms, trust_filters=not reads_clock)
            aggregation = None
            if needs is None:  # The scan that is out of sight could need anything.
                needs = {name: Needs(frozenset(layout)) for name, layout in layouts.items()}
            elif len(needs) == 1 and all(each.is_repeatable for each in statements.values()):
                ((name, found),) = needs.items()
                time = streams[name].time_column
                shape, aggregation = self._shape(frame, plan, name, layouts[name], time)
                needs = {name: found._replace(shape=shape)}
        return Prepared(
            *(sql, views, streams, layouts, needs, aggregation, terms),
            fields=tuple(frame.schema().names),
            reads_clock=reads_clock,
            doubt=doubt_about(plan, self._context),
            holds_rows=scans.holds_rows(plan),
            logical=plan,
        )

    def _shape(
        self, frame: DataFrame, plan: LogicalPlan, name: str, layout: Layout, time: str
    ) -> tuple[TopRows | Grouping | None, Aggregation | None]:
        """A rewrite is used only if DataFusion accepts it, and gives it the same columns."""
        with suppress(Exception):
            steps = scans.pipeline(plan)
            if top_rows := scans.top_rows(steps, time):
                return top_rows, None
            nothing = self._context.table(quoted(name))
            aggregation = Aggregation(steps, name, nothing, layout, time)
            result = aggregation.finish([aggregation.of_rows(nothing)] * 2).schema()
            wanted = frame.schema()
            if (result.names, result.types) == (wanted.names, wanted.types):
                return aggregation.grouping, aggregation
        return None, None

    @contextmanager
    def _empty_tables(self, layouts: dict[str, Layout], views: dict[str, str]) -> Iterator[None]:
        """Whichever views there are by the end go too."""
        try:
            for name, layout in layouts.items():
                declare(self._context, name, layout, [self._nowhere])
            yield
        finally:
            for name in [*layouts, *views]:
                self._context.deregister_table(quoted(name))


def _statements(plan: Plan) -> _Statements:
    sql, _, views = plan.unpacked()
    below = {name: Statement(text, is_view=True) for name, text in views.items()}
    return below | {_QUERY: Statement(sql)}


@contextmanager
def _blaming(view: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if view == _QUERY:
            raise
        failure = explain(error, [], is_running=False)
        raise ServiceError(failure.kind, f"in view {view!r}: {failure.message}") from error


def _weight(prepared: Prepared) -> int:
    columns = sum(len(stream.schema) for stream in prepared.streams.values())
    chars = len(prepared.sql) + sum(map(len, prepared.views.values()))
    return min(1024 + chars + 32 * columns, REMEMBERED_CHARS)
