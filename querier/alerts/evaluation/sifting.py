"""Boil a rule's result down, inside the worker, to the groups that matter."""

import math
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import xxhash
from msgspec import Struct

from common.errors import Kind, ServiceError
from querier.alerts.rules.definition import Number, Threshold
from querier.engine.formats.json_values import as_text, distinct_names

MAX_LABEL_CHARS = 200


class Reading(Struct, frozen=True):
    labels: dict[str, str | None]
    value: Number | None
    firing: bool


class Sifted(Struct, frozen=True):
    readings: list[Reading]
    group_count: int


@dataclass(frozen=True, slots=True)
class Sieve:
    """Keeps each known group, and the first `room` of the others that fire, and that do not."""

    value_column: int
    threshold: Threshold
    known: frozenset[tuple[str | None, ...]]
    room: int

    def reduce(self, batches: Iterable[pa.RecordBatch]) -> Sifted:
        kept: dict[tuple[str | None, ...], Reading] = {}
        count, added = 0, Counter[bool]()
        for batch in batches:
            count += len(batch)
            values = self._values(batch)
            rest = batch.remove_column(self.value_column)
            names = distinct_names(rest.schema.names)
            columns = [map(_label, as_text(column).to_pylist()) for column in rest.columns]
            for value, *labels in zip(values, *columns, strict=True):
                key, fires = tuple(labels), self.threshold.is_met_by(value)
                if key in kept:  # The query groups by more than it selects. Any row may fire.
                    if kept[key].firing or not fires:
                        continue
                elif key not in self.known:
                    added[fires] += 1
                    if added[fires] > self.room:
                        continue
                kept[key] = Reading(dict(zip(names, key, strict=True)), value, fires)
        return Sifted(list(kept.values()), count)

    def _values(self, batch: pa.RecordBatch) -> list[Number | None]:
        place = self.value_column
        if place >= batch.num_columns or not is_number(batch.schema.types[place]):
            raise ServiceError(Kind.INVALID, "the query's value is no longer a number")
        return list(map(_number, batch.column(place).to_pylist()))


def is_number(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def _number(value: Number | None) -> Number | None:
    """As JSON can hold it."""
    if value is None or isinstance(value, int):
        return value
    largest = sys.float_info.max
    return None if math.isnan(value) else min(max(float(value), -largest), largest)


def _label(text: str | None) -> str | None:
    """Long texts that begin alike stay apart."""
    if text is None or len(text) <= MAX_LABEL_CHARS:
        return text
    return f"{text[:MAX_LABEL_CHARS]}...{xxhash.xxh3_64_hexdigest(text.encode())}"
