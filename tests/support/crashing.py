"""The real server, which sends itself SIGKILL at the step named in the file `crash-at`."""

import os
import signal
from pathlib import Path

from skidway.cli import main


def crash_if_armed(step):
    trigger = Path("crash-at")
    if trigger.exists() and trigger.read_text() == step:
        trigger.unlink()
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(checkpoint=crash_if_armed)
