"""`skidway open`, and the archives that people bring to it."""

import gzip
import io
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import tarfile
import zipfile
from contextlib import contextmanager
from urllib.parse import parse_qs

import psutil

from deploy.processes import free_port
from tests.support.api import Api, eventually
from tests.support.shipping import NOISE, lines


def tar(members, mode="w"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(content), 1_700_000_000
            archive.addfile(entry, io.BytesIO(content))
        link = tarfile.TarInfo("link.log")
        link.type, link.linkname = tarfile.SYMTYPE, "elsewhere.log"
        archive.addfile(link)
    return packed.getvalue()


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def event(message, day):
    return b'{"time": "2024-03-%02dT10:00:00.5Z", "message": "%b"}\n' % (day, message.encode())


@contextmanager
def opened(folder, *arguments):
    """The process, and what it prints before it settles down."""
    (folder / "temporary").mkdir(exist_ok=True)
    # The settings of some real deployment, which it must not take for its own.
    env = os.environ | {"TMPDIR": str(folder / "temporary"), "P_PASSWORD": "x", "P_MODE": "query"}
    command = [sys.executable, "-m", "skidway", "open", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=folder, env=env, text=True, **pipes) as process:
        try:
            said = ""
            while "Ctrl-C" not in said and (line := process.stdout.readline()):
                said += line
            yield process, said
        finally:
            process.kill()


def have_ended(processes):
    try:
        return all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in processes)
    except psutil.NoSuchProcess:
        return False


def test_files_folders_and_archives_are_served_until_ctrl_c(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    (logs / "first.log").write_bytes(event("an error in a folder", 1))
    (logs / "image.png").write_bytes(NOISE)
    inner = zipped({"deep.log.gz": gzip.compress(event("nested", 3))})
    members = {"../escaped.log": event("in a tar", 9), "inner.zip": inner}
    (tmp_path / "bundle.tgz").write_bytes(tar(members, "w:gz"))

    with opened(tmp_path, "logs", "bundle.tgz") as (process, said):
        assert "image.png: skipped" in said
        assert "Loaded 3 events" in said
        url, place = re.search(r"(http://127.0.0.1:\d+)/#/explore\?(\S+)", said).groups()
        asked = {name: value for name, (value,) in parse_qs(place).items()}
        assert (asked["from"], asked["to"]) == ("2024-03-01T10:00:00Z", "2024-03-09T10:00:01Z")
        sql = f"SELECT file FROM {asked['stream']} ORDER BY timestamp"
        files = Api(url).column(sql, startTime=asked["from"], endTime=asked["to"])
        inside = ["logs/first.log", "bundle.tgz/inner.zip/deep.log.gz", "bundle.tgz/../escaped.log"]
        assert files == [f"{tmp_path}/{name}" for name in inside]

        words = shlex.split(re.search(r"Query: +P_PASSWORD= (.*)", said)[1])
        proxy = {"HTTP_PROXY": f"http://127.0.0.1:{free_port()}"}  # Which nothing listens on.
        found = subprocess.check_output([sys.executable, "-m", *words], env=proxy)
        assert b"an error in a folder" in found

        helpers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    eventually(lambda: have_ended(helpers))
    left = sorted(path.name for path in tmp_path.rglob("*"))
    assert left == ["bundle.tgz", "first.log", "image.png", "logs", "temporary"]


def test_a_kept_folder_takes_only_new_lines_and_no_server_outlives_a_kill(tmp_path):
    for day in (1, 2):
        with (tmp_path / "app.log").open("ab") as log:
            log.write(event("hello", day))
        with opened(tmp_path, ".", "--data", "kept") as (process, said):
            assert "Loaded 1 event " in said
            assert Api(re.search(r"http://[\d.:]+", said)[0]).count("logs") == day
            helpers = psutil.Process(process.pid).children()
        eventually(lambda helpers=helpers: have_ended(helpers))


def test_nothing_to_show_is_an_error(tmp_path):
    with opened(tmp_path, "missing.log") as (process, said):
        assert process.wait(60) == 1
    assert "missing.log: there is no such file" in said
    assert not list((tmp_path / "temporary").iterdir())


def test_a_taken_port_is_blamed_on_its_option(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        with opened(tmp_path, ".", "--port", port) as (process, said):
            assert process.wait(30) == 1
    assert f"--port: cannot listen on 127.0.0.1:{port}" in said


def test_an_archive_is_shipped_once(ship):
    members = {"a.log": lines("a", 10).encode(), "b.log": lines("a", 10).encode(), "c": NOISE}
    ship.write("logs.zip", zipped({"inner.tar": tar(members)}))
    ship.crash("ship.answered", "logs.zip", "--batch", 4)
    assert "logs.zip/inner.tar/c: skipped" in ship.run("logs.zip")
    ship.holds(lines("a", 10) * 2)


def test_broken_archives_are_named(ship):
    whole = tar({"a.log": b"before the damage\n", "b.log": b"after it\n"})
    ship.write("damaged.tar", whole[:1024] + NOISE[:512] + whole[1536:])
    ship.write("cut.zip", zipped({"a.log": lines("cut")})[:-30])
    nested = b"too deep\n"
    for _ in range(4):
        nested = zipped({"z": nested})
    ship.write("nested.zip", nested)
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w|") as archive:
        entry = tarfile.TarInfo("header")
        entry.type, entry.size = tarfile.GNUTYPE_LONGNAME, 2**21
        archive.addfile(entry, io.BytesIO(bytes(entry.size)))
    ship.write("header.tar", packed.getvalue())

    said = ship.run("*", status=3)
    for phrase in ("damaged.tar: it is dam", "cut.zip: it is dam", "3 deep", "header is too long"):
        assert phrase in said
    ship.holds("before the damage\n")
