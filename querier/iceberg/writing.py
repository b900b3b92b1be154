"""Write Iceberg's manifests and metadata, in format 2. Only this module imports PyIceberg.

A bound is given only where ours is known, and a column that holds a NaN has none.
"""

import uuid
from io import BytesIO
from typing import Any

from pyiceberg import manifest, types
from pyiceberg.conversions import to_bytes
from pyiceberg.io import InputFile, OutputFile
from pyiceberg.partitioning import PARTITION_FIELD_ID_START, PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table.metadata import TableMetadataV2
from pyiceberg.table.snapshots import Operation, Snapshot, SnapshotLogEntry, Summary
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from pyiceberg.transforms import DayTransform
from pyiceberg.typedef import Record

from common.catalog.files import Bound, DataFile
from common.catalog.head import Day, Head
from common.catalog.portable import IDS_PER_COLUMN, field_id
from common.catalog.schema import Type
from common.clock import DAY, MILLISECOND
from querier.iceberg import columns
from querier.iceberg.ledger import Listing, table_folder

MEASURED_COLUMNS = 100  # Only the first have bounds, as in Iceberg's own writers.

PROPERTIES = {
    "gc.enabled": "false",  # The files are the stream's: no engine's clean-up may delete them.
    "read.parquet.vectorization.enabled": "false",  # Older releases of it lack the DELTA encodings.
}

_TYPES: dict[Type, types.PrimitiveType] = {
    Type.TEXT: types.StringType(),
    Type.INT: types.LongType(),
    Type.FLOAT: types.DoubleType(),
    Type.BOOL: types.BooleanType(),
    Type.DATE: types.DateType(),
    Type.TIME_MS: types.TimestamptzType(),
    Type.TIME: types.TimestamptzType(),
}


