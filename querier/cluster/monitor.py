"""Ask the nodes how they are, and forget the ones that are not coming back."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from common.catalog.head import EpochState, Head
from common.clock import SECOND, Clock, to_datetime
from common.cluster.client import NodeClient, PeerError
from common.cluster.membership import Membership, Node
from common.errors import Kind, ServiceError, excerpt
from querier.catalog.reader import Catalog

log = logging.getLogger(__name__)

# A report's fields. Each sums a metric over all streams: that of its own name, or the one given.
COUNTS = (
    "parseable_events_ingested",
    "parseable_events_ingested_size",
    "parseable_lifetime_events_ingested",
    "parseable_lifetime_events_ingested_size",
    "parseable_deleted_events_ingested",
    "parseable_deleted_events_ingested_size",
    "parseable_staging_files",
    "process_resident_memory_bytes",
)
SIZES = {
    "parseable_storage_size": "parseable_storage_size",
    "parseable_lifetime_storage_size": "parseable_lifetime_events_storage_size",
    "parseable_deleted_storage_size": "parseable_deleted_events_storage_size",
}
SIZE_TYPES = ("data", "staging")

Report = dict[str, str | int | dict[str, int]]


@dataclass(frozen=True, slots=True)
class Monitor:
    membership: Membership
    client: NodeClient
    catalog: Catalog
    clock: Clock

    async def info(self) -> list[dict[str, object]]:
        nodes = await asyncio.to_thread(self.membership.nodes)
        failures = await asyncio.gather(*map(self._ping, nodes))
        return [
            {
                "node_id": node.id,
                "node_type": node.role,
                "hostname": node.hostname,
                "domain_name": node.url,
                "staging_path": node.staging,
                "storage_path": self.catalog.store.location,
                "reachable": failure is None,
                "status": "200 OK" if failure is None else None,
                "error": failure,
            }
            for node, failure in zip(nodes, failures, strict=True)
        ]

    async def reports(self) -> list[Report]:
        """One report from each ingestor that answers."""
        nodes = await asyncio.to_thread(self.membership.nodes)
        scrapes = (self._scrape(node) for node in nodes if node.role == "ingestor")
        return [report for report in await asyncio.gather(*scrapes) if report]

    async def forget(self, name: str) -> None:
        """Stop waiting for a node, given by id or as host:port. If it returns, its rows do too."""
        nodes = await asyncio.to_thread(self.membership.nodes)
        named = [node for node in nodes if name in (node.id, urlsplit(node.url).netloc)]
        stopped = [node.id for node in named if await self._ping(node)]
        if named and not stopped:
            raise ServiceError(Kind.INVALID, f"{named[0]} is running; stop it first")
        had_epochs = await asyncio.to_thread(self._forget_epochs, stopped or [name])
        if not named and not had_epochs:
            raise ServiceError(Kind.INVALID, f"there is no node {excerpt(name)} in the cluster")
        for node_id in stopped:
            await asyncio.to_thread(self.membership.leave, node_id)

    def _forget_epochs(self, writers: list[str]) -> bool:
        def forgotten(head: Head) -> Head:
            for epoch_id, epoch in head.epochs.items():
                if epoch.writer in writers and epoch.state.is_active:
                    head = head.with_epoch(epoch_id, replace(epoch, state=EpochState.FORGOTTEN))
            return head

        affected = [h.name for h in self.catalog.all_heads() if h.with_holders(forgotten) != h]
        for stream in affected:
            self.catalog.heads.amend_even_if_deleted(stream, lambda h: h.with_holders(forgotten))
        return bool(affected)

    async def _ping(self, node: Node) -> str | None:
        """Why the node cannot be reached, if it cannot."""
        try:
            await self._about(node)
        except PeerError as error:
            return str(error)
        return None

    async def _about(self, node: Node) -> dict[str, Any]:
        reply = await self.client.call(node, "GET", "/api/v1/about")
        with suppress(ValueError):  # Any web server may have been given its address.
            about = msgspec.json.decode(reply.content, type=dict[str, Any])
            if about.get("nodeId") == node.id:
                return about
        raise PeerError(node, "has been replaced by another server at its address")

    async def _scrape(self, node: Node) -> Report | None:
        try:
            about = await self._about(node)
            metrics = await self.client.call(node, "GET", "/api/v1/metrics")
        except PeerError as error:
            log.warning("no metrics: %s", error)
            return None
        sums = await asyncio.to_thread(_sum_over_streams, metrics.text)
        now = self.clock()
        return {
            "address": node.url,
            "event_type": "cluster-metrics",
            "event_time": f"{to_datetime(now):%Y-%m-%dT%H:%M:%S}.{now % SECOND:09d}",
            **{field: about[field] for field in ("commit", "staging", "cache")},
            **{field: sums[field, None] for field in COUNTS},
            **{field: {t: sums[metric, t] for t in SIZE_TYPES} for field, metric in SIZES.items()},
        }


def _sum_over_streams(exposition: str) -> Counter[tuple[str, str | None]]:
    sums = Counter[tuple[str, str | None]]()
    for family in text_string_to_metric_families(exposition):
        for sample in family.samples:
            sums[sample.name, sample.labels.get("type")] += int(sample.value)
    return sums
