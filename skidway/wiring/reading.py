"""The parts of a query node that answer questions."""

from common.settings import from_environment
from common.web.routes import Route
from querier.api.reading.explore import ExploreApi
from querier.api.reading.query import QueryApi
from querier.api.reading.running import RunningApi
from querier.api.reading.tail import TailApi
from querier.api.reading.workload import WorkloadApi
from querier.api.saved.dashboards import DashboardsApi
from querier.api.saved.filters import FiltersApi
from querier.api.saved.views import ViewsApi
from querier.catalog.reader import Catalog
from querier.catalog.snapshot import Snapshots
from querier.cluster.peers import Peers
from querier.cluster.queriers import OtherQueriers
from querier.hot.tier import HotTier
from querier.hot.warming import Warmer
from querier.index.lookup import WordLookup
from querier.query.execution import Means
from querier.query.plans import Plans
from querier.query.running import Running
from querier.query.service import Queries
from querier.query.shortcuts.slices import new_memory
from querier.query.unflushed import Unflushed
from querier.query.workers import WorkerPool
from querier.saved.inspection import Inspector
from querier.saved.views import open_views
from querier.workload.archive import Archive
from querier.workload.recorder import Recorder
from querier.workload.settings import HistorySettings
from skidway.wiring.shared import Shared


async def start_queries(
    shared: Shared, catalog: Catalog, peers: Peers, background: WorkerPool
) -> Queries:
    settings, clock, store = shared.settings, shared.clock, catalog.store
    pool = WorkerPool(settings.query_workers, settings.query_memory_limit)
    hot_folder = settings.hot_tier_dir or settings.staging_dir / "hot"
    hot_tier = HotTier(hot_folder, settings.hot_tier_size, settings.max_disk_usage_percent)
    warmer = Warmer(hot_tier, store, background)
    lookup = WordLookup(store, hot_tier)
    means = Means(catalog, lookup, Unflushed(peers), new_memory(), settings.query_summaries)
    views, under_way = open_views(store), Running(shared.uploader.writer, clock)
    history = from_environment(HistorySettings)
    recorder = Recorder(Archive(store, history, clock), history, under_way.node, clock)
    await shared.lifetime.enter_async_context(pool.running())
    await shared.lifetime.enter_async_context(recorder.running())
    await shared.run(warmer.run())
    snapshots, plans = Snapshots(catalog, peers), Plans(clock)
    return Queries(means, snapshots, warmer, pool, hot_tier, plans, views, under_way, recorder)


def reading_routes(shared: Shared, explore: ExploreApi, peers: Peers) -> list[Route]:
    settings, clock, queries = shared.settings, shared.clock, explore.queries
    inspector = Inspector(queries, settings.sql_timeout)
    others = OtherQueriers(shared.membership, shared.client, queries.running.node)
    return [
        *QueryApi(queries, settings, shared.registry, clock).routes(),
        *explore.routes(),
        *TailApi(explore, peers, shared.stopping, shared.guard).routes(),
        *RunningApi(queries.running, others).routes(),
        *WorkloadApi(queries, others, clock).routes(),
        *FiltersApi(inspector, clock).routes(),
        *ViewsApi(inspector, clock).routes(),
        *DashboardsApi(inspector, clock).routes(),
    ]
