"""Send the shop's records to a server."""

import time
from collections import defaultdict
from collections.abc import Iterator
from random import Random

import httpx
import msgspec

from common.clock import MINUTE, SECOND, Clock
from common.errors import CommandError
from skidway.client import streams
from skidway.client.connection import call
from skidway.demo.shop import Event, Records, Shop, Span

APP, ACCESS, TRACES = STREAMS = "demo_app", "demo_access", "demo_traces"

REQUESTS_PER_BATCH = 2000
INCIDENT_AGO = (32 * MINUTE, 14 * MINUTE)
_SERVER_SPAN, _STATUS_ERROR = 2, 2  # OTLP's numbers


def prepare(client: httpx.Client) -> None:
    """Create the streams. Empty ones, as a run that could send nothing leaves, will do."""
    existing = sorted(set(STREAMS).intersection(streams.names(client)))
    if any("firstEventAt" in streams.info(client, name) for name in existing):
        names = " ".join(existing)
        raise CommandError(f"the demo's streams exist; run skidway stream delete {names}")
    for name in sorted({APP, ACCESS}.difference(existing)):
        call(client, "PUT", f"/logstream/{name}", headers={"X-P-Time-Partition": "timestamp"})


def fill(
    client: httpx.Client, clock: Clock, history: int, rate: float, seed: int, follow: bool
) -> Iterator[tuple[int, bool]]:
    """After each batch, yield the events sent so far, and whether the history is complete."""
    now = clock()
    shop = Shop(Random(seed), rate, range(now - INCIDENT_AGO[0], now - INCIDENT_AGO[1]))
    at, sent = now - history, 0
    while at < now or follow:
        if at >= now:
            time.sleep(1)
        end = min(at + int(REQUESTS_PER_BATCH / rate * SECOND), now if at < now else clock())
        sent += _send(client, shop.records(at, end))
        at = end
        yield sent, at >= now


def _send(client: httpx.Client, records: Records) -> int:
    traces = client.base_url.join("../../v1/traces")
    for stream, url, body in [
        (APP, "/ingest", records.app),
        (ACCESS, "/ingest", records.access),
        (TRACES, str(traces), _otlp(records.spans) if records.spans else None),
    ]:
        if body:
            headers = {"X-P-Stream": stream, "Content-Type": "application/json"}
            call(client, "POST", url, headers=headers, content=msgspec.json.encode(body))
    return len(records.app) + len(records.access) + len(records.spans)


def _otlp(spans: list[Span]) -> Event:
    by_service = defaultdict(list)
    for span in spans:
        by_service[span.service].append(
            {
                "traceId": span.trace_id,
                "spanId": span.id,
                "parentSpanId": span.parent_id,
                "name": span.name,
                "kind": _SERVER_SPAN,
                "startTimeUnixNano": str(span.start),
                "endTimeUnixNano": str(span.end),
                "status": {"code": _STATUS_ERROR} if span.is_failed else {},
            }
        )
    resources = [
        {
            "resource": {"attributes": [{"key": "service.name", "value": {"stringValue": name}}]},
            "scopeSpans": [{"spans": own}],
        }
        for name, own in by_service.items()
    ]
    return {"resourceSpans": resources}
