"""A rule as its author writes it, in Parseable's shape."""

import operator
from typing import Annotated, Literal

from msgspec import Meta, Struct

from common.clock import DAY, MINUTE
from common.errors import Kind, ServiceError, excerpt
from querier.query.time_range import TimeRange, duration

MAX_QUERY_CHARS = 16_384
MAX_WINDOW = 3660 * DAY
MAX_FREQUENCY_MINUTES = 31 * 24 * 60

Number = int | float
Name = Annotated[str, Meta(pattern=r"\S", max_length=200)]
Severity = Literal["critical", "high", "medium", "low"]

_OPERATORS = {
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
}


class Threshold(Struct, frozen=True):
    operator: Literal[">", "<", "=", "!=", ">=", "<="]
    value: Number

    def is_met_by(self, value: Number | None) -> bool:
        return value is not None and _OPERATORS[self.operator](value, self.value)


class RollingWindow(Struct, frozen=True, rename="camel"):
    eval_start: Name
    eval_end: Name = "now"
    eval_frequency: Number = 1  # Minutes.

    @property
    def period(self) -> int:
        return round(self.eval_frequency * MINUTE)

    def span(self, now: int) -> TimeRange:
        start = _ago("evalStart", self.eval_start)
        end = 0 if self.eval_end == "now" else _ago("evalEnd", self.eval_end)
        if start <= end:
            raise _invalid("evalStart must be longer ago than evalEnd")
        return TimeRange(now - start, now - end)


class EvalConfig(Struct, frozen=True, rename="camel"):
    rolling_window: RollingWindow


class NotificationConfig(Struct, frozen=True):
    interval: Annotated[int, Meta(ge=1)] = 1


class Condition(Struct, frozen=True, rename="camel", kw_only=True):
    """As much of a rule as it takes to evaluate it."""

    query: Annotated[str, Meta(pattern=r"\S", max_length=MAX_QUERY_CHARS)]
    threshold_config: Threshold
    eval_config: EvalConfig

    @property
    def window(self) -> RollingWindow:
        return self.eval_config.rolling_window

    def check(self, now: int) -> None:
        self.window.span(now)
        if not 1 / 60 <= self.window.eval_frequency <= MAX_FREQUENCY_MINUTES:
            raise _invalid("evalFrequency is in minutes, from a second (0.017) to 31 days")


class Definition(Condition, frozen=True, rename="camel", kw_only=True):
    title: Name
    targets: Annotated[tuple[Name, ...], Meta(max_length=20)]
    severity: Severity = "medium"
    alert_type: Literal["threshold"] = "threshold"
    notification_config: NotificationConfig = NotificationConfig()
    tags: Annotated[tuple[Name, ...], Meta(max_length=50)] | None = None

    def check(self, now: int) -> None:
        super().check(now)
        if self.notification_config.interval > max(self.window.eval_frequency, 1):
            raise _invalid("notificationConfig.interval may not exceed evalFrequency")
        if len(set(self.targets)) < len(self.targets):
            raise _invalid("targets names a target twice")


def _ago(field: str, text: str) -> int:
    length = duration(text)
    if length is None or length > MAX_WINDOW:
        raise _invalid(f"{field} {excerpt(text)} is not a duration such as '10m', up to ten years")
    return length


def _invalid(message: str) -> ServiceError:
    return ServiceError(Kind.INVALID, message)
