"""Kill the real process, spoil its disk, and ask what a user would."""

import os
import resource
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from common.catalog.head import HEAD_TRUST_S
from tests.support.api import Api, eventually, ok, refused
from tests.support.deployments import arm, await_crash
from tests.support.shippers import Shippers

KEY = {"Idempotency-Key": "second"}


def numbers(api):
    return api.column("SELECT n FROM app ORDER BY n")


@pytest.mark.parametrize("ack", ["disk", "bucket"])
@pytest.mark.parametrize(
    "step",
    [
        *("claim.opened", "epoch.begun", "schema.agreed", "log.synced"),
        *("flush.uploaded", "flush.committed", "flush.deleted"),
        *("fold.written", "fold.published", "epoch.closed"),
    ],
)
def test_a_crash_after_any_step_keeps_each_event_once(start_server, step, ack):
    server = start_server(P_ACK=ack)
    server.api.ingest("app", {"n": 1})
    server.stop()
    server.start().api.flush("app")
    batch = [{"n": 2, "new": True}, {"n": 3}]

    arm(server, step)
    with suppress(httpx.TransportError):
        server.api.ingest("app", batch, KEY)
        server.api.flush("app")
        server.stop()
    await_crash(server)

    server.start()
    assert numbers(server.api) in ([1], [1, 2, 3])
    assert server.api.ingest("app", batch, KEY) == 2
    assert numbers(server.api) == [1, 2, 3]
    server.api.flush("app")
    assert numbers(server.api) == [1, 2, 3]
    assert len(server.files("app")) == 2
    eventually(lambda: not server.segments())


def test_a_crash_in_mid_delete_leaves_the_stream_deleted(start_server):
    server = start_server()
    server.api.ingest("app", {"n": 1})
    server.api.flush("app")
    server.api.ingest("app", {"n": 2})
    arm(server, "delete.marked")
    with pytest.raises(httpx.TransportError):
        server.api.http.delete("/logstream/app")
    await_crash(server)
    server.start().api.ingest("app", {"n": 3})
    assert numbers(server.api) == [3]


@pytest.mark.parametrize("keyed", [True, False], ids=["keyed", "not keyed"])
def test_sigkill_under_load(start_server, keyed):
    server = start_server(P_FLUSH_INTERVAL="0.2")
    with Shippers(server.url, "app", keyed=keyed) as shippers:
        for _ in range(4):
            server.kill()
            server.start()
            shippers.send_more(60)
    shippers.check(server.api)


def test_sigterm_under_load_leaves_everything_in_the_bucket(start_server):
    server = start_server()
    with Shippers(server.url, "app", keyed=False) as shippers:
        assert server.stop() == 0
    assert server.segments() == []
    shippers.check(start_server(P_STAGING_DIR="a-new-disk").api)


def test_rows_are_flushed_by_age_without_being_asked(start_server):
    server = start_server(P_FLUSH_INTERVAL="0.2")
    server.api.ingest("app", {"n": 1})
    eventually(lambda: list(server.data.glob("app/*/*.manifest.json")) and not server.segments())
    assert numbers(server.api) == [1]


