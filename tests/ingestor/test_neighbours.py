"""One stream's flood is pushed back, and the others go on."""

import socket
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.catalog.budget import StreamBudget
from common.catalog.files import Totals
from ingestor.pipeline.admission import BURST_S, Rate
from tests.support.api import eventually, ok, refused

UNLIMITED = {"bytesPerSecond": None, "eventsPerSecond": None, "stagingBytes": None}
NOVEMBER_2023 = 1_700_000_000


def set_budget(api, stream, **budget):
    return api.http.put(f"/logstream/{stream}/budget", json=budget)


def throttled(api, stream, budget):
    metric = f'skidway_throttled_requests_total{{budget="{budget}",stream="{stream}"}} '
    return float(api.http.get("/metrics").text.partition(metric)[2].split()[0])


@pytest.mark.parametrize("unit", ["bytesPerSecond", "eventsPerSecond"])
def test_a_rate_holds_at_once_for_its_stream_alone_until_it_is_lifted(api, new_stream, unit):
    noisy, quiet = new_stream(), new_stream()
    api.ingest(noisy, {"n": 0})
    assert api.get(f"/logstream/{noisy}/budget") == UNLIMITED
    ok(set_budget(api, noisy, **{unit: 1}))
    assert api.get(f"/logstream/{noisy}/budget") == UNLIMITED | {unit: 1}
    api.ingest(noisy, [{"n": 1}] * 1000)  # A request of any size has its turn.
    keyed = {"Idempotency-Key": "k"}
    for headers in (keyed, {"Content-Type": "text/plain"}):
        reply = api.post(noisy, {"n": 2}, headers)
        refused(reply, 503, f"'{noisy}' is over its budget of 1 ")
        assert reply.headers["Retry-After"]
    assert throttled(api, noisy, "rate") == 2
    api.ingest(quiet, [{"n": 1}] * 1000)
    ok(set_budget(api, noisy))
    api.ingest(noisy, {"n": 2}, keyed)
    assert api.count(noisy) == 1002


def test_a_stream_made_anew_has_no_budget_and_no_debt(api, stream):
    ok(api.create(stream))
    ok(set_budget(api, stream, bytesPerSecond=1))
    api.ingest(stream, {"m": "x" * 1000})
    ok(api.http.delete(f"/logstream/{stream}"))
    api.ingest(stream, "a line", {"Content-Type": "text/plain"})
    assert api.get(f"/logstream/{stream}/budget") == UNLIMITED


@pytest.mark.parametrize(
    "budget", [{"bytesPerSecond": 0}, {"eventsPerSecond": 1.5}, {"stagingBytes": "1G"}, {"rate": 1}]
)
def test_a_bad_budget_names_its_field(api, stream, budget):
    refused(set_budget(api, stream), 404)
    ok(api.create(stream))
    refused(set_budget(api, stream, **budget), 400, *budget)
    assert api.get(f"/logstream/{stream}/budget") == UNLIMITED


@given(st.integers(100, 5000), st.lists(st.integers(200, 20_000), min_size=1, max_size=8))
def test_a_flood_gets_its_rate_and_no_more(limit, sizes):
    now, stored, budget = 0.0, 0, StreamBudget(bytes_per_second=limit)
    rate = Rate(lambda: now)
    for now in range(100):  # noqa: B007
        group = sizes * 30
        taken = sum(group[: rate.admits(budget, group)])
        rate.charge(Totals(ingested_bytes=taken))
        stored += taken
    assert limit * now <= stored <= limit * (now + BURST_S) + max(sizes)


def test_no_stream_fills_staging(start_server):
    server = start_server(P_STAGING_MAX_SIZE="1000000")
    api, event = server.api, {"ts": NOVEMBER_2023, "m": "x"}

    def staged_by_flood(stream, **budget):
        ok(api.create(stream, {"X-P-Time-Partition": "ts"}))
        ok(set_budget(api, stream, **budget))
        (server.data / stream / "date=2023-11-14").write_text("in the way of every flush")
        batch = [event | {"n": n * 2654435761 % 2**32} for n in range(3000)]
        replies = (api.post(stream, batch) for _ in range(1000))
        refused(next(r for r in replies if r.is_error), 503, f"full for stream '{stream}'")
        assert throttled(api, stream, "staging") == 1
        return sum(path.stat().st_size for path in server.segments() if stream in path.parts)

    small = staged_by_flood("budgeted", stagingBytes=100_000)
    assert 100_000 <= small < 150_000
    assert 0.8 <= staged_by_flood("noisy") / (1_000_000 - small) < 0.9
    api.ingest("quiet", event)
    (server.data / "noisy" / "date=2023-11-14").unlink()
    eventually(lambda: api.post("noisy", event).status_code == 200)


def test_stalled_uploads_of_one_stream_leave_memory_for_the_others(start_server):
    server = start_server()
    headers = (
        "POST /api/v1/ingest HTTP/1.1\r\nHost: x\r\nAuthorization: Basic YWRtaW46YWRtaW4=\r\n"
        f"X-P-Stream: noisy\r\nContent-Length: {8 * 2**20}\r\n\r\n"
    )
    with ExitStack() as stack:
        uploads = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60))
            for _ in range(7)  # Six fill the budget.
        ]
        for upload in uploads:
            upload.sendall(headers.encode())
        server.api.ingest("quiet", {"m": "x" * 9 * 2**20})
        server.api.ingest("quiet", "a line", {"Content-Type": "text/plain"})
        eventually(lambda: 'budget="memory",stream="noisy"' in server.api.http.get("/metrics").text)
