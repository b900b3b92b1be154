"""Turn a search into a filter for one stream."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Literal

from msgspec import Struct

from common.catalog.schema import RESERVED, Column, Type
from common.clock import EARLIEST, LATEST
from common.errors import Kind, ServiceError, excerpt
from common.events.times import parse_written
from querier.engine.sql.terms import as_term, whole_words
from querier.explore.paging import usual_order
from querier.explore.scope import Scope
from querier.explore.searchbox.syntax import Joined, Node, Not, Term, parse
from querier.query.quoting import literal, quoted

# A search is translated on the event loop, and these cost time for each column of the stream.
MAX_HINTS = 3
MAX_SQL_CHARS = 2**20  # No longer query could be sent.

_NUMBER = re.compile(r"[-+]?(\d++\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.ASCII | re.IGNORECASE)
_LIKE_A_NAME = re.compile(r"[^\W\d][\w.]*")


class SearchRequest(Struct, forbid_unknown_fields=True):
    search: str
    order: Literal["newest", "oldest"] = "newest"


class Translation(Struct):
    filter: str
    sql: str
    highlights: list[str]  # Text that the search looks for, in any letter case.
    notes: list[str]  # Where the search may not mean what its author thinks.


def translate(scope: Scope, request: SearchRequest) -> Translation:
    translator = _Translator(scope)
    tree = parse(request.search, translator.is_column)
    condition = translator.condition(tree, is_wanted=True) if tree else ""
    where = f" WHERE {condition}" if condition else ""
    direction = " DESC" if request.order == "newest" else ""
    keys = dict.fromkeys([scope.time.name, *usual_order(scope)])
    order = ", ".join(quoted(name) + direction for name in keys)
    sql = f"SELECT * FROM {quoted(scope.head.name)}{where} ORDER BY {order}"
    highlights = list(dict.fromkeys(filter(None, translator.highlights)))
    return Translation(condition, sql, highlights, list(translator.notes.values()))


@dataclass(slots=True)
class _Translator:
    scope: Scope
    highlights: list[str] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)  # By the name that each is about.
    sql_chars: int = 0

    def is_column(self, name: str) -> bool:
        names = [column.name for column in self.scope.head.schema]
        if name.lower() in map(str.lower, names):
            return True
        if _LIKE_A_NAME.fullmatch(name) and name not in self.notes:
            close = get_close_matches(name, names, 1) if len(self.notes) < MAX_HINTS else []
            hint = "".join(f"; did you mean {n!r}?" for n in close)
            self.notes[name] = f"{excerpt(name)} is not a column, so it is searched as text{hint}"
        return False

    def condition(self, node: Node, is_wanted: bool) -> str:
        match node:
            case Not(inner):  # A row that lacks the column does not have the value either.
                return f"({self.condition(inner, not is_wanted)}) IS NOT TRUE"
            case Joined(word, parts):
                texts = [self.condition(part, is_wanted) for part in parts]
                return f" {word} ".join(
                    text if isinstance(part, Term) else f"({text})"
                    for part, text in zip(parts, texts, strict=True)
                )
        if is_wanted and node.operator in ":=":
            self.highlights.extend(_pieces(node))
        sql = self._anywhere(node) if node.field is None else self._in_field(node.field, node)
        self.sql_chars += len(sql)
        if self.sql_chars > MAX_SQL_CHARS:
            raise ServiceError(
                Kind.INVALID,
                "the search has too many terms with * for a stream this wide; "
                "give each a column, as in message:time*",
            )
        return sql

    def _anywhere(self, term: Term) -> str:
        pieces = _pieces(term)
        if not pieces[1:]:
            return f"search({literal(as_term(term.value))})"
        columns = [c for c in self.scope.head.schema if c.type in (Type.TEXT, Type.TEXT_LIST)]
        texts = ", ".join(_text(column) for column in columns if column.name not in RESERVED)
        pattern = literal(whole_words(*pieces))
        return f"concat_ws(' ', {texts or 'NULL'}) ~ {pattern}" if any(pieces) else "TRUE"

    def _in_field(self, name: str, term: Term) -> str:
        column, pieces, operator = self.scope.column(name), _pieces(term), term.operator
        name = quoted(column.name)
        if pieces[1:]:
            if not any(pieces):
                return f"{name} IS NOT NULL"
            return f"{_text(column)} ~ {literal(whole_words(*pieces))}"
        if operator == ":" and column.type in (Type.TEXT, Type.TEXT_LIST) and term.value:
            return f"search({name}, {literal(as_term(term.value))})"
        if operator == "!=":
            equal = self._in_field(column.name, Term(term.value, term.is_quoted, operator="="))
            return f"(({equal}) IS NOT TRUE)"
        operator = operator.replace(":", "=")
        value = _constant(column.type.item or column.type, term, operator)
        if value is None:
            return self._in_sibling(column, term)
        if not column.type.item:
            return f"{name} {operator} {value}"
        if operator != "=":
            raise ServiceError(Kind.INVALID, f"{excerpt(column.name)} is a list; use : or =")
        return f"array_has({name}, {value})"

    def _in_sibling(self, column: Column, term: Term) -> str:
        """A value that does not fit its column was stored beside it."""
        sibling = f"{column.name}_{Type.TEXT.value}"
        if any(c.name == sibling and c.type is Type.TEXT for c in self.scope.head.schema):
            return self._in_field(sibling, term)
        raise ServiceError(
            Kind.INVALID,
            f"column {excerpt(column.name)} is {column.type.value}, "
            f"and {excerpt(term.value)} is not; to find that text, put it all in double quotes",
        )


def _pieces(term: Term) -> list[str]:
    """The text between a term's wildcards."""
    return term.value.split("*") if term.operator == ":" and not term.is_quoted else [term.value]


def _text(column: Column) -> str:
    name = quoted(column.name)
    if column.type.item:
        return f"array_to_string({name}, ' ')"
    return name if column.type is Type.TEXT else f"CAST({name} AS VARCHAR)"


def _constant(kind: Type, term: Term, operator: str) -> str | None:
    value, is_number = term.value, _NUMBER.fullmatch(term.value)
    match kind:
        case Type.TEXT:
            return value if is_number and not term.is_quoted and operator != "=" else literal(value)
        case Type.INT | Type.FLOAT:
            return value if is_number else None
        case Type.BOOL:
            return value.upper() if value.lower() in ("true", "false") else None
    if (instant := parse_written(value)) is None:
        return None
    return f"to_timestamp_nanos({min(max(instant, EARLIEST), LATEST)})"
