"""Work out which column each name in a statement stands for, and whether it is text or a number.

This is best effort. A name that it cannot place is left to DataFusion, as it was written.
"""

from collections.abc import Iterator, Mapping
from itertools import chain, product, repeat
from typing import NamedTuple

import pyarrow as pa
from sqlglot import exp
from sqlglot.optimizer.scope import Scope

from common.catalog.schema import Schema, Type

NUMBERS = (Type.INT, Type.FLOAT)

_SAME_TYPE = (
    *(exp.Paren, exp.Neg, exp.Alias, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least),
    *(exp.Min, exp.Max, exp.Sum, exp.Median, exp.Abs, exp.Floor, exp.Ceil, exp.Round),
)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod)
_TEXT_FUNCTIONS = (exp.Lower, exp.Upper, exp.Trim, exp.Substring, exp.SplitPart, exp.RegexpReplace)


class Found(NamedTuple):
    name: str
    type: Type | None


Columns = Mapping[str, list[Found]]  # Of each table, in order.


def columns_of_stream(schema: Schema) -> list[Found]:
    return [Found(column.name, column.type) for column in sorted(schema, key=lambda c: c.name)]


def columns_of_view(schema: pa.Schema) -> list[Found]:
    return [Found(field.name, _nearest_type(field.type)) for field in schema]


def _nearest_type(kind: pa.DataType) -> Type | None:
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return Type.TEXT
    if pa.types.is_list(kind):
        return Type.TEXT_LIST if _nearest_type(kind.value_type) is Type.TEXT else Type.FLOAT_LIST
    if pa.types.is_integer(kind):
        return Type.INT
    return Type.FLOAT if pa.types.is_floating(kind) or pa.types.is_decimal(kind) else None


class Names:
    """Expects a tree whose unquoted identifiers have been folded to lower case."""

    def __init__(self, sql: str, scopes: list[Scope], tables: Columns) -> None:
        self._sql = sql
        self._tables = tables
        self._scopes = {id(scope.expression): scope for scope in scopes}
        self._outputs: dict[int, list[Found]] = {}

    def find(self, identifier: exp.Identifier, table: str = "") -> Found | None:
        """The nearest column of that very name. Failing that, of that name in any one spelling."""
        candidates = list(self._candidates(identifier, table))
        spellings = [identifier.name]
        if not identifier.quoted and "start" in identifier.meta:
            spellings.append(self._sql[identifier.meta["start"] : identifier.meta["end"] + 1])
        for columns, spelling in product(candidates, spellings):
            if found := [column for column in columns if column.name == spelling]:
                return found[0]
        for columns in [] if identifier.quoted else candidates:
            found = [column for column in columns if column.name.lower() == identifier.name]
            if len({column.name for column in found}) == 1:
                return found[0]
        return None

    def visible_at(self, node: exp.Expr) -> Iterator[tuple[str, Found]]:
        """Each column that the query around this node reads from, with the name of its table."""
        if scope := self._scopes.get(id(node.find_ancestor(exp.Select))):
            for table, _ in scope.references:
                yield from ((table, column) for column in self._inputs(scope, table))

    def type_of(self, node: exp.Expr) -> Type | None:
        if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            found = self.find(node.this, node.table)
            return found.type if found else None
        if isinstance(node, _SAME_TYPE):
            return self.type_of(node.this)
        if isinstance(node, _ARITHMETIC):
            types = {self.type_of(node.left), self.type_of(node.right)}
            is_numeric = types <= set(NUMBERS)
            return (Type.FLOAT if Type.FLOAT in types else Type.INT) if is_numeric else None
        if isinstance(node, exp.Subquery) and (scope := self._scopes.get(id(node.unnest()))):
            return next((column.type for column in self._columns_of(scope)), None)
        return _own_type(node)

    def _candidates(self, identifier: exp.Identifier, table: str) -> Iterator[list[Found]]:
        """Each set of columns that the name may mean, the nearest first."""
        node: exp.Expr = identifier
        while node.parent:
            clause, node = node.arg_key, node.parent
            if scope := self._scopes.get(id(node)):
                sees_aliases = not table and not identifier.find_ancestor(exp.AggFunc)
                if sees_aliases and clause == "order":
                    yield self._columns_of(scope)
                yield self._inputs(scope, table)
                is_group = identifier.parent and isinstance(identifier.parent.parent, exp.Group)
                if sees_aliases and (is_group or clause in ("having", "qualify")):
                    yield self._columns_of(scope)

    def _inputs(self, scope: Scope, table: str) -> list[Found]:
        columns = []
        for alias, node in scope.references:
            if table in ("", alias):
                source = scope.sources.get(alias)
                if isinstance(source, Scope):
                    own = self._columns_of(source)
                else:
                    own = self._tables.get(node.name, [])
                columns += _renamed(own, node.alias_column_names)
        return columns

    def _columns_of(self, scope: Scope) -> list[Found]:
        query = scope.expression
        if id(query) not in self._outputs:
            self._outputs[id(query)] = []  # A recursive query may meet itself.
            while isinstance(query, exp.SetOperation | exp.Subquery):
                query = query.this
            first = self._scopes.get(id(query))
            items = query.selects if isinstance(query, exp.Select) else []
            columns = [column for item in items if first for column in self._selected(item, first)]
            self._outputs[id(scope.expression)] = _renamed(columns, scope.outer_columns)
        return self._outputs[id(scope.expression)]

    def _selected(self, item: exp.Expr, scope: Scope) -> list[Found]:
        if isinstance(item, exp.Star):
            return self._inputs(scope, "")
        if isinstance(item, exp.Column) and isinstance(item.this, exp.Star):
            return self._inputs(scope, item.table)
        if isinstance(item, exp.Column) and (found := self.find(item.this, item.table)):
            return [found]
        return [Found(item.alias, self.type_of(item))]


def _renamed(columns: list[Found], names: list[str]) -> list[Found]:
    types = chain((column.type for column in columns), repeat(None))
    return [*map(Found, names, types), *columns[len(names) :]]


def _own_type(node: exp.Expr) -> Type | None:
    if isinstance(node, exp.Cast):
        for members, kind in [
            (exp.DataType.TEXT_TYPES, Type.TEXT),
            (exp.DataType.INTEGER_TYPES, Type.INT),
            (exp.DataType.REAL_TYPES, Type.FLOAT),
        ]:
            if node.to.this in members:
                return kind
    is_json_get = isinstance(node, exp.Anonymous) and node.name.lower() == "json_get"
    if is_json_get or isinstance(node, _TEXT_FUNCTIONS):
        return Type.TEXT
    if isinstance(node, exp.Count | exp.Length):
        return Type.INT
    return Type.FLOAT if node.is_number or isinstance(node, exp.Avg) else None
