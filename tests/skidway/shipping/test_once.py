"""Each line is stored once, whatever happens to the shipper, the server or the files in between."""

import gzip
import shutil

import pytest

from tests.support.access import new_key, new_role, privilege
from tests.support.api import eventually, ok
from tests.support.deployments import Standalone, arm, await_crash, running
from tests.support.shipping import Shipper, lines, open_files

BANNER = lines("banner", 2000)  # Longer than anything that a file is known by at a glance.


def compress(path, keep=False):
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    if not keep:
        path.unlink()


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    with running(Standalone(folder, P_MAX_EVENT_PAYLOAD_SIZE="20000")) as server:
        yield server


@pytest.mark.parametrize("step", ["ship.saved", "ship.answered", "ship.advanced"])
def test_a_killed_run_resumes_though_the_file_has_grown_and_moved(ship, step):
    path = ship.write("app.log", lines("old", 10))
    ship.crash(step, "app.log", "--batch", 4)
    ship.append("app.log", lines("late"))
    path.rename(path.with_name("app.log.1"))
    ship.write("app.log", lines("new"))
    assert "doubled" not in ship.run("app.log*", "--batch", 7)
    ship.holds(lines("old", 10), lines("late"), lines("new"))


def test_a_return_past_the_servers_window_is_named(start_server, stream, tmp_path):
    ship = Shipper(start_server(P_IDEMPOTENCY_WINDOW="0.001"), stream, tmp_path)
    ship.write("app.log", lines("a", 6))
    ship.crash("ship.answered", "app.log", "--batch", 3)
    said = ship.run("app.log")
    assert "app.log: bytes 0 to 28 may be doubled, as they were first tried over 0.001 s" in said
    assert said.count("doubled") == 1
    ship.holds(lines("a", 2), lines("a", 6))


def test_a_run_resumes_in_the_middle_of_a_compressed_file(ship):
    text = lines("packed", 100_000)
    ship.write("big.gz", gzip.compress(text.encode(), 1))
    for step in ("ship.advanced", "ship.advanced", "ship.answered"):
        ship.crash(step, "big.gz")
    assert 40_000 < len(ship.stored()) < 100_000
    ship.run("big.gz")
    ship.holds(text)


def rename(path):
    path.rename(f"{path}.1")


def copy_and_empty(path):
    shutil.copy(path, path.with_name("app-20260304.log"))
    path.write_bytes(b"")


def rename_and_compress(path):
    compress(path.rename(f"{path}-20260304"))


@pytest.mark.parametrize("asked", ["app.log", "app*"])
@pytest.mark.parametrize("rotate", [rename, copy_and_empty, rename_and_compress])
def test_rotation_while_the_shipper_is_stopped(ship, rotate, asked):
    path = ship.write("app.log", lines("old"))
    ship.run(asked)
    ship.append("app.log", lines("unsent"))
    rotate(path)
    ship.append("app.log", lines("old", 1) + lines("new", 9))
    ship.run(asked)
    ship.holds(lines("old"), lines("unsent"), lines("old", 1), lines("new", 9))


def test_files_that_begin_alike_or_are_equal_are_each_sent(ship):
    texts = {"a.log": BANNER, "a.log.1": BANNER + "one\n", "b.log": BANNER}
    for name, text in texts.items():
        ship.write(name, text)
    ship.run("*")
    later = {"c.log": BANNER, "a.log.2": BANNER + "two\n"}
    for name, text in later.items():
        ship.write(name, text)
    (ship.folder / "b.log").unlink()
    ship.write("b.log", BANNER + "made again\n")
    ship.run("a.log*", "b.log", "c.log")
    ship.holds(*texts.values(), *later.values(), BANNER, "made again\n")


def test_compressing_a_shipped_file_sends_only_what_was_left(ship):
    paths = [ship.write(f"{name}.log", lines(name)) for name in "abc"]
    compress(ship.write("d.log", lines("d")), keep=True)
    ship.run("*")
    ship.append("b.log", lines("b", start=3))
    ship.append("c.log", lines("c", start=3))
    compress(paths[0])
    compress(paths[1])
    compress(paths[2], keep=True)
    ship.run("*")
    ship.append("c.log", lines("c", start=6))
    ship.run("*")
    paths[2].unlink()
    assert "Sent 0 events" in ship.run("*")
    ship.holds(lines("a"), lines("b", 6), lines("c", 9), lines("d"))


def test_a_copy_that_lacks_the_last_lines_is_still_a_copy(ship):
    path = ship.write("app.log", lines("old"))
    ship.run("app.log*")
    shutil.copy(path, f"{path}.1")
    ship.append("app.log", "between the copy and the emptying\n")
    ship.run("app.log")
    ship.write("app.log", lines("new"))
    ship.run("app.log*")
    ship.holds(lines("old"), "between the copy and the emptying\n", lines("new"))


def test_a_file_that_went_with_lines_unsent_is_named(ship):
    path = ship.write("app.log", lines("old"))
    ship.crash("ship.saved", "app.log")
    path.write_text(lines("new"))
    assert "app.log: it went before all of it was sent" in ship.run("app.log", status=3)
    ship.holds(lines("new"))


def test_positions_belong_to_one_stream_while_it_exists(ship, api, new_stream):
    ship.write("app.log", lines("a"))
    ship.run("app.log")
    ship.run("app.log", "--url", ship.server.url.replace("127.0.0.1", "localhost") + "/")
    ship.holds(lines("a"))
    ship.run("app.log", "--stream", other := new_stream())
    assert api.count(other) == 3
    ship.run("app.log", "--again")
    ship.holds(lines("a") * 2)
    for is_created_again in (False, True):
        ok(api.http.delete(f"/logstream/{ship.stream}?purge=true"))
        if is_created_again:
            ok(api.create(ship.stream))
        assert "has been deleted" in ship.run("app.log")
        ship.holds(lines("a"))


