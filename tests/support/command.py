"""The `skidway` command, in a pipe or on a terminal."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import contextmanager, suppress


def _launch(server, arguments, env, **streams):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("P_")}
    env = inherited | {"P_URL": server.url, "NO_PROXY": "*", "COLUMNS": "100"} | env
    command = [sys.executable, "-m", "skidway", *map(str, arguments)]
    return subprocess.Popen(command, env=env, stderr=subprocess.PIPE, **streams)


@contextmanager
def started(server, *arguments, **env):
    with _launch(server, arguments, env, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def run(server, *arguments, status=0, **env):
    """Its output as bytes, and its remarks as text."""
    with started(server, *arguments, **env) as process:
        output, remarks = process.communicate(timeout=120)
    assert process.returncode == status, remarks
    assert b"Traceback" not in remarks, remarks
    return output, remarks.decode()


def records(server, *arguments, **options):
    return [json.loads(line) for line in run(server, *arguments, **options)[0].splitlines()]


def on_a_terminal(server, *arguments):
    """Its lines, without their colours."""
    screen, keyboard = pty.openpty()
    shown = b""
    with _launch(server, arguments, {}, stdout=keyboard) as process:
        os.close(keyboard)
        with suppress(OSError):  # Linux's way to say that the other end has closed.
            while piece := os.read(screen, 65536):
                shown += piece
        assert process.wait() == 0, process.stderr.read()
    os.close(screen)
    return re.sub(r"\x1b\[\d+m", "", shown.decode()).splitlines()
