"""Find the column for a path of keys, or add one. A name, once given, is never given again."""

import re
from collections.abc import Collection, Container
from itertools import count

from msgspec.structs import replace

from common.catalog.schema import OVERFLOW, RESERVED, Column, KeyPath, Schema, Type

MAX_NAME_CHARS = 255  # Values under a longer name go to the overflow column.

# The path of an imported column, until the first keys that flatten to its name claim it.
UNCLAIMED: KeyPath = ()

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def flat_name(path: KeyPath) -> str:
    return _CONTROL.sub("_", "_".join(path)) or "_"


def numbered(name: str, *taken: Container[str]) -> str:
    """The name itself if it is free, or else the first free one of name_2, name_3 and so on."""
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(name for name in names if not any(name in used for used in taken))


def free_key(name: str, taken: Collection[str]) -> str:
    """For one more member of an object. Counting up from 2 each time would be quadratic."""
    if name not in taken:
        return name
    return numbered(f"{name}_{len(taken)}" if f"{name}_2" in taken else name, taken)


class Columns:
    """A schema that can grow."""

    def __init__(self, schema: Schema, limit: int) -> None:
        self._room = limit - sum(column.name not in RESERVED for column in schema)
        self._by_name = {column.name: column for column in schema}
        self._names = {
            (column.path, column.type if column.sibling_of else None): column.name
            for column in schema
            if column.path
        }

    @property
    def schema(self) -> Schema:
        return tuple(self._by_name.values())

    def __getitem__(self, name: str) -> Column:
        return self._by_name[name]

    def find(self, path: KeyPath) -> Column | None:
        if name := self._names.get((path, None)):
            return self._by_name[name]
        column = self._by_name.get(flat_name(path))
        if column and column.path == UNCLAIMED and not column.sibling_of:
            return self._claim(column.name, path)
        is_declared = column and column.path is None and column.name not in RESERVED
        return column if is_declared else None

    def add(self, path: KeyPath, value_type: Type) -> Column | None:
        """A new column for the path, or None if the stream has no room for it."""
        return self._add(flat_name(path), value_type, path, None) if self._room > 0 else None

    def sibling(self, column: Column, value_type: Type) -> Column | None:
        """The column for values of this type that do not fit `column`, if there is room."""
        assert column.path
        if name := self._names.get((column.path, value_type)):
            return self._by_name[name]
        name = f"{column.name}_{'list' if value_type.item else value_type.value}"
        return self._add(name, value_type, column.path, column.name) if self._room > 0 else None

    def overflow(self) -> Column:
        return self._by_name.setdefault(OVERFLOW, Column(OVERFLOW, Type.TEXT))

    def widen(self, column: Column) -> Column:
        self._by_name[column.name] = replace(column, type=Type.FLOAT)
        return self._by_name[column.name]

    def pin(self, column: Column) -> None:
        self._by_name[column.name] = replace(column, pinned=True)

    def _claim(self, name: str, path: KeyPath) -> Column:
        for column in self.schema:
            if name in (column.name, column.sibling_of):
                self._by_name[column.name] = replace(column, path=path)
                self._names[path, column.type if column.sibling_of else None] = column.name
        return self._by_name[name]

    def _add(
        self, name: str, value_type: Type, path: KeyPath, sibling_of: str | None
    ) -> Column | None:
        if len(name) > MAX_NAME_CHARS:
            return None
        column = Column(numbered(name, self._by_name, RESERVED), value_type, path, sibling_of)
        self._by_name[column.name] = column
        self._names[path, value_type if sibling_of else None] = column.name
        self._room -= 1
        return column
