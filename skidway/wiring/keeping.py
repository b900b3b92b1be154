"""The parts of a query node that look after streams and their files."""

from common.clock import SECOND
from common.settings import from_environment
from common.web.routes import Route
from querier.api.reading.explore import ExploreApi
from querier.api.streams.budgets import BudgetsApi
from querier.api.streams.iceberg import IcebergApi
from querier.api.streams.logstream import StreamsApi
from querier.api.streams.removal import RemovalApi
from querier.catalog.folding import Folder
from querier.catalog.rewriting import Rewriter
from querier.catalog.upkeep import Upkeep
from querier.cluster.peers import Peers
from querier.compaction.compactor import Compactor
from querier.compaction.schedule import Schedule
from querier.compaction.settings import CompactionSettings
from querier.iceberg.publishing import Publisher
from querier.iceberg.tables import Tables
from querier.metrics import QuerierMetrics
from querier.query.workers import WorkerPool
from querier.retention.caches import Caches
from querier.retention.erasing import Eraser
from querier.retention.reaper import Reaper
from querier.retention.settings import TrashSettings
from querier.retention.trash import Trash
from querier.streams.admin import StreamAdmin
from skidway.wiring.shared import Shared

GRACE_FACTOR = 2  # A replaced file is kept this many times as long as a query may run.


async def start_keeping(
    shared: Shared, explore: ExploreApi, folder: Folder, peers: Peers, background: WorkerPool
) -> list[Route]:
    settings, clock, queries = shared.settings, shared.clock, explore.queries
    catalog, interval_s = folder.catalog, settings.compact_interval
    rewriter = Rewriter(folder, clock, grace=int(settings.sql_timeout * GRACE_FACTOR * SECOND))
    compaction = from_environment(CompactionSettings)
    compactor = Compactor(rewriter, shared.uploader, background, queries.hot_tier, compaction)
    schedule = Schedule(compactor, shared.coordinator, interval_s)
    admin = StreamAdmin(catalog, folder, compactor, peers, clock)
    caches = Caches(queries.means, queries.hot_tier, rewriter)
    trash = Trash(rewriter, peers, caches, from_environment(TrashSettings).restore_window)
    reaper = Reaper(rewriter, trash, peers, caches, interval_s)
    tables = Tables(rewriter)
    shared.registry.register(QuerierMetrics(compactor, queries.warmer, reaper))
    await shared.run(
        *Upkeep(catalog, folder, shared.coordinator).jobs(),
        schedule.run(),
        reaper.run(),
        caches.run(interval_s),
        tables.keep_clearing_up(interval_s),
    )
    return [
        *StreamsApi(catalog, queries.snapshots, admin, settings, clock).routes(),
        *BudgetsApi(catalog, admin).routes(),
        *RemovalApi(explore, Eraser(admin, queries.means.lookup, caches), trash).routes(),
        *IcebergApi(Publisher(tables, schedule)).routes(),
    ]
