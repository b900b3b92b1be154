"""A server of one's own, for as long as one looks at some files."""

import ctypes
import os
import shlex
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

import httpx

from common.errors import CommandError
from common.events.parcel import TIME_COLUMN
from skidway.client.connection import call, connect
from skidway.client.streams import ALL_TIME, names
from skidway.shipping.crew import Crew

STOP_WITHIN_S = 30
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True, slots=True)
class LocalServer:
    url: str
    client: httpx.Client
    process: subprocess.Popen[bytes]
    log: Path

    def check(self) -> None:
        if self.process.poll() is not None:
            last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            reason = last.removeprefix("skidway: ").replace("P_ADDR", "--port")
            raise CommandError(f"the server has stopped: {reason}")

    def await_start(self, crew: Crew) -> None:
        """It is known by its own word, as something else may be listening on the port."""
        while b" is ready at " not in self.log.read_bytes() and not crew.await_signal(0.02):
            self.check()

    def invitation(self, stream: str) -> str | None:
        """How to look at the stream, if it has any events."""
        if stream not in names(self.client):
            return None
        sql = f'SELECT min({TIME_COLUMN}) AS first, max({TIME_COLUMN}) AS last FROM "{stream}"'
        (span,) = call(self.client, "POST", "/query", json={"query": sql, **ALL_TIME}).json()
        if not span:
            return None
        first, last = (datetime.fromisoformat(span[end]) for end in ("first", "last"))
        times = {"from": first, "to": last + timedelta(seconds=1)}
        place = {"stream": stream} | {end: f"{at:%Y-%m-%dT%H:%M:%S}Z" for end, at in times.items()}
        own_login = [name for name in ("P_API_KEY", "P_USERNAME", "P_PASSWORD") if os.getenv(name)]
        command = ["skidway", "query", "--url", self.url, "--stream", stream, "error"]
        return (
            f"Browse:  {self.url}/#/explore?{urlencode(place, safe=':')}\n"
            "Sign in: admin, with the password admin. Only this machine can connect.\n"
            f"Query:   {''.join(f'{name}= ' for name in own_login)}{shlex.join(command)}"
        )


@contextmanager
def local_server(folder: Path, port: int | None, *, is_kept: bool) -> Iterator[LocalServer]:
    """It takes none of the caller's settings, which may be those of a real deployment."""
    address = f"127.0.0.1:{port or _free_port()}"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("P_")}
    environment |= {"P_ADDR": address, "TMPDIR": str(folder.absolute())}
    log, prctl = folder / "server.log", ctypes.CDLL(None).prctl
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "skidway", "local-store"],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C comes to us alone.
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),  # Should we be killed.
        )
    try:
        with connect(address, {}) as client:
            yield LocalServer(f"http://{address}", client, process, log)
    finally:
        if is_kept:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_WITHIN_S)
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
