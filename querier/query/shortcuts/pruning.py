"""Rule out files by their statistics, and blocks by their words. In doubt, both are kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from common.catalog.files import Bound, ColumnStats

Operator = Literal["=", "!=", "<", "<=", ">", ">="]


@dataclass(frozen=True, slots=True)
class Compare:
    column: str
    operator: Operator
    value: Bound


@dataclass(frozen=True, slots=True)
class IsNull:
    column: str


@dataclass(frozen=True, slots=True)
class HasValue:
    column: str


@dataclass(frozen=True, slots=True)
class Holds:
    """The column has a value, and the word index files it under each of these hashes."""

    column: str
    words: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Condition", ...]


Condition = Compare | IsNull | HasValue | Holds | AllOf | AnyOf

UNKNOWN = AllOf(())  # Stands for a filter that statistics say nothing about.


def may_match(condition: Condition, stats: Mapping[str, ColumnStats]) -> bool:
    """Return False only if the statistics prove that no row of the file meets the condition."""
    match condition:
        case AllOf(parts):
            return all(may_match(part, stats) for part in parts)
        case AnyOf(parts):
            return any(may_match(part, stats) for part in parts)
        case IsNull(column):
            return column not in stats or stats[column].nulls > 0
        case HasValue(column) | Holds(column):
            return column in stats
        case Compare(column, operator, value):
            return column in stats and _may_compare(stats[column], operator, value)


def words_in(condition: Condition) -> int:
    """How many words the index can be asked about."""
    if isinstance(condition, AllOf | AnyOf):
        return sum(map(words_in, condition.parts))
    return len(condition.words) if isinstance(condition, Holds) else 0


def blocks_that_may_match(
    condition: Condition,
    stats: Mapping[str, ColumnStats],
    blocks_with: Callable[[str, int], int],
    among: int,
) -> int:
    """Sets of blocks are the bits of an integer. No word is looked up that cannot matter."""
    match condition:
        case AllOf(parts):
            for part in parts:
                among = among and blocks_that_may_match(part, stats, blocks_with, among)
            return among
        case AnyOf(parts):
            found = 0
            for part in parts:
                found |= blocks_that_may_match(part, stats, blocks_with, among & ~found)
            return found
        case Holds(column, words) if column in stats:
            for word in words:
                among = among and among & blocks_with(column, word)
            return among
    return among if may_match(condition, stats) else 0


def _may_compare(stats: ColumnStats, operator: Operator, value: Any) -> bool:
    low, high = stats.low, stats.high
    match operator:
        case "=":
            return _may_compare(stats, "<=", value) and _may_compare(stats, ">=", value)
        case "!=":
            return not low == high == value
        case "<":
            return low is None or bool(low < value)
        case "<=":
            return low is None or bool(low <= value)
        case ">":
            return high is None or bool(high > value)
        case ">=":
            return high is None or bool(high >= value)
