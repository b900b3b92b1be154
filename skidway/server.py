"""A server's life: check the settings and the store, join the cluster, serve, drain, leave."""

import asyncio
import gc
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

import uvloop
import xxhash
from prometheus_client import CollectorRegistry, ProcessCollector

from common.access.gate import open_gate
from common.catalog.parquet import ParquetUploader
from common.checkpoints import Checkpoint
from common.cluster.client import NodeClient, PeerError
from common.cluster.coordination import Coordinator
from common.cluster.embedded import EmbeddedCoordinator
from common.cluster.membership import Membership, Node
from common.errors import StartupError
from common.settings import MIB, Settings, from_environment
from common.store.base import ObjectStore
from common.store.deployment import Deployment, open_deployment
from common.tasks import attempt, repeat, running
from common.web.guard import Guard
from common.web.server import HttpServer
from common.web.site import Site
from common.web.status import NODE_HEADER, StatusApi
from ingestor.wal.staging import Staging
from skidway.about import describe
from skidway.wiring.shared import Shared

log = logging.getLogger("skidway")

THREADS = 64  # They mostly wait on the bucket.

# A frozen bucket can hold a thread for longer than the 30 seconds that orchestrators allow.
STOP_WITHIN_S = 28
REJOIN_EVERY_S = 30


def serve(open_store: Callable[[Settings], ObjectStore], checkpoint: Checkpoint) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    for package in ("skidway", "common", "ingestor", "querier"):
        logging.getLogger(package).setLevel(logging.INFO)
    settings = from_environment(Settings)
    uvloop.run(_serve(settings, open_store(settings), checkpoint))


async def _serve(settings: Settings, store: ObjectStore, checkpoint: Checkpoint) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(THREADS))
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)

    deployment = open_deployment(store)
    staging = Staging(settings.staging_dir, deployment) if settings.mode != "query" else None
    node = _identify(settings, staging)
    async with AsyncExitStack() as lifetime:
        coordinator = _coordinator(settings, deployment)
        lifetime.push_async_callback(coordinator.close)
        gate = await lifetime.enter_async_context(
            open_gate(settings, store, deployment.id, coordinator, time.time_ns)
        )
        codec, row_group_rows = settings.parquet_compression_algo, settings.parquet_row_group_size
        shared = Shared(
            settings,
            Guard(gate, Site(settings.origin_uri)),
            ParquetUploader(store, node.hostname, node.id, codec, row_group_rows),
            coordinator,
            Membership(store),
            NodeClient(settings, gate.node_header),
            CollectorRegistry(),
            time.time_ns,
            checkpoint,
            lifetime,
            stop,
        )
        lifetime.push_async_callback(shared.client.close)
        ProcessCollector(registry=shared.registry)
        await lifetime.enter_async_context(_member(node, shared))

        about = describe(settings, node, store, deployment, gate.federation is not None)
        routes = StatusApi(about, store, shared.registry).routes()
        in_process = {}
        if staging:  # A role is imported only where it runs, which makes for a quicker start.
            from skidway.wiring.ingesting import start_ingestor

            in_process[node.id], ingest_routes = await start_ingestor(shared, staging)
            routes += ingest_routes
        if settings.mode != "ingest":
            from querier.api.console import with_console
            from skidway.wiring.querying import start_querier

            routes = with_console(routes + await start_querier(shared, in_process))

        server = HttpServer(routes, shared.guard, settings)
        await server.start()
        lifetime.push_async_callback(server.stop)
        _calm_garbage_collector()
        _calm_allocator()
        _announce(settings, node, store)
        await stop.wait()
        log.info("stopping")
        deadline = threading.Timer(STOP_WITHIN_S, os._exit, [1])
        deadline.daemon = True
        deadline.start()


def _identify(settings: Settings, staging: Staging | None) -> Node:
    url, hostname = settings.advertised_url, socket.gethostname()
    if staging:
        return Node(staging.writer, "ingestor", url, hostname, str(staging.root))
    # A query node has no state. Named by its address, it replaces its own record on a restart.
    return Node(xxhash.xxh3_64_hexdigest(url.encode())[:12], "querier", url, hostname, "")


def _coordinator(settings: Settings, deployment: Deployment) -> Coordinator:
    if not settings.redis_url:
        return EmbeddedCoordinator(settings.staging_dir / f"claims-{deployment.id}.sqlite")
    from common.cluster.redis import RedisCoordinator  # A standalone server starts sooner without.

    try:
        return RedisCoordinator(settings.redis_url, deployment.id)
    except ValueError as error:
        raise StartupError(f"P_REDIS_URL: {error}") from error


@asynccontextmanager
async def _member(node: Node, shared: Shared) -> AsyncIterator[None]:
    """Be on the cluster's list. A node that stops with work undone stays on it."""
    membership = shared.membership

    async def check_credentials(other: Node) -> None:
        call = partial(shared.client.call, other, "GET")
        with suppress(TimeoutError):
            try:
                async with asyncio.timeout(1):
                    # The address of a dead node may have passed to another deployment's.
                    if (await call("/api/v1/liveness")).headers.get(NODE_HEADER) == other.id:
                        await call("/api/v1/about")
            except PeerError as error:
                if error.status == 401:
                    raise StartupError(f"P_USERNAME and P_PASSWORD: {error}") from error

    def rejoin() -> None:  # An admin may have removed this node while it was cut off.
        if membership.find(node.id) != node:
            membership.join(node)

    others = [other for other in membership.nodes() if other.url != node.url]
    await asyncio.gather(*map(check_credentials, others))
    membership.join(node)
    async with running(repeat("rejoin", lambda: asyncio.to_thread(rejoin), REJOIN_EVERY_S)):
        yield
    await attempt("leave the cluster", asyncio.to_thread(membership.leave, node.id))


def _calm_garbage_collector() -> None:
    """Requests in flight are many short-lived objects, which the defaults would keep walking."""
    gc.freeze()
    gc.set_threshold(10_000)


def _calm_allocator() -> None:
    """Having freed a large block, glibc keeps smaller ones instead of faulting them in anew."""
    bytes(31 * MIB)


def _announce(settings: Settings, node: Node, store: ObjectStore) -> None:
    log.info(
        "node %s is ready at %s (mode %s, on %s)", node.id, node.url, settings.mode, store.location
    )
    if settings.listen_on != settings.addr:
        log.warning(
            "listening on loopback only, because the password is the default; "
            "set P_PASSWORD to listen on %s",
            settings.addr,
        )
