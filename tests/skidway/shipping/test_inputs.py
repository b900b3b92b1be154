"""Which files are read, how they are unpacked, and what the user is told."""

import bz2
import gzip
import json
import lzma
import os
import pty
import signal
from contextlib import suppress

import pytest

from common.web.bodies import zstd
from tests.support.api import ok
from tests.support.shipping import NOISE, lines


def test_empty_unterminated_and_large_files_in_one_glob(ship, api):
    large = lines("large", 120_000)
    ship.write("empty.log", "")
    ship.write("a/unterminated.log", "first\r\nlast")
    ship.write("a/b/c/large.log", large)
    ship.write("a/other.txt", lines("other"))
    assert "Sent 120,002 events" in ship.run("**/*.log")
    ship.holds("first\nlast\n", large)
    sql = f"""SELECT message FROM {ship.stream} WHERE file LIKE '%large.log' ORDER BY "offset" """
    assert api.column(sql) == large.splitlines()
    said = ship.run("**/*.log", "a/unterminated.log")
    assert "Sent 0 events" in said
    assert "2 files had nothing new" in said


def test_odd_bytes_names_and_encodings(ship):
    ship.write("latin.log", b"caf\xe9 au lait\nwith a \0 in it\n")
    ship.write("windows.log", "grüße\r\nzwei\r\n".encode("utf-16"))
    ship.write("hole.log", bytes(100_000) + b"after a hole\n")
    ship.write(os.fsdecode(b"na\xffme [1].log"), "odd name\n")
    ship.run("*.log")
    ship.holds("caf\ufffd au lait\nwith a \0 in it\ngrüße\nzwei\nafter a hole\nodd name\n")


def test_folders_are_filtered_and_a_linked_file_is_read_once(ship):
    for name in ("a.log", "d/b.log", "d/debug.log", "d/c.txt", "d/old/e.log", "../away/f.log"):
        ship.write(name, f"{name}\n")
    ship.write("d/image.log", NOISE)
    (ship.folder / "link.log").symlink_to("a.log")
    (ship.folder / "d/loop").symlink_to("..")
    (ship.folder / "d/away").symlink_to("../../away")
    os.mkfifo(ship.folder / "d/fifo.log")
    filters = "--include", "*.log", "--exclude", "debug*", "--exclude-dir", "old"
    assert "image.log: skipped, as it is not text" in ship.run("-R", *filters, ".")
    ship.holds("a.log\nd/b.log\n")
    ship.run("-R", "-L", ".", "--readers", 1, *filters)
    ship.holds("a.log\nd/b.log\n../away/f.log\n")


def test_compression_is_known_by_content(ship):
    kinds = {"a": gzip.compress, "b": bz2.compress, "c": lzma.compress, "d": zstd.compress}
    for name, compress in kinds.items():
        ship.write(name, compress(lines(name).encode()) + compress(lines(name, start=3).encode()))
    ship.write("plain.gz", lines("plain"))
    said = ship.run("-z", "*")
    assert "plain.gz: it is not gzip" in said
    assert "/a:" not in said
    ship.holds(*(lines(name, 6) for name in kinds), lines("plain"))


