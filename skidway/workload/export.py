"""Write a day's five files.

All are made before any is put in place, so a fault at the server changes nothing. `tables.parquet`
goes last, and says whether the day was over. A day that was is not written again unasked: by then
the history may have lost some of it.
"""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from common.clock import Clock, to_datetime
from common.errors import CommandError, ServiceError
from common.store.base import ObjectStore
from querier.workload.catalog import Contents
from querier.workload.records import Operator, Outline, PastQuery
from skidway.client.connection import call
from skidway.client.output import remark, show
from skidway.client.replies import json_lines
from skidway.client.terminal import Record
from skidway.workload import files
from skidway.workload.report import name_silent

SETTLING = timedelta(minutes=5)  # After midnight, for nodes whose clocks are behind.
CATCH_UP_DAYS = 7
CHECK_EVERY_S = 60
GROUP_CELLS = 200_000  # Rows and their plans' columns. They are held until they fill a row group.

_STATE = b"skidway.export"


class _Writer:
    def __init__(self, folder: Path, name: str, state: bytes) -> None:
        self._schema = files.SCHEMAS[name].with_metadata({_STATE: state})
        self._file = pq.ParquetWriter(folder / name, self._schema, compression="snappy")
        self._held: list[files.Row] = []
        self._cells = 0
        self.rows = 0

    def add(self, row: files.Row, cells: int = 1) -> None:
        self._held.append(row)
        self.rows, self._cells = self.rows + 1, self._cells + cells
        if self._cells >= GROUP_CELLS:
            self._write()

    def close(self) -> None:
        if self._held:
            self._write()
        self._file.close()

    def _write(self) -> None:
        self._file.write_table(pa.Table.from_pylist(self._held, self._schema))
        self._held, self._cells = [], 0


@dataclass(frozen=True, slots=True)
class Exporter:
    client: httpx.Client
    store: ObjectStore
    with_literals: bool
    clock: Clock

    @property
    def last_finished_day(self) -> date:
        return (to_datetime(self.clock()) - SETTLING).date() - timedelta(1)

    def is_done(self, day: date) -> bool:
        stored = self.store.get(f"{day:%Y/%m/%d}/{files.TABLES}")
        try:
            metadata = stored and pq.read_schema(pa.BufferReader(stored.data)).metadata
        except (OSError, pa.ArrowException):
            return False
        return (metadata or {}).get(_STATE) == self._state(is_final=True)

    def export(self, day: date, *, unless_idle: bool = False) -> Record | None:
        state, prefix = self._state(day <= self.last_finished_day), f"{day:%Y/%m/%d}/"
        with TemporaryDirectory(prefix="skidway-export-") as scratch:
            folder = Path(scratch)
            counts = self._write_queries(day, folder, state)
            if unless_idle and not counts[files.PLANS]:
                return None
            reply = call(self.client, "GET", "/workload/catalog", params=self._options)
            contents = msgspec.json.decode(reply.content, type=Contents)
            for name, rows in files.catalog_rows(contents).items():
                with closing(_Writer(folder, name, state)) as writer:
                    for row in rows:
                        writer.add(row)
                counts[name] = writer.rows
            for name in counts:
                self.store.put_file(prefix + name, folder / name)
        rows_by_file = {name.removesuffix(".parquet"): count for name, count in counts.items()}
        return {"folder": f"{self.store.location}/{prefix}", **rows_by_file}

    def run_daily(self) -> None:
        """Only a fault in the first round ends it, since that is likely one of set-up."""
        through = self.catch_up(None)
        while True:
            time.sleep(CHECK_EVERY_S)
            try:
                through = self.catch_up(through)
            except (CommandError, ServiceError, OSError) as error:
                remark(f"skidway: {error}; trying again in {CHECK_EVERY_S} s")

    def catch_up(self, through: date | None) -> date:
        """Export the finished days after that one. Of the earlier ones, only those with queries."""
        last = self.last_finished_day
        for day in (last - timedelta(n) for n in reversed(range(CATCH_UP_DAYS))):
            is_due = (through is None or day > through) and not self.is_done(day)
            if is_due and (written := self.export(day, unless_idle=day < last)):
                show([written])
        return last

    def _write_queries(self, day: date, folder: Path, state: bytes) -> dict[str, int]:
        with (
            closing(_Writer(folder, files.PLANS, state)) as plans,
            closing(_Writer(folder, files.STATS, state)) as stats,
        ):
            for query in self._history(day):
                if query.statement and (plan := query.statement.plan):
                    for row in files.stats_rows(plans.rows, query.runs):
                        stats.add(row)
                    plans.add(files.plan_row(plan), sum(2 + len(node.columns) for node in plan))
        return {files.PLANS: plans.rows, files.STATS: stats.rows}

    def _history(self, day: date) -> Iterator[PastQuery[Outline | None, list[Operator]]]:
        start = datetime(day.year, day.month, day.day, tzinfo=UTC)
        span = {"startTime": start.isoformat(), "endTime": (start + timedelta(1)).isoformat()}
        params = span | self._options
        reply = call(self.client, "GET", "/workload/history", params=params, stream=True)
        name_silent(reply)
        masked = 0
        for line in json_lines(reply):
            query = msgspec.convert(line, PastQuery[Outline | None, list[Operator]])
            masked += not query.has_literals
            yield query
        if masked and self.with_literals:
            remark(f"{masked:,} queries stay masked, as P_QUERY_HISTORY_LITERALS was off for them")

    @property
    def _options(self) -> dict[str, str]:
        return {"literals": str(self.with_literals).lower()}

    def _state(self, is_final: bool) -> bytes:
        return msgspec.json.encode({"final": is_final, "literals": self.with_literals})
