"""The `skidway` command."""

import os
import sys
from collections.abc import Sequence
from typing import Literal

from cyclopts import App, Parameter

from common.checkpoints import Checkpoint, carry_on
from common.errors import CommandError, ServiceError, StartupError
from skidway.commands import (
    backup,
    cluster,
    demo,
    import_parseable,
    operator,
    query,
    serve,
    ship,
    stream,
    workload,
)
from skidway.commands import open as open_files

BROKEN_PIPE = 141  # As a shell reports it.


def main(arguments: Sequence[str] | None = None, checkpoint: Checkpoint = carry_on) -> None:
    app = App(
        name="skidway",
        help="A log database on object storage.",
        help_epilogue=(
            "Servers read their settings from P_* variables. "
            "Clients sign in with P_USERNAME and P_PASSWORD, or P_API_KEY."
        ),
        help_format="plaintext",
        version=_version,
        default_parameter=Parameter(negative=()),
    )
    for resumable in (serve, ship, backup, import_parseable):
        resumable.register(app, checkpoint)
    for commands in (open_files, demo, query, stream, cluster, workload, operator):
        commands.register(app)

    @app.command
    def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
        """Print a completion script: source <(skidway completion bash)."""
        print(app.generate_completion(shell=shell))

    try:
        app(arguments)
    except BrokenPipeError:
        os._exit(BROKEN_PIPE)  # An ordinary exit would try to flush the output again.
    except (CommandError, StartupError, ServiceError, OSError) as error:
        sys.exit(f"skidway: {error}")


def _version() -> str:
    from importlib.metadata import version

    return version("skidway")
