"""Read a search into a tree.

People paste log lines into search boxes, so a sign is special only where it cannot be text: a
bracket at the edge of a term, and an operator after the name of a column.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from common.errors import Kind, ServiceError

MAX_CHARS = 4096
MAX_DEPTH = 16

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_FIELD = re.compile(
    rf'({_QUOTED}|[^\s"():=<>!]+)(?::\s?(>=|<=|[<>])\s*|\s*(>=|<=|!=|==?|[<>])\s*|(:)\s?)(?=\S)',
    re.DOTALL,
)
_VALUE = re.compile(rf"{_QUOTED}(?=[\s)]|$)|\S+", re.DOTALL)
_OR, _AND, _OPEN, _CLOSE = map(re.compile, (r"OR(?=[\s(]|$)", r"AND(?=[\s(]|$)", r"\(", r"\)"))
_NOT = re.compile(r"NOT(?=[\s(]|$)|-(?=[^\s-])")
_BLANKS = re.compile(r"\s*")


@dataclass(frozen=True, slots=True)
class Term:
    value: str
    is_quoted: bool
    field: str | None = None
    operator: str = ":"


@dataclass(frozen=True, slots=True)
class Not:
    inner: "Node"


@dataclass(frozen=True, slots=True)
class Joined:
    word: str  # AND or OR
    parts: list["Node"]


Node = Term | Not | Joined


def parse(text: str, is_column: Callable[[str], bool]) -> Node | None:
    """None if the search is blank."""
    if len(text) > MAX_CHARS:
        raise ServiceError(Kind.INVALID, f"a search may have up to {MAX_CHARS} characters")
    return _Parser(text, is_column).any_of(depth=0) if text.strip() else None


class _Parser:
    def __init__(self, text: str, is_column: Callable[[str], bool]) -> None:
        self._text = text.rstrip()
        self._is_column = is_column
        self._at = 0

    def any_of(self, depth: int) -> Node:
        parts = [self._all_of(depth)]
        while self._take(_OR):
            parts.append(self._all_of(depth))
        return Joined("OR", parts) if parts[1:] else parts[0]

    def _all_of(self, depth: int) -> Node:
        parts = [self._one(depth)]
        while self._at < len(self._text):
            if self._peek(_OR) or (depth and self._peek(_CLOSE)):
                break
            self._take(_AND)
            parts.append(self._one(depth))
        return Joined("AND", parts) if parts[1:] else parts[0]

    def _one(self, depth: int) -> Node:
        is_negated = False
        while self._take(_NOT):
            is_negated = not is_negated
        node = self._group(depth + 1) if self._take(_OPEN) else self._term(depth)
        return Not(node) if is_negated else node

    def _group(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise self._invalid(f"brackets go up to {MAX_DEPTH} deep")
        inner = self.any_of(depth)
        if not self._take(_CLOSE):
            raise self._invalid("a bracket is not closed; to find one, put it in double quotes")
        return inner

    def _term(self, depth: int) -> Term:
        if self._peek(_OR) or self._peek(_AND):
            raise self._invalid("AND and OR go between terms; to find them, use double quotes")
        field, operator = None, ":"
        if (named := self._peek(_FIELD)) and self._is_column(_unquoted(named[1])):
            field, operator = _unquoted(named[1]), named[2] or named[3] or named[4]
            self._at = named.end()
        found = self._peek(_VALUE)
        value = found[0] if found else ""
        is_quoted = bool(re.fullmatch(_QUOTED, value, re.DOTALL))
        if value.startswith('"') and not re.match(_QUOTED, value, re.DOTALL):
            raise self._invalid('a quote is not closed; inside quotes, write \\" for one')
        if not is_quoted:
            unopened = max(0, value.count(")") - value.count("("))
            value = value[: max(len(value.rstrip(")")), len(value) - min(depth, unopened))]
        if not value:
            raise self._invalid("a term is missing")
        self._at += len(value)
        return Term(_unquoted(value), is_quoted, field, operator.replace("==", "="))

    def _peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        blanks = _BLANKS.match(self._text, self._at)
        self._at = blanks.end() if blanks else self._at
        return pattern.match(self._text, self._at)

    def _take(self, pattern: re.Pattern[str]) -> bool:
        if found := self._peek(pattern):
            self._at = found.end()
        return bool(found)

    def _invalid(self, problem: str) -> ServiceError:
        return ServiceError(Kind.INVALID, f"at character {self._at + 1} of the search: {problem}")


def _unquoted(text: str) -> str:
    if not re.fullmatch(_QUOTED, text, re.DOTALL):
        return text
    return re.sub(r'\\(["\\])', r"\1", text[1:-1])
