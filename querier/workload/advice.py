"""The costliest shapes in the history, each with what would help it. All calls block."""

from functools import cache
from itertools import chain

import msgspec
from msgspec import Struct

from common.catalog.names import StreamName, is_stream_name
from querier.catalog.reader import Catalog
from querier.query.time_range import TimeRange
from querier.workload.archive import Archive
from querier.workload.records import Outline
from querier.workload.rules import Advice, Case
from querier.workload.shapes import Shape, costliest
from querier.workload.survey import Survey

LEAST_ROWS = 32_768  # Scanned by the average run. Reading fewer would gain next to nothing.


class ShapeReport(Struct, frozen=True, rename="camel"):
    shape: str
    sql: str | None
    runs: int
    failures: int
    total_ms: int
    slowest_ms: int
    share: float  # Of the cost of all shapes.
    # These three are of the average run.
    files_read: int
    files_skipped: int
    rows_scanned: int
    advice: list[Advice]
    remark: str | None  # Why there is no advice.


def advise(archive: Archive, catalog: Catalog, span: TimeRange, count: int) -> list[ShapeReport]:
    @cache
    def survey(table: str) -> Survey | None:
        head = catalog.heads.read(StreamName(table)) if is_stream_name(table) else None
        return Survey(catalog, head) if head else None

    def report(shape: Shape) -> ShapeReport:
        outline = msgspec.json.decode(shape.outline, type=Outline)
        heavy = {name for name, n in shape.rows_scanned.items() if n >= LEAST_ROWS * shape.runs}
        cases = [
            Case(shape, outline, scan, stream)
            for scan in outline.scans
            if scan.stream in heavy and (stream := survey(scan.stream))
        ]
        advice = list(dict.fromkeys(chain.from_iterable(case.advice() for case in cases)))
        remark = "No partition, filter or view is known to make it read less."
        return ShapeReport(
            shape.id,
            outline.sql,
            shape.runs,
            shape.failures,
            round(shape.cost_ms),
            round(shape.slowest_ms),
            round(shape.cost_ms / (total_ms or 1), 3),
            round(shape.files_read / shape.runs),
            round(shape.files_skipped / shape.runs),
            round(shape.rows_scanned.total() / shape.runs),
            advice,
            None if advice else remark if heavy else "It reads few rows already.",
        )

    shapes, total_ms = costliest(chain.from_iterable(archive.read(span)), count)
    return list(map(report, shapes))
