"""The ingestor's Prometheus metrics, under Parseable's names."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from common.catalog.files import Totals
from ingestor.service import Ingestor


class IngestorMetrics(Collector):
    def __init__(self, ingestor: Ingestor) -> None:
        self._ingestor = ingestor

    def collect(self) -> Iterator[Metric]:
        usage = self._ingestor.usage.streams
        current = defaultdict(Totals, {stream: used.current for stream, used in usage.items()})
        deleted = defaultdict(Totals, {stream: used.deleted for stream, used in usage.items()})
        staged_bytes, segments, failing = Counter[str](), Counter[str](), Counter[str]()
        for epoch in self._ingestor.epochs:
            stream, staged = str(epoch.folder.stream), epoch.staged
            is_deleted = stream in usage and epoch.folder.incarnation not in usage[stream].live
            (deleted if is_deleted else current)[stream] += replace(staged, stored_bytes=0)
            staged_bytes[stream] += staged.stored_bytes
            segments[stream] += len(epoch.segments)
            failing[stream] |= epoch.fault is not None
        lifetime = {stream: current[stream] + deleted[stream] for stream in current}

        for name, totals in [
            ("events_ingested", current),
            ("lifetime_events_ingested", lifetime),
            ("deleted_events_ingested", deleted),
            ("events_deleted", deleted),
        ]:
            count = GaugeMetricFamily(f"parseable_{name}", "Events", labels=["stream", "format"])
            size = GaugeMetricFamily(
                f"parseable_{name}_size", "Bytes of JSON", labels=["stream", "format"]
            )
            for stream, held in totals.items():
                count.add_metric([stream, "json"], held.events)
                size.add_metric([stream, "json"], held.ingested_bytes)
            yield from (count, size)

        for name, totals, staging in [
            ("storage_size", current, staged_bytes),
            ("lifetime_events_storage_size", lifetime, staged_bytes),
            ("deleted_events_storage_size", deleted, Counter()),
        ]:
            stored = GaugeMetricFamily(
                f"parseable_{name}", "Bytes stored", labels=["type", "stream", "format"]
            )
            for stream, held in totals.items():
                stored.add_metric(["data", stream, "parquet"], held.stored_bytes)
                stored.add_metric(["staging", stream, "arrows"], staging[stream])
            yield stored

        for name, description, counts in [
            ("parseable_staging_files", "Log segments not yet committed", segments),
            ("skidway_flush_failing", "1 while commits to the object store fail", failing),
        ]:
            gauge = GaugeMetricFamily(name, description, labels=["stream"])
            for stream in current:
                gauge.add_metric([stream], counts[stream])
            yield gauge

        overflowed = CounterMetricFamily(
            "skidway_overflow_events", "Events with keys past the column limit", labels=["stream"]
        )
        for stream, events in dict(self._ingestor.overflowed).items():
            overflowed.add_metric([stream], events)
        yield overflowed

        rejected = CounterMetricFamily(
            "skidway_rejected_records",
            "Records that were refused, by whether they were kept in prejected",
            labels=["stream", "kept"],
        )
        for (stream, is_kept), records in self._ingestor.refusals.counts.items():
            rejected.add_metric([stream, str(is_kept).lower()], records)
        yield rejected

        throttled = CounterMetricFamily(
            "skidway_throttled_requests",
            "Requests that got 503 for want of budget",
            labels=["stream", "budget"],
        )
        for labels, requests in self._ingestor.throttled.items():
            throttled.add_metric(labels, requests)
        yield throttled

        yield GaugeMetricFamily(
            "skidway_damaged_segments",
            "Log segments that were set aside because rows in them could not be read",
            self._ingestor.staging.count_damaged(),
        )