class TableWriter:
    """For one snapshot, whose id is its sequence number."""

    def __init__(self, head: Head, root: str, sequence: int) -> None:
        self._head, self._root, self._sequence = head, root, sequence
        self._places = {column.name: place for place, column in enumerate(head.schema)}
        self._schema = _schema(head, sequence)
        time = field_id(self._places[head.config.time_column])
        by_day = PartitionField(
            time, PARTITION_FIELD_ID_START, DayTransform(), columns.DAY_PARTITION
        )
        self._spec = PartitionSpec(by_day)

    def day_manifest(self, files: list[DataFile]) -> bytes:
        out, added = _Buffer(), manifest.ManifestEntryStatus.ADDED
        with manifest.write_manifest(
            2, self._spec, self._schema, out, self._sequence, "deflate"
        ) as to:
            for file in files:
                to.add(manifest.ManifestEntry.from_args(status=added, data_file=self._entry(file)))
        return out.contents.getvalue()

    def manifest_list(self, days: list[tuple[Day, Listing]]) -> bytes:
        out = _Buffer()
        with manifest.write_manifest_list(
            2, out, self._sequence, None, self._sequence, "deflate"
        ) as to:
            to.add_manifests([self._listed(day, listing) for day, listing in days])
        return out.contents.getvalue()

    def metadata(self, days: list[tuple[Day, Listing]], manifest_list: str, now: int) -> bytes:
        location, sequence = self._root + table_folder(self._head.name), self._sequence
        totals = {
            "total-records": sum(day.totals.events for day, _ in days),
            "total-data-files": sum(day.files for day, _ in days),
            "total-files-size": sum(listing.data_bytes for _, listing in days),
            "total-delete-files": 0,
            "total-position-deletes": 0,
            "total-equality-deletes": 0,
        }
        made: dict[str, Any] = {"snapshot_id": sequence, "timestamp_ms": now // MILLISECOND}
        snapshot = made | {
            "sequence_number": sequence,
            "manifest_list": self._root + manifest_list,
            "summary": Summary(Operation.OVERWRITE, **{k: str(n) for k, n in totals.items()}),
            "schema_id": sequence,
        }
        table: dict[str, Any] = {
            "location": location,
            "table_uuid": uuid.uuid5(uuid.NAMESPACE_URL, f"{location}#{self._head.numbering}"),
            "last_updated_ms": made["timestamp_ms"],
            "last_sequence_number": sequence,
            "last_column_id": len(self._places) * IDS_PER_COLUMN,
            "schemas": [self._schema],
            "current_schema_id": sequence,
            "partition_specs": [self._spec],
            "last_partition_id": PARTITION_FIELD_ID_START,
            "sort_orders": [UNSORTED_SORT_ORDER],
            "properties": PROPERTIES,
            "current_snapshot_id": sequence,
            "snapshots": [Snapshot(**snapshot)],
            "snapshot_log": [SnapshotLogEntry(**made)],
        }
        return TableMetadataV2(**table).model_dump_json().encode()

    def _entry(self, file: DataFile) -> manifest.DataFile:
        assert file.portable
        nulls, nans, lows, highs = {}, {}, {}, {}
        for name, stats in file.stats().items():
            place = self._places[name]
            kind, number = self._head.schema[place].type, field_id(place)
            if kind.item or place >= MEASURED_COLUMNS:
                continue
            kind = Type.INT if file.portable.holds_integers(1 << place) else kind
            nulls[number] = stats.nulls
            if stats.low is not None:
                lows[number] = _bound(kind, stats.low, zero=-0.0)
            if stats.high is not None:
                highs[number] = _bound(kind, stats.high, zero=0.0)
            if kind is Type.FLOAT and (number in lows or number in highs):
                nans[number] = 0
        return manifest.DataFile.from_args(
            content=manifest.DataFileContent.DATA,
            file_path=self._root + file.key,
            file_format=manifest.FileFormat.PARQUET,
            partition=Record(file.first // DAY),
            record_count=file.totals.events,
            file_size_in_bytes=file.data_bytes,
            value_counts=dict.fromkeys(nulls, file.totals.events),
            null_value_counts=nulls,
            nan_value_counts=nans,
            lower_bounds=lows,
            upper_bounds=highs,
        )

    def _listed(self, day: Day, listing: Listing) -> manifest.ManifestFile:
        date = to_bytes(types.DateType(), day.first // DAY)
        return manifest.ManifestFile.from_args(
            manifest_path=self._root + listing.key,
            manifest_length=listing.size,
            partition_spec_id=self._spec.spec_id,
            content=manifest.ManifestContent.DATA,
            sequence_number=listing.sequence,
            min_sequence_number=listing.sequence,
            added_snapshot_id=listing.sequence,
            added_files_count=day.files,
            existing_files_count=0,
            deleted_files_count=0,
            added_rows_count=day.totals.events,
            existing_rows_count=0,
            deleted_rows_count=0,
            partitions=[manifest.PartitionFieldSummary(False, False, date, date)],
        )


def _schema(head: Head, schema_id: int) -> Schema:
    fields, withheld = [], set(columns.withheld(head))
    for place, name in enumerate(columns.table_names(head.schema)):
        column, number = head.schema[place], field_id(place)
        kind: types.IcebergType = _TYPES[column.type.item or column.type]
        if column.type.item:
            kind = types.ListType(number + 1, kind, element_required=False)
        if column.name not in withheld:
            fields.append(types.NestedField(number, name, kind, required=False))
    return Schema(*fields, schema_id=schema_id)


def _bound(kind: Type, value: Bound, zero: float) -> bytes:
    """Iceberg puts -0.0 below 0.0, and our statistics take one for the other."""
    if kind is Type.FLOAT:
        value = float(value) or zero
    elif kind in (Type.TIME, Type.TIME_MS):
        value = int(value) // 1000
    return to_bytes(_TYPES[kind], value)


class _Contents(BytesIO):
    def close(self) -> None:
        """They are read after PyIceberg has closed them."""


class _Buffer(OutputFile):
    """PyIceberg writes into memory, and our own store uploads the result."""

    def __init__(self) -> None:
        super().__init__("")
        self.contents = _Contents()

    def __len__(self) -> int:
        return self.contents.tell()

    def exists(self) -> bool:
        return False

    def to_input_file(self) -> InputFile:
        raise TypeError("a buffer is only written")

    def create(self, overwrite: bool = False) -> BytesIO:
        return self.contents