def test_the_reply_follows_the_fsync(start_server, tmp_path):
    """Killing a process leaves its writes in the page cache, so make fsync itself fail."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os\n"
        "def fsync(descriptor, real=os.fsync):\n"
        "    if os.path.exists('fsync-fails'):\n"
        "        raise OSError(5, 'Input/output error')\n"
        "    real(descriptor)\n"
        "os.fsync = fsync\n"
    )
    server = start_server(PYTHONPATH=str(tmp_path))
    server.api.ingest("app", {"n": 1})
    (tmp_path / "fsync-fails").touch()
    refused(server.api.post("app", {"n": 2}, KEY), 503, "Input/output error")
    (tmp_path / "fsync-fails").unlink()
    assert numbers(server.api) == [1]
    server.api.ingest("app", {"n": 2}, KEY)
    server.kill()
    assert numbers(server.start().api) == [1, 2]


@pytest.mark.parametrize("tail", ["cut", "zeros"])
def test_a_torn_tail_is_cut_quietly(start_server, tail):
    server = start_server()
    server.api.ingest("app", {"n": 1})
    server.kill()
    [segment] = server.segments()
    frame = segment.read_bytes()
    segment.write_bytes(frame + (frame[:-9] if tail == "cut" else bytes(4096)))
    assert numbers(server.start().api) == [1]
    server.api.flush("app")
    assert numbers(server.api) == [1]
    assert "skidway_damaged_segments 0.0" in ok(server.api.http.get("/metrics")).text


@pytest.mark.parametrize(
    ("place", "left"),
    [
        pytest.param((0, 0), [2, 3], id="the first frame's magic"),
        pytest.param((1, 500), [1, 3], id="rows in the middle"),
        pytest.param((2, 500), [1, 2], id="the last frame's rows"),
        pytest.param((2, 10), [1, 2], id="the last frame's length"),
    ],
)
def test_damage_is_set_aside_and_reported_and_the_rest_is_saved(start_server, place, left):
    server = start_server()
    for n in (1, 2, 3):
        server.api.ingest("app", {"n": n})
    server.kill()
    [segment] = server.segments()
    data = bytearray(segment.read_bytes())
    frame, offset = place
    data[len(data) // 3 * frame + offset] ^= 0xFF
    segment.write_bytes(data)

    server.start().api.flush("app")
    assert numbers(server.api) == left
    assert [path.read_bytes() for path in (server.staging / "damaged").iterdir()] == [data]
    assert "are damaged" in server.log_path.read_text()
    assert "skidway_damaged_segments 1.0" in ok(server.api.http.get("/metrics")).text


def test_a_file_size_limit_gets_503_and_loses_nothing(start_server):
    server = start_server()
    with Shippers(server.url, "app", keyed=True) as shippers:
        process = psutil.Process(server.pid)
        process.rlimit(resource.RLIMIT_FSIZE, (500, resource.RLIM_INFINITY))
        eventually(lambda: 503 in shippers.statuses)
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        shippers.send_more()
    process.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    segments = server.segments()
    for _ in range(20):
        refused(server.api.post("app", {"id": -1}), 503, "File too large")
    assert server.segments() == segments
    server.kill()
    shippers.check(server.start().api)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "small-disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk takes root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_staging_disk_gets_503_and_loses_nothing(small_disk, start_server):
    server = start_server(P_STAGING_DIR=str(small_disk))
    with Shippers(server.url, "app", keyed=False) as shippers:
        with (small_disk / "filler").open("wb", buffering=0) as filler:
            while 503 not in shippers.statuses:
                with suppress(OSError):
                    filler.write(bytes(2**16))
        assert set(server.api.column("SELECT 1 FROM app LIMIT 1")) == {1}
        server.kill()
        (small_disk / "filler").unlink()
        server.start()
        shippers.send_more()
    shippers.check(server.api)


def test_a_burst_past_the_memory_budget_waits_its_turn(server, stream):
    body = b'{"m":"%b"}' % os.urandom(4_000_000).hex().encode()
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda _: Api(server.url).post(stream, body), range(12)))
    statuses = [reply.status_code for reply in replies]
    assert set(statuses) <= {200, 503}
    assert server.api.count(stream) == statuses.count(200) > 6


def test_a_stalled_upload_is_given_up(server):
    head = "POST /api/v1/ingest HTTP/1.1\r\nHost: x\r\nX-P-Stream: app\r\nContent-Length: 99\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(f"{head}Authorization: Basic YWRtaW46YWRtaW4=\r\n\r\n{{".encode())
        assert connection.recv(12) == b"HTTP/1.1 503"


def test_a_committed_segment_does_not_outlive_its_epoch(start_server):
    server = start_server()
    server.api.ingest("app", {"n": 1})
    arm(server, "flush.committed")
    server.stop()
    arm(server, "epoch.closed")
    await_crash(server.launch())
    assert server.segments() == []
    server.start().api.flush("app")
    assert numbers(server.api) == [1]
    assert server.stop() == 0


def test_a_stream_that_lost_its_head_is_not_written_over(start_server):
    server = start_server()
    server.api.ingest("app", {"n": 1})
    server.stop()
    head = server.data / "app" / ".stream" / "head.json"
    head.rename(server.folder / "saved")
    refused(server.start().api.post("app", {"n": 2}), 503, "head.json is missing")
    refused(server.api.create("app"), 503, "head.json is missing")
    (server.folder / "saved").rename(head)
    assert numbers(server.api) == [1]


def test_a_writer_whose_epoch_has_left_the_head_begins_another(start_server):
    server = start_server()
    ok(server.api.create("app"))
    head = server.data / "app" / ".stream" / "head.json"
    older = head.read_bytes()
    server.api.ingest("app", {"n": 1})
    head.write_bytes(older)
    time.sleep(HEAD_TRUST_S)
    server.api.ingest("app", {"n": 2})
    assert numbers(server.api) == [2]
    eventually(lambda: "was rolled back" in server.log_path.read_text())
    assert len(server.segments()) == 2
