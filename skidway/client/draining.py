"""Wait until an ingestor can stop without leaving rows on its disk."""

import time
from itertools import chain

import httpx
from prometheus_client.parser import text_string_to_metric_families

from common.errors import CommandError
from skidway.client.connection import ServerError, call

QUERY_MODE = "Distributed (Query)"
SETTLE_S = 5  # For a load balancer to stop choosing it.
RETRY_S = 1
MAX_LEFT_BYTES = 256 * 2**20  # The last flush takes this in a few of its 18 seconds.


def drain(client: httpx.Client) -> None:
    if call(client, "GET", "/about").json()["mode"] == QUERY_MODE:
        raise CommandError("--url: this is a query node; give the ingestor's own address")
    time.sleep(SETTLE_S)
    while not _can_stop(client):
        time.sleep(RETRY_S)


def _can_stop(client: httpx.Client) -> bool:
    families = text_string_to_metric_families(call(client, "GET", "/metrics").text)
    samples = chain.from_iterable(f.samples for f in families if f.name == "parseable_storage_size")
    staged = sum(sample.value for sample in samples if sample.labels["type"] == "staging")
    return not staged or (staged <= MAX_LEFT_BYTES and _has_bucket(client))


def _has_bucket(client: httpx.Client) -> bool:
    try:
        call(client, "GET", "/readiness")
    except ServerError as error:
        if error.status != httpx.codes.SERVICE_UNAVAILABLE:
            raise
        return False
    return True
