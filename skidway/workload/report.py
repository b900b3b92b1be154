"""What the history says, as a person reads it."""

import textwrap
from collections.abc import Iterator

import httpx

from skidway.client.output import remark
from skidway.client.terminal import Record, printable

INDENT = "   "
MAX_SQL_CHARS = 600


def report_lines(shapes: list[Record], width: int) -> Iterator[str]:
    def paragraph(text: str, first: str = INDENT) -> list[str]:
        return textwrap.wrap(
            printable(text),
            width,
            initial_indent=first,
            subsequent_indent=" " * len(first),
            break_on_hyphens=False,
        )

    for rank, shape in enumerate(shapes, 1):
        sql = shape["sql"] or f"(shape {shape['shape']}, whose SQL was not kept)"
        failures = f", {shape['failures']:,} failed" if shape["failures"] else ""
        yield from paragraph(sql[:MAX_SQL_CHARS] + "..." * (len(sql) > MAX_SQL_CHARS), f"{rank}. ")
        yield from paragraph(
            f"{shape['share']:.0%} of query time: {shape['totalMs']:,} ms. "
            f"Runs: {shape['runs']:,}{failures}. A run reads {shape['rowsScanned']:,} rows, in "
            f"{shape['filesRead']:,} of {shape['filesRead'] + shape['filesSkipped']:,} files."
        )
        for advice in shape["advice"]:
            yield from paragraph(advice["text"], f"{INDENT}{advice['kind']}: ")
        if shape["remark"]:
            yield from paragraph(f"No advice. {shape['remark']}")
        yield ""


def name_silent(reply: httpx.Response) -> None:
    if nodes := reply.headers.get("X-P-Incomplete"):
        remark(f"query node {nodes} does not answer, so its last queries may be missing")
