"""`skidway query` and `skidway tail`."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter, validators

from common.errors import CommandError
from skidway.commands.options import DEFAULT_URL, Url

Stream = Annotated[str | None, Parameter(alias="-s")]
Format = Literal["table", "chart", "json", "csv", "parquet"]

INCOMPLETE = 3
ROWS_ON_A_TERMINAL = 100
SUFFIXES = {".csv": "csv", ".parquet": "parquet"}

_SQL = re.compile(r"[\s(]*(--|/\*|(select|with|explain|describe|values)\s)", re.IGNORECASE)
_SURELY_SQL = re.compile(r"\s*select\s.*\sfrom\s", re.IGNORECASE | re.DOTALL)


def register(app: App) -> None:
    app.command(query, group="Reading")
    app.command(tail, group="Reading")


def query(
    *words: str,
    url: Url = DEFAULT_URL,
    stream: Stream = None,
    since: str | None = None,
    start: Annotated[str | None, Parameter(name="--from")] = None,
    end: Annotated[str | None, Parameter(name="--to")] = None,
    result_format: Annotated[Format | None, Parameter(name="--format")] = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    limit: Annotated[int | None, Parameter(alias="-n", validator=validators.Number(gt=0))] = None,
    oldest_first: bool = False,
    histogram: bool = False,
    partial: bool = False,
) -> int:
    """Run SQL, or search a stream.

    Exits with 1 if the query failed, and 3 if the answer leaves out a silent ingestor.

    Parameters
    ----------
    words
        SQL, or a search such as 'timeout status>=500 -service:cart'.
    stream
        The stream to search. Not needed if there is only one.
    since
        How far to look back, such as 15m, 2h or 7d. By default, all time.
    start
        The earliest time, such as '2026-03-04 10:00'. Without a zone it is UTC.
    end
        The first time to leave out.
    result_format
        By default a table on a terminal, JSON lines in a pipe, or what --output's name implies.
    output
        Write to this file.
    limit
        The most rows of a search. By default 100 on a terminal, and else all.
    oldest_first
        Take a search's oldest rows first, and not its newest.
    histogram
        Count a search's rows over time.
    partial
        Answer even though an ingestor is silent.
    """
    from skidway.client import streams
    from skidway.client.asking import Asker
    from skidway.client.connection import connect
    from skidway.client.output import destination, remark, terminal

    text = " ".join(words)
    is_sql = (_SURELY_SQL if stream else _SQL).match(text)
    if is_sql and (limit or oldest_first or histogram):
        raise CommandError("--limit, --oldest-first and --histogram go with a search, not with SQL")
    if since and (start or end):
        raise CommandError("use either --since, or --from and --to")
    first = since or start
    span = {"startTime": first, "endTime": "now"} if first else dict(streams.ALL_TIME)
    span |= {"endTime": end} if end else {}
    is_terminal = output is None and sys.stdout.isatty()
    implied = SUFFIXES.get(output.suffix.lower()) if output else None
    chosen = result_format or implied or ("table" if is_terminal else "json")
    if chosen == "parquet" and is_terminal:
        raise CommandError("Parquet is not for a terminal; add --output FILE")

    flags = {"startTime": "--since" if since else "--from", "endTime": "--to"}
    with connect(url) as client, destination(output) as out, _called(flags):
        asker = Asker(client, span, partial, chosen, out, terminal(out))
        if is_sql:
            has_rows = asker.sql(text)
        elif histogram:
            has_rows = asker.histogram(stream or streams.only_stream(client), text)
        else:
            limit = limit or (ROWS_ON_A_TERMINAL if chosen == "table" else None)
            has_rows = asker.search(
                stream or streams.only_stream(client), text, limit, oldest_first
            )
    if not has_rows:
        edges = (f"from {start}" if start else "") + (f" until {end}" if end else "")
        remark(f"No rows {f'in the last {since}' if since else edges.strip() or 'in all time'}.")
    if asker.silent:
        remark(f"Incomplete: ingestor {', '.join(sorted(asker.silent))} did not answer.")
    return INCOMPLETE if asker.silent else 0


@contextmanager
def _called(flags: dict[str, str]) -> Iterator[None]:
    """The server complains of a request's fields, which the user knows as flags."""
    try:
        yield
    except CommandError as error:
        if not str(error).startswith(tuple(flags)):
            raise
        text = re.sub("|".join(flags), lambda field: flags[field[0]], str(error))
        raise CommandError(text) from error


def tail(
    *words: str,
    url: Url = DEFAULT_URL,
    stream: Stream = None,
    lines: Annotated[
        int, Parameter(alias="-n", validator=validators.Number(gte=0, lte=10**4))
    ] = 10,
    result_format: Annotated[Literal["text", "json"] | None, Parameter(name="--format")] = None,
) -> None:
    """Show a stream's rows as they arrive.

    Parameters
    ----------
    words
        A search that rows must match, such as 'level:error'.
    stream
        The stream. Not needed if there is only one.
    lines
        How many of the latest rows to show first.
    result_format
        By default text on a terminal, and JSON lines in a pipe.
    """
    from skidway.client import streams
    from skidway.client.connection import connect
    from skidway.client.output import terminal, write_lines
    from skidway.client.tailing import follow
    from skidway.client.terminal import as_json

    out = sys.stdout.buffer
    is_text, screen = result_format == "text" if result_format else out.isatty(), terminal(out)
    with connect(url) as client:
        stream = stream or streams.only_stream(client)
        time_column = streams.info(client, stream)["timePartition"]
        condition = streams.translated(client, stream, search=" ".join(words))["filter"]
        for rows in follow(client, stream, condition, lines):
            write_lines(
                out,
                (screen.log_line(row, time_column) if is_text else as_json(row) for row in rows),
            )
