"""Wire each role's parts together. A standalone server is both roles in one process."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass

from prometheus_client import CollectorRegistry

from common.auth import Authenticator
from common.catalog.parquet import ParquetUploader
from common.checkpoints import Checkpoint
from common.clock import SECOND, Clock
from common.cluster.client import NodeClient
from common.cluster.coordination import Coordinator
from common.cluster.membership import Membership
from common.settings import Settings, from_environment
from common.tasks import running
from common.web.guard import Guard
from common.web.routes import Route
from ingestor.api.node import NodeApi
from ingestor.api.routes import ingest_routes
from ingestor.metrics import IngestorMetrics
from ingestor.service import Ingestor
from ingestor.wal.staging import Staging
from querier.api.access import access_routes
from querier.api.budgets import BudgetsApi
from querier.api.cluster import ClusterApi
from querier.api.dashboards import DashboardsApi
from querier.api.explore import ExploreApi
from querier.api.filters import FiltersApi
from querier.api.iceberg import IcebergApi
from querier.api.openapi import OpenApi, greeting_routes
from querier.api.query import QueryApi
from querier.api.rejected import RejectedApi
from querier.api.removal import RemovalApi
from querier.api.running import RunningApi
from querier.api.streams import StreamsApi, misdirected_ingest_routes
from querier.api.tail import TailApi
from querier.api.views import ViewsApi
from querier.api.workload import WorkloadApi
from querier.catalog.folding import Folder
from querier.catalog.reader import Catalog
from querier.catalog.rewriting import Rewriter
from querier.catalog.snapshot import Snapshots
from querier.catalog.upkeep import Upkeep
from querier.cluster.monitor import Monitor
from querier.cluster.peers import Peers
from querier.cluster.pmeta import PmetaRecorder
from querier.compaction.compactor import Compactor
from querier.compaction.schedule import Schedule
from querier.hot.tier import HotTier
from querier.hot.warming import Warmer
from querier.iceberg.publishing import Publisher
from querier.iceberg.tables import Tables
from querier.index.lookup import WordLookup
from querier.metrics import QuerierMetrics
from querier.query.execution import Means
from querier.query.plans import Plans
from querier.query.running import Running
from querier.query.service import Queries
from querier.query.slices import new_memory
from querier.query.unflushed import Unflushed
from querier.query.workers import WorkerPool
from querier.retention.caches import Caches
from querier.retention.erasing import Eraser
from querier.retention.reaper import Reaper
from querier.retention.settings import TrashSettings
from querier.retention.trash import Trash
from querier.saved.inspection import Inspector
from querier.saved.views import open_views
from querier.streams.admin import StreamAdmin
from querier.streams.rejected import AnyIngestor, RejectedRecords
from querier.workload.archive import Archive
from querier.workload.recorder import Recorder
from querier.workload.settings import HistorySettings
from skidway.alerting import start_alerting

BACKGROUND_MEMORY_GIB = 2  # For the one worker that compacts files and fills the hot tier.
GRACE_FACTOR = 2  # A replaced file is kept this many times as long as a query may run.


@dataclass(frozen=True, slots=True)
class Shared:
    """What every role of a process uses. `lifetime` stops what they start, in reverse order."""

    settings: Settings
    authenticator: Authenticator
    guard: Guard
    uploader: ParquetUploader
    coordinator: Coordinator
    membership: Membership
    client: NodeClient
    registry: CollectorRegistry
    clock: Clock
    checkpoint: Checkpoint
    lifetime: AsyncExitStack
    stopping: asyncio.Event


async def start_ingestor(shared: Shared, staging: Staging) -> tuple[Ingestor, list[Route]]:
    settings = shared.settings
    ingestor = Ingestor(
        settings, staging, shared.uploader, shared.coordinator, shared.clock, shared.checkpoint
    )
    await shared.lifetime.enter_async_context(ingestor.running())
    shared.registry.register(IngestorMetrics(ingestor))
    events = ingest_routes(ingestor, settings.max_event_payload_size, shared.clock)
    return ingestor, events + NodeApi(ingestor, staging.writer).routes()


async def start_querier(shared: Shared, in_process: Mapping[str, Ingestor]) -> list[Route]:
    settings, clock = shared.settings, shared.clock
    catalog = Catalog(shared.uploader.store)
    peers = Peers(shared.membership, shared.client, in_process)
    folder = Folder(catalog, shared.checkpoint)
    snapshots = Snapshots(catalog, peers)
    monitor = Monitor(shared.membership, shared.client, catalog, clock)
    pool = WorkerPool(settings.query_workers, settings.query_memory_limit)
    background = WorkerPool(1, BACKGROUND_MEMORY_GIB, in_background=True)
    hot_folder = settings.hot_tier_dir or settings.staging_dir / "hot"
    hot_tier = HotTier(hot_folder, settings.hot_tier_size, settings.max_disk_usage_percent)
    warmer = Warmer(hot_tier, catalog.store, background)
    lookup = WordLookup(catalog.store, hot_tier)
    means = Means(catalog, lookup, Unflushed(peers), new_memory(), settings.query_summaries)
    views, under_way = open_views(catalog.store), Running(shared.uploader.writer, clock)
    history = from_environment(HistorySettings)
    recorder = Recorder(Archive(catalog.store, history, clock), history, under_way.node, clock)
    queries = Queries(
        means, snapshots, warmer, pool, hot_tier, Plans(clock), views, under_way, recorder
    )
    inspector = Inspector(queries, settings.sql_timeout)
    rewriter = Rewriter(folder, clock, grace=int(settings.sql_timeout * GRACE_FACTOR * SECOND))
    compactor = Compactor(rewriter, shared.uploader, background, hot_tier)
    schedule = Schedule(compactor, shared.coordinator, settings.compact_interval)
    admin = StreamAdmin(catalog, folder, compactor, peers, clock)
    caches = Caches(means, hot_tier, rewriter)
    trash = Trash(rewriter, peers, caches, from_environment(TrashSettings).restore_window)
    reaper = Reaper(rewriter, trash, peers, caches, settings.compact_interval)
    eraser = Eraser(admin, lookup, caches)
    tables = Tables(rewriter)
    explore = ExploreApi(queries, settings, clock)
    own = [ingestor.refusals for ingestor in in_process.values()]
    replayer = own[0] if own else AnyIngestor(shared.membership, shared.client)
    routes = [
        *QueryApi(queries, settings, shared.registry, clock).routes(),
        *explore.routes(),
        *RunningApi(under_way, shared.membership, shared.client).routes(),
        *WorkloadApi(queries, shared.membership, shared.client, clock).routes(),
        *FiltersApi(inspector, clock).routes(),
        *ViewsApi(inspector, clock).routes(),
        *DashboardsApi(inspector, clock).routes(),
        *BudgetsApi(catalog, admin).routes(),
        *TailApi(explore, peers, shared.stopping, shared.guard).routes(),
        *OpenApi().routes(),
        *StreamsApi(catalog, snapshots, admin, settings, clock).routes(),
        *RemovalApi(explore, eraser, trash).routes(),
        *IcebergApi(Publisher(tables, schedule)).routes(),
        *RejectedApi(RejectedRecords(catalog, queries, replayer)).routes(),
        *ClusterApi(monitor).routes(),
        *access_routes(shared.guard, clock),
    ]
    await shared.lifetime.enter_async_context(pool.running())
    await shared.lifetime.enter_async_context(background.running())
    await shared.lifetime.enter_async_context(recorder.running())
    shared.registry.register(QuerierMetrics(compactor, warmer, reaper))
    upkeep = Upkeep(catalog, folder, shared.coordinator)
    await shared.lifetime.enter_async_context(running(*upkeep.jobs(), schedule.run(), warmer.run()))
    await shared.lifetime.enter_async_context(running(shared.guard.gate.sessions.keep_sweeping()))
    await shared.lifetime.enter_async_context(
        running(reaper.run(), caches.run(settings.compact_interval))
    )
    routes += await start_alerting(shared, queries)
    expiring = tables.keep_clearing_up(settings.compact_interval)
    await shared.lifetime.enter_async_context(running(expiring))
    if in_process:
        return routes

    pmeta = PmetaRecorder(
        monitor, shared.uploader, folder, shared.coordinator, clock, settings.pmeta_interval
    )
    await asyncio.to_thread(pmeta.create_stream)
    await shared.lifetime.enter_async_context(running(pmeta.run()))
    return routes + misdirected_ingest_routes() + greeting_routes()
