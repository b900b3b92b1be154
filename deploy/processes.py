"""Start, watch and stop one server on loopback."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

START_TIMEOUT_S = 60
STOP_TIMEOUT_S = 40


class Process:
    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        port: int,
        folder: Path,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.command = list(command)
        self.port = port
        self.folder = folder
        self.env = dict(env or {})
        self.log_path = folder / f"{name}.log"
        self._popen: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def pid(self) -> int:
        assert self._popen
        return self._popen.pid

    @property
    def is_running(self) -> bool:
        return self._popen is not None and self._popen.poll() is None

    def launch(self) -> Self:
        if is_listening(self.port):
            raise RuntimeError(f"cannot start {self.name}: port {self.port} is taken")
        self.folder.mkdir(parents=True, exist_ok=True)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("P_", "AWS_"))}
        with self.log_path.open("ab") as log:
            self._popen = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=inherited | self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C goes to the parent, which stops things in order.
            )
        return self

    def wait_until_listening(self) -> Self:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not is_listening(self.port):
            if not self.is_running or time.monotonic() > deadline:
                raise RuntimeError(
                    f"{self.name} did not start:\n{self.log_path.read_text()[-2000:]}"
                )
            time.sleep(0.01)
        return self

    def start(self) -> Self:
        return self.launch().wait_until_listening()

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        """Return the exit status, or None if it was never started."""
        if self._popen is None:
            return None
        self._popen.send_signal(how)
        try:
            return self._popen.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            return self.kill()

    def kill(self) -> int | None:
        return self.stop(signal.SIGKILL)


def free_port() -> int:
    """A closed connection keeps the kernel from handing the port to anyone else for a minute."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()):
            listener.accept()[0].close()
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
