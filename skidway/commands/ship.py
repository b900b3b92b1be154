"""`skidway ship`."""

import signal
import sys
from pathlib import Path
from typing import Annotated, NoReturn

from cyclopts import App, Parameter

from common.checkpoints import Checkpoint
from common.errors import CommandError, ServiceError
from skidway.commands.options import DEFAULT_URL, Url
from skidway.shipping.formats.options import FormatError, ParseOptions
from skidway.shipping.options import Filters, Following, Pace

USAGE = 2

Parsing = Annotated[ParseOptions | None, Parameter(name="*", group="Parsing")]
Choosing = Annotated[Filters | None, Parameter(name="*", group="Choosing files")]


def register(app: App, checkpoint: Checkpoint) -> None:
    @app.command(group="Loading")
    def ship(
        *paths: str,
        url: Url = DEFAULT_URL,
        stream: Annotated[str | None, Parameter(alias="-s")] = None,
        recursive: Annotated[bool, Parameter(alias="-R")] = False,
        gunzip: Annotated[bool, Parameter(alias="-z")] = False,
        state: Path | None = None,
        again: bool = False,
        dry_run: bool = False,
        filters: Choosing = None,
        following: Annotated[Following | None, Parameter(name="*", group="Following")] = None,
        parsing: Parsing = None,
        pace: Annotated[Pace | None, Parameter(name="*", group="Pace")] = None,
    ) -> int:
        """Send log files to a stream, each line exactly once.

        Exits with 0 once every line is stored, 1 if it cannot go on, 2 for bad usage,
        3 if a file could not be read, and 4 if the server refused some events.

        Parameters
        ----------
        paths
            Files, archives, globs such as 'logs/**/*.log', or - for standard input.
        stream
            The stream, which is created if need be.
        recursive
            Read the files in folders, at any depth.
        gunzip
            Warn of files that are not gzip. Compressed files are recognised without this.
        state
            The folder for positions. By default ~/.local/state/skidway.
        again
            Forget what has been sent of these files, and send it again.
        dry_run
            Print the events as JSON lines. Send and save nothing.
        """
        from platformdirs import user_state_path

        from common.catalog.names import writable_stream_name
        from skidway.client.connection import connect
        from skidway.shipping.crew import Crew
        from skidway.shipping.inputs.listing import STDIN, Inputs
        from skidway.shipping.report import Report
        from skidway.shipping.running import Shipment, ledger_path

        following, state = following or Following(), state or user_state_path("skidway")
        if (following.poll or following.tail) and not following.is_on:
            refuse("--poll and --tail need -f or -F")
        if not paths and sys.stdin.isatty():
            refuse("name some files, or pipe lines in")
        if stream is None and not dry_run:
            refuse("name the stream with --stream")
        try:
            name = writable_stream_name("logs" if stream is None else stream)
        except ServiceError as error:
            refuse(f"--stream: {error}")

        inputs = Inputs(paths or [STDIN], filters or Filters(), recursive, state)
        parsing, crew = checked(parsing), Crew()
        report = Report(has_bar=not dry_run)
        shipment = Shipment(inputs, parsing, pace or Pace(), following, report, crew, gunzip)
        if dry_run:
            shipment.rehearse()
        else:
            client = connect(url)
            ledger = None if set(paths) <= {STDIN} else ledger_path(state, client.base_url, name)
            try:
                shipment.send(client, name, ledger, again=again, checkpoint=checkpoint)
            except CommandError:
                if report.events:
                    report.summarise("Sent")
                raise
        report.summarise("Read" if dry_run else "Sent")
        is_ordinary_end = following.is_on and crew.signal == signal.SIGTERM and crew.has_finished
        return 128 + crew.signal if crew.signal and not is_ordinary_end else report.status


def checked(parsing: ParseOptions | None) -> ParseOptions:
    from skidway.shipping.formats.detecting.files import check

    parsing = parsing or ParseOptions()
    try:
        check(parsing)
    except FormatError as error:
        refuse(str(error))
    return parsing


def refuse(complaint: str) -> NoReturn:
    print(f"skidway: {complaint}", file=sys.stderr)
    sys.exit(USAGE)
