"""`skidway export-workload` and `skidway advise`."""

import sys
import time
from datetime import date, timedelta
from typing import Annotated

from cyclopts import App, Parameter, validators

from common.clock import to_datetime
from common.errors import CommandError, excerpt
from skidway.commands.options import DEFAULT_URL, Url


def register(app: App) -> None:
    app.command(advise, group="Managing")
    app.command(export_workload, group="Managing")


def export_workload(
    dest: str,
    /,
    *,
    url: Url = DEFAULT_URL,
    day: Annotated[str | None, Parameter(name="--date")] = None,
    daily: bool = False,
    literals: bool = False,
    replace: bool = False,
) -> None:
    """Write the catalog and a day's queries as Parquet, under DEST/YYYY/MM/DD/.

    Parameters
    ----------
    dest
        A folder, or an address such as s3://bucket. If any P_EXPORT_S3_* or the like is set, it is
        reached by those, and else by P_S3_*.
    day
        The UTC day: today (the default), yesterday, or a date such as 2026-03-04.
    daily
        Keep running, and export each day once it is over.
    literals
        Leave values unmasked. Plans have them only if the server has P_QUERY_HISTORY_LITERALS.
    replace
        Write a finished day again, though it is there.
    """
    from skidway.client.connection import connect
    from skidway.client.output import remark, show
    from skidway.stores import open_address
    from skidway.workload.export import Exporter

    if daily and (day or replace):
        raise CommandError("--daily goes with neither --date nor --replace")
    chosen = _parse_day(day or "today")
    with connect(url) as client:
        store = open_address(dest, "EXPORT", writable=True)
        exporter = Exporter(client, store, literals, time.time_ns)
        if daily:
            exporter.run_daily()
        elif not replace and exporter.is_done(chosen):
            remark(f"{chosen} is there already; --replace writes it again")
        elif written := exporter.export(chosen):
            show([written])


def advise(
    *,
    url: Url = DEFAULT_URL,
    since: str = "1d",
    limit: Annotated[int, Parameter(alias="-n", validator=validators.Number(gt=0, lte=1000))] = 10,
) -> None:
    """Name the costliest shapes of query, and the partition, filter or view that would help each.

    Parameters
    ----------
    since
        How far to look back, such as 2h or 7d.
    limit
        How many shapes.
    """
    from skidway.client.connection import call, connect
    from skidway.client.output import remark, show, terminal, write_lines
    from skidway.workload.report import name_silent, report_lines

    with connect(url) as client:
        reply = call(client, "GET", "/workload/advice", params={"startTime": since, "limit": limit})
    name_silent(reply)
    shapes, out = reply.json(), sys.stdout.buffer
    if not shapes:
        remark(f"The history has no queries since {since}")
    elif out.isatty():
        write_lines(out, report_lines(shapes, terminal(out).width))
    else:
        show(shapes)


def _parse_day(text: str) -> date:
    today = to_datetime(time.time_ns()).date()
    named = {"today": today, "yesterday": today - timedelta(1)}
    try:
        day = named.get(text) or date.fromisoformat(text)
    except ValueError:
        raise CommandError(f"--date: {excerpt(text)} is not a date like {today}") from None
    if not date(1970, 1, 1) <= day <= today:
        raise CommandError(f"--date: {day} is not between 1970 and today, in UTC")
    return day
