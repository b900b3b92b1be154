"""The `skidway` command."""

import sys
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App

from common.checkpoints import Checkpoint, carry_on
from common.errors import CommandError, ServiceError, StartupError
from skidway.commands import demo, serve


def main(arguments: Sequence[str] | None = None, checkpoint: Checkpoint = carry_on) -> None:
    app = App(
        name="skidway",
        help="A log database on object storage. Settings come from P_* environment variables.",
        version=lambda: version("skidway"),
    )
    serve.register(app, checkpoint)
    demo.register(app)
    try:
        app(arguments)
    except (CommandError, StartupError, ServiceError) as error:
        sys.exit(f"skidway: {error}")
