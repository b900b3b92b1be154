"""Prometheus metrics on rules and their notices."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge

from common.clock import SECOND, Clock
from querier.alerts.rules.draft import Draft
from querier.alerts.rules.state import Entry, Shard
from querier.alerts.rules.timing import evaluation_due

_STATES = {"firing": "triggered", "resolved": "not-triggered", "disabled": "disabled"}


class AlertMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self._registry = registry
        self._states = Gauge(  # It only rises, but a counter's name would get a suffix.
            "parseable_alerts_states",
            "Changes of state that this node recorded",
            ["stream", "name", "state"],
            registry=registry,
        )
        self.attempts = Counter(
            "skidway_alert_deliveries", "Requests to targets", ["outcome"], registry=registry
        )

    def observe(self, draft: Draft) -> None:
        for rule, kind in draft.logged:
            if state := _STATES.get(kind):
                for stream in rule.source.streams:
                    self._states.labels(stream, rule.definition.title, state).inc()

    def watch(self, shards: list[Shard], clock: Clock) -> None:
        def entries() -> Iterator[Entry]:
            return (entry for shard in shards for entry in shard.entries.values())

        def lag_s() -> float:
            now = clock()
            dues = (evaluation_due(entry, now) or now for entry in entries())
            return max(now - min(dues, default=now), 0) / SECOND

        def gauge(name: str, meaning: str, read: Callable[[], float]) -> None:
            Gauge(name, meaning, registry=self._registry).set_function(read)

        gauge("skidway_alert_lag_seconds", "How overdue the latest rule is", lag_s)
        gauge(
            "skidway_alerts_failing",
            "Rules that cannot be evaluated",
            lambda: sum(entry.state.failure is not None for entry in entries()),
        )
        gauge(
            "skidway_alert_outbox",
            "Notices not yet delivered",
            lambda: sum(len(shard.outbox) for shard in shards),
        )
