"""Put imported values into a stream's columns, by the same rules as events, but refusing none.

Events reach a column by their path of keys, which Parseable did not keep. So the rules are shown a
schema in which every column is reached by its name, and what they add to it is left unclaimed.
"""

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from common.catalog.head import Head
from common.catalog.schema import (
    METADATA,
    RECEIVED,
    RESERVED,
    TAGS,
    Column,
    KeyPath,
    Schema,
    StreamConfig,
    Type,
)
from common.events.columns import UNCLAIMED
from common.events.fitting import fit
from common.events.leaves import Flattened, Leaf
from skidway.importing import values
from skidway.importing.pile import Pile


def fit_pile(pile: Pile, head: Head, column_limit: int) -> tuple[Schema, pa.Table]:
    """The schema that the stream must have before the rows are stored, and the rows."""
    shown = _by_name(head.schema)
    targets = {column.path: column.type for column in shown if not column.sibling_of}
    no_tags = pa.repeat("", pile.rows)
    own, leaves = {TAGS: no_tags, METADATA: no_tags}, list[Leaf]()
    for name, array, rows in pile.columns():
        if name == RECEIVED:
            own[name] = array
        elif name in (TAGS, METADATA) and array.type == pa.string():
            own[name] = pc.scatter(array, rows, max_index=pile.rows - 1).fill_null("")
        else:
            leaves += values.leaves(name, array, rows, targets.get((name,)))
    fitted = fit(Flattened(pile.rows, leaves, {}), shown, StreamConfig(), column_limit, 0)
    assert not fitted.refused, fitted.refused
    columns = own | fitted.columns
    if time := head.config.time_partition:  # A row must have a place in time.
        received = own[RECEIVED].cast(Type.TIME.arrow)
        columns[time] = pc.coalesce(columns.get(time, received), received)
    return _by_path(fitted.schema, head.schema), pa.table(columns)


def _by_name(schema: Schema) -> Schema:
    """Declared columns are pinned, so that they keep their type and get siblings instead."""
    paths: dict[str, KeyPath] = {}
    for column in schema:
        if column.sibling_of:
            paths[column.name] = paths[column.sibling_of]
        elif column.name not in RESERVED:
            paths[column.name] = (column.name,)
            # It may be named otherwise than its key, unless another column has that name.
            if column.path and len(column.path) == 1 and column.path not in paths.values():
                paths[column.name] = column.path
    return tuple(
        replace(column, path=paths.get(column.name), pinned=column.pinned or column.path is None)
        for column in schema
    )


def _by_path(shown: Schema, before: Schema) -> Schema:
    columns: dict[str, Column] = {column.name: column for column in before}
    for column in shown:
        if known := columns.get(column.name):
            column = known if known.path is None else replace(column, path=known.path)
        elif column.sibling_of:
            column = replace(column, path=columns[column.sibling_of].path or UNCLAIMED)
        elif column.path == (column.name,):
            column = replace(column, path=UNCLAIMED)
        columns[column.name] = column
    return tuple(columns.values())
