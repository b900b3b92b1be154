"""Rule files out by their statistics. In doubt, a file is kept."""

from collections.abc import Mapping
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
class AllOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Condition", ...]


Condition = Compare | IsNull | HasValue | AllOf | AnyOf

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
        case HasValue(column):
            return column in stats
        case Compare(column, operator, value):
            return column in stats and _may_compare(stats[column], operator, value)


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
