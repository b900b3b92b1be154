"""Put one question to the server, and write out its answer."""

import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import BinaryIO

import httpx

from common.errors import CommandError
from skidway.client import streams
from skidway.client.connection import call
from skidway.client.output import remark, write_lines
from skidway.client.replies import chunks, json_lines
from skidway.client.terminal import Record, Terminal, as_json, is_number

HISTOGRAM_BINS = 40
MAX_BARS = 2000
MAX_EMPTY_BYTES = 1_000_000  # A header or a footer for 1,000 columns is smaller.

_TIME = re.compile(r"\d{4}-\d\d-\d\d(T[\d:.]+Z?)?")


@dataclass(frozen=True, slots=True)
class Asker:
    """Each way to ask returns whether there were any rows."""

    client: httpx.Client
    span: dict[str, str]
    is_partial: bool
    format: str
    out: BinaryIO
    terminal: Terminal
    silent: set[str] = field(default_factory=set)  # Ingestors that the answer leaves out.

    def sql(self, statement: str) -> bool:
        if self.format in ("table", "chart"):
            return self._draw(*self._records(statement))
        wanted = "ndjson" if self.format == "json" else self.format
        beginning = bytearray()
        for chunk in chunks(self._post("/query", {"query": statement}, format=wanted)):
            beginning += chunk[: MAX_EMPTY_BYTES - len(beginning)]
            self.out.write(chunk)
        return len(beginning) == MAX_EMPTY_BYTES or _has_rows(bytes(beginning), self.format)

    def search(self, stream: str, text: str, limit: int | None, is_oldest_first: bool) -> bool:
        order = "oldest" if is_oldest_first else "newest"
        statement = streams.translated(self.client, stream, search=text, order=order)["sql"]
        if self.format != "table" or limit is None:
            return self.sql(f"{statement} LIMIT {limit}" if limit else statement)
        time_column = streams.info(self.client, stream)["timePartition"]
        found = list(self._records(f"{statement} LIMIT {limit + 1}")[1])
        shown = found[:limit] if is_oldest_first else found[:limit][::-1]
        write_lines(self.out, (self.terminal.log_line(record, time_column) for record in shown))
        if found[limit:]:
            remark(f"These are the {order} {limit} rows. For more, use --limit, or a pipe.")
        return bool(found)

    def histogram(self, stream: str, text: str) -> bool:
        if self.format in ("csv", "parquet"):
            raise CommandError("--histogram is a chart or JSON; for a file, use date_bin in SQL")
        body = {"filter": streams.translated(self.client, stream, search=text)["filter"]}
        if self.span == streams.ALL_TIME:
            info = streams.info(self.client, stream)
            if "firstEventAt" not in info:
                return False
            end = datetime.fromisoformat(info["latestEventAt"]) + timedelta(milliseconds=1)
            body |= {"startTime": info["firstEventAt"], "endTime": end.isoformat()}
        reply = self._post(f"{streams.path_of(stream)}/counts", body | {"bins": HISTOGRAM_BINS})
        reply.read()
        found = reply.json()
        if not any(found["counts"]):
            return False
        bins = [
            {"time": start.removesuffix("Z").removesuffix(".000000"), "count": count}
            for start, count in zip(found["starts"], found["counts"], strict=True)
        ]
        if self.format != "json":
            return self._draw(["time", "count"], bins)
        write_lines(self.out, map(as_json, bins))
        return True

    def _records(self, statement: str) -> tuple[list[str], Iterable[Record]]:
        reply = self._post("/query", {"query": statement}, streaming="true", fields="true")
        lines = json_lines(reply)
        return next(lines)["fields"], chain.from_iterable(lines)

    def _draw(self, fields: list[str], records: Iterable[Record]) -> bool:
        records = iter(records)
        first = list(islice(records, MAX_BARS + 1))
        if not first:
            return False
        can_chart = len(first) <= MAX_BARS and any(is_number(r.get(fields[-1])) for r in first)
        if self.format == "chart" and not can_chart:
            raise CommandError(f"a chart needs a number last, and at most {MAX_BARS} rows")
        is_over_time = len(fields) == 2 and _TIME.fullmatch(str(first[0].get(fields[0])))
        if can_chart and (self.format == "chart" or is_over_time):
            write_lines(self.out, self.terminal.chart(fields, first))
        else:
            write_lines(self.out, self.terminal.table(fields, chain(first, records)))
        return True

    def _post(self, path: str, body: Record, **options: str) -> httpx.Response:
        options |= {"partial": "true"} if self.is_partial else {}
        reply = call(self.client, "POST", path, json=self.span | body, params=options, stream=True)
        self.silent.update(reply.headers.get_list("X-P-Incomplete", split_commas=True))
        return reply


def _has_rows(result: bytes, result_format: str) -> bool:
    if result_format == "parquet":
        from pyarrow.parquet import read_metadata

        return bool(read_metadata(io.BytesIO(result)).num_rows)
    return result.count(b"\n") > (result_format == "csv")
