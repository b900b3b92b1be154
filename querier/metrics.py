"""The query node's Prometheus metrics on its background work."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from querier.compaction.compactor import Compactor
from querier.hot.warming import Warmer
from querier.retention.reaper import Reaper


class QuerierMetrics(Collector):
    def __init__(self, compactor: Compactor, warmer: Warmer, reaper: Reaper) -> None:
        self._compactor = compactor
        self._warmer = warmer
        self._reaper = reaper

    def collect(self) -> Iterator[Metric]:
        for name, meaning, counts in [
            ("skidway_compacted_rows", "Rows rewritten", self._compactor.rows_written),
            ("skidway_compaction_failures", "Merges that failed", self._compactor.failures),
            ("skidway_retention_failures", "Removals that failed", self._reaper.failures),
        ]:
            family = CounterMetricFamily(name, meaning, labels=["stream"])
            for stream, count in counts.items():
                family.add_metric([stream], count)
            yield family
        yield GaugeMetricFamily(
            "skidway_hot_tier_backlog", "Files to take in", self._warmer.backlog
        )
