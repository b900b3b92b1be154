"""The history's settings. docs/workload.md describes them."""

from pydantic import Field

from common.settings import MIB, Environment, Seconds


class HistorySettings(Environment):
    query_history_count: int = Field(1_000_000, ge=0)
    query_history_bytes: int = Field(256 * MIB, gt=0)
    query_history_age: float = Field(7 * 24 * 3600, gt=0, le=10**9)
    query_history_interval: Seconds = 60
    query_history_literals: bool = False
