"""Read what a Parseable bucket says of its streams. Releases 1.3 and 2.9 lay it out alike.

Each of Parseable's writers keeps its own stream file, schema and manifests. A manifest may lag
behind the data, so the listing says what to import, and the manifests only what to expect.
"""

import re
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import msgspec
import pyarrow as pa
from msgspec import Struct, field

from common.errors import CommandError
from common.store.base import ObjectStore

T = TypeVar("T")

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
STREAM_FILE = ".stream.json"
MAIN_STREAM_FILE = f"/{STREAM_FILE}"  # The query node's, or a standalone server's.


class Unreadable(CommandError):
    """One object of the source is missing or damaged. The others can still be imported."""

    def __init__(self, key: str, reason: object) -> None:
        super().__init__(f"cannot read {key!r}: {reason}")


class Task(Struct):
    action: Literal["delete"]
    duration: str
    description: str = ""


class StreamFile(Struct):
    created_at: str = field(default="", name="created-at")
    retention: list[Task] | None = None
    time_partition: str | None = None
    time_partition_limit: str | None = None
    custom_partition: str | None = None
    static_schema_flag: str | bool | None = None
    stream_type: str | None = None
    telemetry_type: str = "logs"


class Field(Struct):
    name: str
    data_type: Any


class _SchemaFile(Struct):
    fields: list[Field]


class _ListedFile(Struct):
    file_path: str
    num_rows: int


class _Manifest(Struct):
    files: list[_ListedFile]


@dataclass(frozen=True, slots=True)
class Parseable:
    store: ObjectStore

    def folders(self) -> list[str]:
        return [name for name in self.store.top_folders() if not name.startswith(".")]

    def days(self, stream: str) -> list[str]:
        """The prefix of each."""
        names = self.store.top_folders(f"{stream}/")
        return [f"{stream}/{name}/" for name in names if name.startswith("date=")]

    def is_stream(self, folder: str) -> bool:
        return any(key.endswith(STREAM_FILE) for key in self.store.keys(f"{folder}/.stream/"))

    def describe(self, stream: str) -> tuple[StreamFile, list[Field]]:
        """The settings and columns of all writers together."""
        keys = self.store.keys(f"{stream}/.stream/")
        own = [key for key in keys if key.endswith(STREAM_FILE)]
        merged: dict[str, Any] = {}
        for key in sorted(own, key=lambda key: key.endswith(MAIN_STREAM_FILE)):
            found = self._read(key, dict[str, Any])
            merged |= {name: value for name, value in found.items() if value is not None}
        try:
            settings = msgspec.convert(merged, StreamFile)
        except msgspec.ValidationError as error:
            raise Unreadable(own[-1], error) from error
        schemas = [self._read(key, _SchemaFile) for key in keys if key.endswith(".schema")]
        return settings, [column for schema in schemas for column in schema.fields]

    def listed_rows(self, stream: str, manifest: str) -> dict[str, int]:
        """The rows of each file that the manifest names. On a drive it names them in full."""
        files = self._read(manifest, _Manifest).files
        above = re.compile(rf"^.*/(?={re.escape(stream)}/date=[^/]*/hour=)")
        return {above.sub("", file.file_path): file.num_rows for file in files}

    def _read(self, key: str, shape: type[T]) -> T:
        stored = self.store.get(key)
        if stored is None:
            raise Unreadable(key, "it is missing")
        try:
            data = stored.data
            if data.startswith(ZSTD_MAGIC):
                data = pa.input_stream(pa.py_buffer(data), compression="zstd").read()
            return msgspec.json.decode(data, type=shape)
        except (ValueError, OSError) as error:
            raise Unreadable(key, error) from error