def test_a_stream_that_is_restored_from_the_trash_has_each_line_once(ship, api):
    ship.write("app.log", lines("a"))
    ship.run("app.log")
    ok(api.http.delete(f"/logstream/{ship.stream}"))
    writer = new_key(api, new_role(api, privilege("writer", ship.stream)))  # Who sees no trash.
    assert "may be restored" in ship.run("app.log", env={"P_API_KEY": writer["apiKey"]})
    ship.append("app.log", lines("b"))
    assert "may be restored" in ship.run("app.log")
    ok(api.http.post(f"/trash/{ship.stream}/restore"))
    ship.holds(lines("a"), lines("b"))


def test_a_key_that_may_only_ingest_waits_out_a_budget_and_says_so_once(ship, api):
    key = new_key(api, new_role(api, privilege("ingestor", ship.stream)))
    login = {"P_API_KEY": key["apiKey"]}
    ship.write("app.log", lines("a"))
    ship.run("app.log", env=login)
    ok(api.http.put(f"/logstream/{ship.stream}/budget", json={"eventsPerSecond": 20}))
    ship.append("app.log", lines("b", 200))
    assert ship.run("app.log", "--batch", 20, env=login).count("over its budget") <= 1
    ship.holds(lines("a"), lines("b", 200))
    assert "may not ingest" in ship.run("app.log", "--stream", "other", env=login, status=1)


def test_two_shippers_share_positions_but_never_a_file(ship):
    ship.write("a.log", lines("a"))
    ship.write("b.log", lines("b"))
    with ship.following("-f", "a.log"):
        ship.comes_to_hold(lines("a"))
        assert "a.log: another skidway ship" in ship.run("*.log", status=3)
    assert "Sent 0 events" in ship.run("*.log")
    ship.holds(lines("a"), lines("b"))


def test_what_is_too_large_for_the_server_is_sent_in_pieces(small_server, stream, tmp_path):
    ship, long = Shipper(small_server, stream, tmp_path), "é" * 30_000
    ship.write("app.log", f"{lines('a', 3000)}{long}\n{lines('b')}")
    ship.crash("ship.answered", "app.log")
    assert "too long for the server" in ship.run("app.log")
    stored = ship.stored()
    assert stored[:3003] == (lines("a", 3000) + lines("b")).splitlines()
    assert "".join(stored[3003:]) == long


@pytest.mark.parametrize("step", ["claim.opened", "log.synced"])
def test_a_server_that_crashes_is_waited_for(small_server, stream, tmp_path, step):
    ship = Shipper(small_server, stream, tmp_path)
    ship.write("app.log", lines("a", 50))
    arm(small_server, step)
    with ship.started("app.log", "--batch", 10) as process:
        await_crash(small_server)
        eventually(lambda: "waiting for the server" in ship.remarks)
        assert "gave up" in ship.run("--patience", 0, stdin=b"piped\n", status=1)
        small_server.start()
        assert process.wait(60) == 0
    ship.holds(lines("a", 50))


def test_files_that_come_and_go_during_an_outage_are_not_lost(small_server, stream, tmp_path):
    ship, path = Shipper(small_server, stream, tmp_path), tmp_path / "logs/app.log"
    with ship.following("-F", "app.log", "*.gz", "--batch-buffer", 1) as process:
        small_server.kill()
        for name in "abc":
            ship.write("app.log", lines(name))
            eventually(lambda: "app.log" in open_files(process))
            path.rename(path.with_name(f"app.log.{name}"))
        compress(ship.folder / "app.log.b")
        small_server.start()
        ship.comes_to_hold(lines("a"), lines("b"), lines("c"))
    ship.run("app.log*")
    ship.holds(lines("a"), lines("b"), lines("c"))


def test_a_copy_waits_for_an_original_whose_older_lines_are_held_up(small_server, stream, tmp_path):
    ship = Shipper(small_server, stream, tmp_path)
    ship.write("app.log", lines("old"))
    small_server.kill()
    with ship.following("-F", "app.log*") as process:
        eventually(lambda: "waiting for the server" in ship.remarks)
        shutil.copy(ship.write("app.log", lines("new")), ship.folder / "app.log.1")
        eventually(lambda: "app.log.1" in open_files(process))
        small_server.start()
        ship.append("app.log", lines("last"))
        eventually(lambda: "last line 000002" in ship.stored())
    ship.run("app.log*")
    ship.holds(lines("old"), lines("new"), lines("last"))


def test_a_file_is_copied_and_emptied_while_its_first_batch_waits(small_server, stream, tmp_path):
    ship = Shipper(small_server, stream, tmp_path)
    for name in "abcde":  # The first four keep every sender busy.
        path = ship.write(f"{name}.log", lines(name))
    small_server.kill()
    with ship.following("-F", "*.log*", "--batch-buffer", 20) as process:
        eventually(lambda: "waiting for the server" in ship.remarks)
        ship.write("f.log", "")  # Once this is open, the others have been read.
        eventually(lambda: "f.log" in open_files(process))
        shutil.copy(path, ship.folder / "draft")
        ship.write("e.log", lines("new"))
        (ship.folder / "draft").rename(f"{path}.1")
        eventually(lambda: "e.log.1" in open_files(process))
        small_server.start()
        eventually(lambda: "new line 000002" in ship.stored())
    ship.run("*.log*")
    ship.holds(*map(lines, [*"abcde", "new"]))
