"""What the hot tier's files are called. An object never changes, so neither does a copy of it."""

import re

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from common.catalog.schema import Type

OURS = re.compile(r"[0-9a-f]{16}-[0-9a-f]{32}\.(copy|[0-9a-f]{32}\.arrow)(\.\w+\.draft)?")


def stream_prefix(stream: str) -> str:
    return xxh3_64_hexdigest(stream.encode()) + "-"


def object_prefix(key: str) -> str:
    return stream_prefix(key.partition("/")[0]) + xxh3_128_hexdigest(key.encode())


def object_of(name: str) -> str:
    return name.partition(".")[0]


def stream_of(name: str) -> str:
    return name.partition("-")[0] + "-"


def copy_name(key: str) -> str:
    return f"{object_prefix(key)}.copy"


def column_name(key: str, column: str, kind: Type) -> str:
    return f"{object_prefix(key)}.{xxh3_128_hexdigest(f'{kind.value} {column}'.encode())}.arrow"
