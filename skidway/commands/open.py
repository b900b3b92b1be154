"""`skidway open`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators

from common.errors import CommandError
from skidway.commands.ship import Choosing, Parsing, checked, refuse
from skidway.shipping.options import Filters, Following, Pace

PATIENCE_S = 120  # A server on this machine that is silent for so long has died.


def register(app: App) -> None:
    app.command(open_files, name="open", group="Getting started")


def open_files(
    *paths: str,
    stream: Annotated[str, Parameter(alias="-s")] = "logs",
    port: Annotated[int | None, Parameter(validator=validators.Number(gt=0, lt=65536))] = None,
    data: Path | None = None,
    filters: Choosing = None,
    parsing: Parsing = None,
) -> int:
    """Load files, folders and archives into a local server, and print its URL.

    Parameters
    ----------
    paths
        Log files, folders, globs, tar and zip archives, or - for standard input.
    stream
        The stream to load them into.
    port
        The port to listen on. By default a free one.
    data
        Keep the data in this folder. By default it is deleted on Ctrl-C.
    """
    from tempfile import TemporaryDirectory

    from common.catalog.names import writable_stream_name
    from skidway.shipping.crew import Crew
    from skidway.shipping.inputs.listing import STDIN, Inputs
    from skidway.shipping.opening import local_server
    from skidway.shipping.report import Report
    from skidway.shipping.running import Shipment

    if not paths and sys.stdin.isatty():
        refuse("name some files, folders or archives")
    name, parsing, crew = writable_stream_name(stream), checked(parsing), Crew()
    with ExitStack() as stack:
        folder = data or Path(stack.enter_context(TemporaryDirectory(prefix="skidway-")))
        folder.mkdir(parents=True, exist_ok=True)
        server = stack.enter_context(local_server(folder, port, is_kept=data is not None))
        server.await_start(crew)
        report = Report(has_bar=True)
        if not crew.signal:
            inputs = Inputs(paths or [STDIN], filters or Filters(), is_recursive=True, own=folder)
            shipment = Shipment(
                inputs, parsing, Pace(patience=PATIENCE_S), Following(), report, crew
            )
            shipment.send(server.client, name, folder / "positions" / f"{name}.sqlite", grace_s=0)
            report.summarise("Loaded")
        if crew.signal:
            return 128 + crew.signal
        if not (invitation := server.invitation(name)):
            raise CommandError("there is nothing to show, as no log lines were found")
        fate = f"The data stays in {data}." if data else "That deletes the loaded copy."
        print(f"{invitation}\nPress Ctrl-C to stop. {fate}", flush=True)
        while not crew.await_signal(1):
            server.check()
    return report.status
