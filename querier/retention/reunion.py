"""Restore a deleted stream into the one that has taken its name, as if it had never been deleted.

No file is rewritten, so the two must agree on what each column means. The present stream keeps its
incarnation, and its writers, tails and idempotency keys carry on.
"""

from msgspec.structs import replace

from common.catalog.budget import StreamBudget
from common.catalog.head import Head
from common.catalog.schema import Column, Schema, StreamConfig, Type
from common.errors import Kind, ServiceError, excerpt
from common.events.columns import UNCLAIMED
from querier.catalog.folding import Folder
from querier.retention.ledgers import importer_among


def reunited(folder: Folder, present: Head, deleted: Head, litter: set[str]) -> Head:
    if present.config.time_column != deleted.config.time_column:
        columns = deleted.config.time_column, present.config.time_column
        raise _conflict(present, "its time column was {!r} and is now {!r}".format(*columns))
    if present.retention not in (None, deleted.retention):
        raise _conflict(present, "it now has another retention, and either might delete rows")
    if all(importer_among(folder.catalog.store, head) for head in (deleted, present)):
        raise _conflict(present, "both were imported into, so they may hold the same rows")
    both = sorted(present.days.keys() & deleted.days.keys())
    head = replace(
        present,
        config=deleted.config if present.config == StreamConfig() else present.config,
        retention=deleted.retention,
        published=present.published or deleted.published,
        budget=deleted.budget if present.budget == StreamBudget() else present.budget,
        schema=_united(present, deleted),
        epochs=deleted.epochs | present.epochs,
        days=deleted.days | present.days,
        removed=deleted.removed + present.removed,
        absorbed=present.absorbed + deleted.incarnations,
        generation=present.generation + 1,  # As for any change of retention.
    )
    litter.update(deleted.days[date].manifest for date in both)
    return folder.with_files(head, folder.catalog.files(deleted, both), litter)


def _united(present: Head, deleted: Head) -> Schema:
    columns = {column.name: column for column in deleted.schema}
    names = {column.path: column.name for column in deleted.schema if not column.sibling_of}
    for column in present.schema:
        name = excerpt(column.name)
        old = columns.get(column.name, column)
        if old.path == UNCLAIMED and column.path:
            old = replace(old, path=column.path)
        is_moved = not column.sibling_of and names.get(column.path, column.name) != column.name
        has_other_key = column.path and (is_moved or old.path not in (None, column.path))
        if has_other_key or old.sibling_of != column.sibling_of:
            raise _conflict(present, f"the column {name} now holds another key")
        if not (kind := _common_type(old, column)):
            kinds = f"was {old.type.value} and is now {column.type.value}"
            raise _conflict(present, f"the column {name} {kinds}")
        columns[column.name] = replace(old, type=kind, pinned=old.pinned or column.pinned)
    return tuple(  # Keys that claim an imported column claim its siblings too.
        replace(c, path=columns[c.sibling_of].path or UNCLAIMED)
        if c.sibling_of and c.path == UNCLAIMED
        else c
        for c in columns.values()
    )


def _common_type(one: Column, other: Column) -> Type | None:
    for narrow, wide in ((one, other), (other, one)):
        if wide.type is narrow.type or (narrow.may_widen and wide.type is Type.FLOAT):
            return wide.type
    return None


def _conflict(present: Head, reason: str) -> ServiceError:
    return ServiceError(
        Kind.CONFLICT,
        f"stream {present.name!r} was created again, and the two cannot be joined: {reason}. "
        'With {"replace": true}, or --replace, it is restored anyway, '
        "and the present one moves to the trash",
    )
