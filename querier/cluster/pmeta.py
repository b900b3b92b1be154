"""Record each ingestor's report in the pmeta stream, once an interval.

The stream has one epoch, which all query nodes share, and an interval's start is its segment's
number. A segment counts only if it advances the epoch's watermark, so however many query nodes
scrape, an interval is recorded once.
"""

import asyncio
from dataclasses import dataclass

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from common.catalog.head import Epoch, EpochState, Head, new_head
from common.catalog.layout import SegmentId
from common.catalog.names import PMETA
from common.catalog.parquet import ParquetUploader
from common.catalog.schema import (
    METADATA,
    RECEIVED,
    TAGS,
    Column,
    StreamConfig,
    Type,
    arrow_schema,
)
from common.clock import MILLISECOND, SECOND, Clock
from common.cluster.coordination import Coordinator, take_lease
from common.tasks import attempt
from querier.catalog.folding import Folder
from querier.cluster.monitor import COUNTS, SIZE_TYPES, SIZES, Monitor, Report

EPOCH_ID = "0" * 12
TEXT_FIELDS = ("address", "cache", "commit", "event_time", "event_type", "staging")
COLUMNS = (
    *(Column(name, Type.TEXT) for name in TEXT_FIELDS),
    *(Column(name, Type.INT) for name in COUNTS),
    *(Column(f"{name}_{kind}", Type.INT) for name in SIZES for kind in SIZE_TYPES),
)


@dataclass(frozen=True, slots=True)
class PmetaRecorder:
    monitor: Monitor
    uploader: ParquetUploader
    folder: Folder
    coordinator: Coordinator
    clock: Clock
    interval_s: int

    def create_stream(self) -> Head:
        founded = new_head(PMETA, self.clock(), StreamConfig(static=True), COLUMNS)
        founded = founded.with_epoch(EPOCH_ID, Epoch("pmeta", EpochState.DIRECT, 0))
        return self.folder.catalog.heads.create(founded)

    async def run(self) -> None:
        while True:
            await attempt("record pmeta", self._record())
            await asyncio.sleep(self.interval_s - self.clock() / SECOND % self.interval_s + 0.01)

    async def _record(self) -> None:
        start = self.clock() // SECOND // self.interval_s * self.interval_s
        is_mine = await take_lease(self.coordinator, f"pmeta:{start}", self.interval_s)
        if is_mine and (reports := await self.monitor.reports()):
            await asyncio.to_thread(self._store, SegmentId(EPOCH_ID, start), reports)

    def _store(self, segment: SegmentId, reports: list[Report]) -> None:
        head = self.create_stream()
        own = {RECEIVED: self.clock() // MILLISECOND, TAGS: "", METADATA: ""}
        rows = [own | _flat(report) for report in reports]
        table = pa.Table.from_pylist(rows, arrow_schema(head.schema))
        files = list(self.uploader.upload(head, segment, table, len(msgspec.json.encode(rows))))
        litter: set[str] = set()

        def recorded(head: Head) -> Head:
            epoch = head.epochs[EPOCH_ID]
            if epoch.folded >= segment.sequence:
                return head
            head = self.folder.with_files(head, files, litter)
            return head.with_epoch(EPOCH_ID, replace(epoch, folded=segment.sequence))

        self.folder.tidy(self.folder.catalog.heads.amend(PMETA, recorded), litter)


def _flat(report: Report) -> dict[str, object]:
    row: dict[str, object] = {}
    for field, value in report.items():
        if isinstance(value, dict):
            row |= {f"{field}_{kind}": size for kind, size in value.items()}
        else:
            row[field] = value
    return row