def test_what_cannot_be_read_is_named_and_the_rest_is_sent(ship):
    text = lines("packed", 20_000)
    packed = gzip.compress(text.encode())
    ship.write("cut.gz", packed[: len(packed) // 2])
    ship.write("good.log", lines("good"))
    ship.write("bin\x1b[2J", NOISE)
    (ship.folder / "folder").mkdir()
    names = "cut.gz", "good.log", "bin\x1b[2J", "folder", "missing.log", "*.none"
    said = ship.run(*names, status=3)
    for phrase in (
        "cut.gz: it is damaged",
        "bin\\x1b[2J: it is not text",
        "add -R",
        "*.none: there",
    ):
        assert phrase in said
    assert "5 files could not be read" in said
    assert 5000 < len(ship.stored()) < 15_000
    ship.write("cut.gz", packed)
    ship.run("cut.gz")
    ship.holds(text, lines("good"))


def test_standard_input(ship):
    ship.run(stdin=b"implicit\nunterminated")
    ship.write("file.log", "file\n")
    ship.run("file.log", "-", stdin=gzip.compress(lines("packed", 70_000).encode()))
    ship.holds("implicit\nunterminated\nfile\n", lines("packed", 70_000))


def test_a_pipe_is_flushed_without_another_line_and_on_ctrl_c(ship):
    with ship.started() as process:
        os.write(process.stdin.fileno(), b"first\nunfini")
        ship.comes_to_hold("first\n")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    ship.holds("first\nunfini\n")
    assert not ship.state.exists()


def test_a_dry_run_prints_and_neither_sends_nor_saves(ship):
    ship.write("a.log", lines("a"))
    ship.write("b.log", '{"n": 1}\n')
    assert "Read 4 events" in ship.run("--dry-run", "*.log")
    events = [json.loads(line) for line in ship.output.splitlines()]
    assert [event.get("message") or event["n"] for event in events] == [*lines("a").splitlines(), 1]
    assert ship.stored() == []
    assert not ship.state.exists()


def test_a_time_that_cannot_be_read_is_named(ship):
    ship.write("a.csv", "time,n\n14. März 2026,1\n")
    ship.write("b.log", '{"time": "10:00:00"}\n')
    ship.write("c.log", "10:00:00 started\n")
    ship.write("durations.csv", "time,n\n12.5 ms,1\n")
    said = ship.run("--dry-run", "*")
    for example in ("14. März 2026", "10:00:00", "10:00:00 started"):
        assert f"the time in {example!r} fits no known format" in said
    assert "durations.csv" not in said


def test_refused_events_are_named_and_kept(ship, api):
    ok(api.create(ship.stream, {"X-P-Time-Partition": "at", "X-P-Time-Partition-Limit": "30d"}))
    ship.write("a.log", '{"at": "2001-01-01T00:00:00Z", "message": "ancient"}\n')
    said = ship.run("a.log", status=4)
    assert "a.log: 1 event in bytes 0 to 53 refused" in said
    assert "ancient" in str(api.get(f"/logstream/{ship.stream}/rejected"))


@pytest.mark.parametrize(
    ("arguments", "env", "status", "phrase"),
    [
        pytest.param(["--tail"], {}, 2, "need -f or -F", id="tail without follow"),
        pytest.param(["--batch", "0"], {}, 2, "--batch", id="empty batches"),
        pytest.param(["--stream", "a/b"], {}, 2, "cannot name a stream", id="bad stream"),
        pytest.param(["--state", "a.log/x"], {}, 1, "--state", id="no place for positions"),
        pytest.param(["--url", "ftp://127.0.0.1"], {}, 1, "--url", id="not HTTP"),
        pytest.param([], {"P_PASSWORD": "wrong"}, 1, "wrong credentials", id="wrong password"),
    ],
)
def test_mistakes_end_the_run_with_nothing_sent(ship, arguments, env, status, phrase):
    ship.write("a.log", lines("a", 200_000))
    assert phrase in ship.run("a.log", *arguments, env=env, status=status)
    assert ship.stored() == []


def test_a_terminal_gets_a_progress_bar(ship):
    ship.write("a.log", lines("a", 1000))
    screen, keyboard = pty.openpty()
    shown = b""
    with ship.launch("a.log", stderr=keyboard, env={"TERM": "xterm"}) as process:
        os.close(keyboard)
        with suppress(OSError):  # The other end has closed.
            while piece := os.read(screen, 65536):
                shown += piece
        assert process.wait() == 0
    os.close(screen)
    assert b"14.0/14.0 kB" in shown
    assert b"Sent 1,000 events (14.0 kB) from 1 file" in shown
