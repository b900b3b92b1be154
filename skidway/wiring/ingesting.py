"""An ingestor."""

from common.web.routes import Route
from ingestor.api.node import NodeApi
from ingestor.api.routes import ingest_routes
from ingestor.metrics import IngestorMetrics
from ingestor.service import Ingestor
from ingestor.wal.staging import Staging
from skidway.wiring.shared import Shared


async def start_ingestor(shared: Shared, staging: Staging) -> tuple[Ingestor, list[Route]]:
    settings = shared.settings
    ingestor = Ingestor(
        settings, staging, shared.uploader, shared.coordinator, shared.clock, shared.checkpoint
    )
    await shared.lifetime.enter_async_context(ingestor.running())
    shared.registry.register(IngestorMetrics(ingestor))
    events = ingest_routes(ingestor, settings.max_event_payload_size, shared.clock)
    return ingestor, events + NodeApi(ingestor, staging.writer).routes()
