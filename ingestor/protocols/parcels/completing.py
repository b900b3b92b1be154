"""Give each event a time, a level and its origin, and lose none of its own values on the way.

The time and the level must have their names, so an own value in their place moves to `<name>_raw`.
Anything else gives way, and goes to `log_<name>`.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from common.catalog.schema import Column, Schema, StreamConfig, Type
from common.clock import EARLIEST
from common.events import levels
from common.events.columns import flat_name, numbered
from common.events.convert import convert
from common.events.leaves import Leaf
from common.events.parcel import LEVEL_KEYS, TIME_COLUMN, TIME_KEYS
from ingestor.protocols.dating import LIKELY

RAW = "_raw"
LEVEL = "level"

Mask = NDArray[np.bool_]


class Taken:
    """Which events have a value under which top-level key."""

    def __init__(self, count: int, leaves: list[Leaf]) -> None:
        self._count = count
        self._leaves: defaultdict[str, list[Leaf]] = defaultdict(list)
        for leaf in leaves:
            self._leaves[leaf.path[0]].append(leaf)

    def make_room(self, leaf: Leaf) -> list[Leaf]:
        """The leaf, under another name in the events that have its name already."""
        name, parts = leaf.path[0], [leaf]
        if name in self._leaves:
            is_taken = np.zeros(self._count, bool)
            for other in self._leaves[name]:
                is_taken[_without_nulls(other).row_numbers()] = True
            clashes = is_taken[leaf.row_numbers()]
            if clashes.any():
                aside = (numbered(f"log_{name}", self._leaves),)
                parts = [_where(leaf, ~clashes), replace(_where(leaf, clashes), path=aside)]
        for part in parts:
            self._leaves[part.path[0]].append(part)
        return parts


class Completion:
    def __init__(self, count: int, own: list[Leaf], config: StreamConfig, schema: Schema) -> None:
        self._count = count
        self._own = [_without_nulls(leaf) for leaf in own]
        self._first: list[Leaf] = []
        self._last: list[Leaf] = []
        self._time_column = config.time_partition
        self._declared = {column.name for column in schema} if config.static else None

    def date(self, given: Leaf | None, modified: int) -> None:
        """An event with no time takes that of the one before it, or else of the one after."""
        instants, is_dated = np.full(self._count, modified), np.zeros(self._count, bool)
        if given:
            given = _where(given, given.values.to_numpy() > EARLIEST)
            instants[given.rows], is_dated[given.rows] = given.values.to_numpy(), True
        column, used = self._time_column, {}
        for leaf in self._named((column.lower(), *TIME_KEYS) if column else TIME_KEYS):
            rows = leaf.row_numbers()
            if not is_dated[rows].all():
                read, is_time = _instants(leaf)
                used[id(leaf)] = is_used = is_time & ~is_dated[rows]
                instants[rows[is_used]], is_dated[rows[is_used]] = read[is_used], True
        before = np.maximum.accumulate(np.where(is_dated, np.arange(self._count), 0))
        times = pa.array(instants[np.maximum(before, is_dated.argmax())], Type.TIME.arrow)
        if column:
            self._displace(Leaf((column,), Type.TIME, times), used)
        else:  # As text, which is what any other sender's times are in such a stream.
            texts = pc.binary_replace_slice(times.cast(pa.string()), 10, 11, "T")
            leaf = Leaf((TIME_COLUMN,), Type.TEXT, pc.binary_join_element_wise(texts, "Z", ""))
            for own in self._own:
                if own.path == leaf.path and id(own) in used:
                    is_dated[own.row_numbers()[used[id(own)]]] = False
            self.add(_where(leaf, is_dated))

    def grade(self, given: Leaf | None) -> None:
        if self._declared is not None:  # There is no column for the first spelling.
            return
        found, is_graded, same = [], np.zeros(self._count, bool), {}
        for leaf in [*self._named(LEVEL_KEYS), *([given] if given else [])]:
            if leaf.type in (Type.TEXT, Type.INT):
                words, rows = leaf.values.cast(pa.string()), leaf.row_numbers()
                spelled = levels.normalise(words)
                is_used = _mask(spelled.is_valid()) & ~is_graded[rows]
                is_graded[rows[is_used]] = True
                same[id(leaf)] = is_used & _mask(pc.equal(spelled, words).fill_null(False))
                found.append(_where(Leaf((LEVEL,), Type.TEXT, spelled, rows), is_used))
                if leaf.path == (LEVEL,):  # A level that we do not know stays as it is.
                    is_graded[rows] = True
        if found := [leaf for leaf in found if len(leaf.values)]:
            rows = np.concatenate([leaf.row_numbers() for leaf in found])
            order = np.argsort(rows, kind="stable")
            spelled = pa.concat_arrays([leaf.values for leaf in found]).take(order)
            self._displace(Leaf((LEVEL,), Type.TEXT, spelled, rows[order]), same)

    def add(self, leaf: Leaf) -> None:
        if self._declared is None or leaf.path[0] in self._declared:
            self._last.append(leaf)

    def finish(self) -> list[Leaf]:
        # A column takes the type of its first value.
        own = sorted((leaf for leaf in self._own if len(leaf.values)), key=_first_row)
        taken = Taken(self._count, self._first + own)
        last = [part for leaf in self._last for part in taken.make_room(leaf)]
        return [leaf for leaf in self._first + own + last if len(leaf.values)]

    def _named(self, names: tuple[str, ...]) -> Iterator[Leaf]:
        by_name = defaultdict(list)
        for leaf in self._own:
            by_name[flat_name(leaf.path).lower()].append(leaf)
        for name in dict.fromkeys(names):
            yield from by_name[name]

    def _displace(self, new: Leaf, same: dict[int, Mask]) -> None:
        """`same` marks, for some own leaves, the values that say no more than the new ones."""
        [name], kept = new.path, []
        aside = numbered(name + RAW, {leaf.path[0] for leaf in self._own})
        is_covered = np.zeros(self._count, bool)
        is_covered[new.row_numbers()] = True
        for leaf in self._own:
            is_nested = leaf.path[0] != name
            if is_nested and (new.type is not Type.TIME or flat_name(leaf.path) != name):
                kept.append(leaf)
                continue
            is_in_the_way = is_covered[leaf.row_numbers()]
            moves = is_in_the_way
            if id(leaf) in same and flat_name(leaf.path) == name:
                moves = is_in_the_way & ~same[id(leaf)]
            path = (aside,) if is_nested else (aside, *leaf.path[1:])
            kept += _where(leaf, ~is_in_the_way), replace(_where(leaf, moves), path=path)
        self._own = [leaf for leaf in kept if len(leaf.values)]
        self._first.append(new)


def _instants(leaf: Leaf) -> tuple[NDArray[np.int64], Mask]:
    """These keys mean other things too, such as a duration, so a number must be a likely time."""
    times = convert(leaf, Column("", Type.TIME))
    read = times.cast(pa.int64()).fill_null(0).to_numpy()
    is_time = (read > LIKELY[0]) & (read < LIKELY[1])
    if leaf.type is Type.TEXT and not is_time.all():
        is_written = pc.match_substring_regex(leaf.values, r"^\s*\d{4}[-/]")
        is_time |= _mask(pc.and_(times.is_valid(), is_written))
    return read, is_time


def _first_row(leaf: Leaf) -> int:
    return 0 if leaf.rows is None else int(leaf.rows[0])


def _mask(flags: pa.BooleanArray) -> Mask:
    mask: Mask = flags.to_numpy(zero_copy_only=False)
    return mask


def _where(leaf: Leaf, mask: Mask) -> Leaf:
    return leaf if mask.all() else leaf.where(pa.array(mask))


def _without_nulls(leaf: Leaf) -> Leaf:
    return leaf.where(leaf.values.is_valid()) if leaf.values.null_count else leaf
