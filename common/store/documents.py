"""Everything that Skidway stores about its data is a JSON document with a format version."""

from typing import TypeVar

import msgspec

from common.errors import Kind, ServiceError
from common.store.base import ObjectStore

FORMAT_VERSION = 1


class Unreadable(ServiceError):
    """One document is damaged, or newer than this release. The store itself is sound."""

    def __init__(self, message: str) -> None:
        super().__init__(Kind.UNAVAILABLE, message)


class Document(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION


D = TypeVar("D", bound=Document)


def encode(document: Document) -> bytes:
    return msgspec.json.encode(document)


def decode(shape: type[D], data: bytes, name: str) -> D:
    try:
        version = msgspec.json.decode(data, type=Document).version
        if version > FORMAT_VERSION:
            raise Unreadable(
                f"{name} has format {version}, and this release reads up to {FORMAT_VERSION}; "
                "upgrade this node"
            )
        return msgspec.json.decode(data, type=shape)
    except ValueError as error:
        raise Unreadable(f"{name} is damaged: {error}") from error


def read(store: ObjectStore, key: str, shape: type[D]) -> D | None:
    stored = store.get(key)
    return decode(shape, stored.data, key) if stored else None
