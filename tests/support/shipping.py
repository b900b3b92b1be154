"""Run `skidway ship` in a folder of its own, and ask what arrived."""

import os
import random
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.api import eventually

CRASHABLE = [sys.executable, Path(__file__).with_name("crashing.py")]
NOISE = random.Random(1).randbytes(5000)


class Shipper:
    def __init__(self, server, stream, folder):
        self.server, self.stream, self.folder = server, stream, folder / "logs"
        self.state = folder / "state"
        self.folder.mkdir(parents=True)
        self._remarks = folder / "remarks"

    def launch(self, *arguments, env=(), **streams):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("P_")}
        own = {"P_URL": self.server.url, "XDG_STATE_HOME": str(self.state), "NO_PROXY": "*"}
        stream = [] if "--stream" in arguments else ["--stream", self.stream]
        return subprocess.Popen(
            [*CRASHABLE, "ship", *stream, *map(str, arguments)],
            cwd=self.folder,
            env=inherited | own | dict(env),
            **{"stdin": subprocess.PIPE} | streams,
        )

    def run(self, *arguments, status=0, stdin=b"", env=()):
        """What it said."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with self.launch(*arguments, env=env, **pipes) as process:
            try:
                self.output, remarks = process.communicate(stdin, timeout=120)
            finally:
                process.kill()
        assert process.returncode == status, remarks
        assert b"Traceback" not in remarks, remarks
        return remarks.decode()

    def crash(self, step, *arguments):
        self.arm(step)
        self.run(*arguments, status=-signal.SIGKILL)

    def arm(self, step):
        self.write("crash-at.draft", step).rename(self.folder / "crash-at")

    @contextmanager
    def started(self, *arguments):
        with self._remarks.open("wb") as log, self.launch(*arguments, stderr=log) as process:
            try:
                yield process
            finally:
                process.kill()
        assert "Traceback" not in self.remarks, self.remarks

    @contextmanager
    def following(self, *arguments, status=0):
        with self.started(*arguments) as process:
            yield process
            process.terminate()
            assert process.wait(60) == status, self.remarks

    @property
    def remarks(self):
        return self._remarks.read_text()

    def write(self, name, content, mode="wb"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return path

    def append(self, name, content):
        return self.write(name, content, "ab")

    def stored(self):
        reply = self.server.api.query(f"SELECT message FROM {self.stream}")
        return sorted(row["message"] for row in reply.json()) if reply.is_success else []

    def holds(self, *texts):
        assert self.stored() == sorted("".join(texts).splitlines())

    def comes_to_hold(self, *texts):
        eventually(lambda: len(self.stored()) >= len("".join(texts).splitlines()))
        self.holds(*texts)


def lines(word, count=3, start=0):
    return "".join(f"{word} line {number:06}\n" for number in range(start, start + count))


def open_files(process):
    return {Path(file.path).name for file in psutil.Process(process.pid).open_files()}
