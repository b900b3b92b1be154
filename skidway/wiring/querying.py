"""A query node."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING

from common.web.routes import Route
from querier.api.access.routes import access_routes
from querier.api.cluster import ClusterApi
from querier.api.openapi import OpenApi, greeting_routes
from querier.api.reading.explore import ExploreApi
from querier.api.streams.logstream import misdirected_ingest_routes
from querier.api.streams.rejected import RejectedApi
from querier.catalog.folding import Folder
from querier.catalog.reader import Catalog
from querier.cluster.monitor import Monitor
from querier.cluster.peers import Peers
from querier.cluster.pmeta import PmetaRecorder
from querier.query.workers import WorkerPool
from querier.streams.rejected import AnyIngestor, RejectedRecords
from skidway.wiring.alerting import start_alerting
from skidway.wiring.keeping import start_keeping
from skidway.wiring.reading import reading_routes, start_queries
from skidway.wiring.shared import Shared

if TYPE_CHECKING:
    from ingestor.service import Ingestor

BACKGROUND_MEMORY_GIB = 2  # For the one worker that compacts files and fills the hot tier.


async def start_querier(shared: Shared, in_process: Mapping[str, "Ingestor"]) -> list[Route]:
    settings, clock = shared.settings, shared.clock
    catalog = Catalog(shared.uploader.store)
    folder = Folder(catalog, shared.checkpoint)
    peers = Peers(shared.membership, shared.client, in_process)
    monitor = Monitor(shared.membership, shared.client, catalog, clock)
    background = WorkerPool(1, BACKGROUND_MEMORY_GIB, in_background=True)
    await shared.lifetime.enter_async_context(background.running())
    queries = await start_queries(shared, catalog, peers, background)
    explore = ExploreApi(queries, settings, clock)
    own = [ingestor.refusals for ingestor in in_process.values()]
    replayer = own[0] if own else AnyIngestor(shared.membership, shared.client)
    routes = [
        *reading_routes(shared, explore, peers),
        *await start_keeping(shared, explore, folder, peers, background),
        *await start_alerting(shared, queries),
        *RejectedApi(RejectedRecords(catalog, queries, replayer)).routes(),
        *ClusterApi(monitor).routes(),
        *access_routes(shared.guard, clock),
        *OpenApi().routes(),
    ]
    await shared.run(shared.guard.gate.sessions.keep_sweeping())
    if in_process:
        return routes

    pmeta = PmetaRecorder(
        monitor, shared.uploader, folder, shared.coordinator, clock, settings.pmeta_interval
    )
    await asyncio.to_thread(pmeta.create_stream)
    await shared.run(pmeta.run())
    return routes + misdirected_ingest_routes() + greeting_routes()
