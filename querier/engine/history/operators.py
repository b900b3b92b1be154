"""DataFusion's figures for each operator of a plan that has run.

An operator's own text has bare values, some of them from the rows, and paths with partition values.
Masked, it keeps only the settings that come before any of those.
"""

import re

import msgspec
from datafusion import ExecutionPlan
from msgspec.structs import replace

from querier.query.messages import Note
from querier.workload.records import Operator

MAX_OPERATORS = 256
MAX_CHARS = 2048

_HEAD = re.compile(
    r"(\w*):? ?(mode=\w+(?:, join_type=\w+)?|join_type=\w+|partitioning=\w+|TopK|partitions=\d+"
    r"|file_groups={\d+ groups?)?"
)
# These pass on rows as a scan gave them.
_CONDUITS = re.compile("Filter|Repartition|Projection|Coalesce|Union|Cooperative")


def operators(plan: ExecutionPlan, with_literals: bool) -> Note:
    found: list[Operator] = []
    texts: list[str] = []

    def visit(node: ExecutionPlan, depth: int) -> tuple[int | None, int | None, bool]:
        """Its output's bytes, the rows that passed the scans' filters, and if that is all."""
        text, metrics, place = node.display(), node.metrics(), len(found)
        head = _HEAD.match(text)
        assert head
        kind, settings = head[1], (head[2] or "").replace("{", "")
        read = rows = output = spilled = time = None
        if metrics:
            read, output = map(metrics.sum_by_name, ("bytes_scanned", "output_bytes"))
            rows, spilled = metrics.output_rows, metrics.spilled_bytes
            # A scan's `elapsed_compute` leaves out its decoding and filtering.
            time = metrics.sum_by_name("time_elapsed_processing") or metrics.elapsed_compute
        found.append(Operator(depth, kind, settings, time, read, rows, output, spilled))
        texts.append(text[head.end(1) + 1 : MAX_CHARS].strip())
        below = [visit(child, depth + 1) for child in node.children() if len(found) < MAX_OPERATORS]
        if not below:
            return output, rows, True
        sizes, matched, are_plain = zip(*below, strict=True)
        arrived = _total(sizes)
        found[place] = replace(found[place], input_bytes=arrived)
        is_plain = all(are_plain) and bool(_CONDUITS.match(kind))
        passed = rows if is_plain and rows is not None else _total(matched)
        return arrived if is_plain and output is None else output, passed, is_plain

    _, matched, _ = visit(plan, 0)
    literal = None
    if with_literals:
        pairs = zip(found, texts, strict=True)
        literal = msgspec.json.encode([replace(each, attributes=text) for each, text in pairs])
    return Note(msgspec.json.encode(found), literal, rows_matched=matched)


def _total(figures: tuple[int | None, ...]) -> int | None:
    return None if None in figures else sum(filter(None, figures))
