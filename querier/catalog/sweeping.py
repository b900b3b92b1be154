"""Remove the objects that a crash, a lost race or a deleted stream left behind.

Age proves nothing, since an ingestor may return after a week. We list first and read the head
second, so every object that we judge was written for a change that the head already knows of.
Objects whose names are not ours are never touched.
"""

from common.catalog import layout
from common.catalog.head import Head
from common.catalog.names import StreamName
from querier.catalog.reader import Catalog


def sweep(catalog: Catalog, name: StreamName) -> None:
    keys = catalog.store.keys(f"{name}/")
    head = catalog.heads.read_even_if_deleted(name)
    if head is None:
        return
    unused = {key for key in keys if is_settled(key, head)}
    for date, day in head.days.items():
        unused -= {day.manifest, *(file.key for file in catalog.files(head, [date]))}
    catalog.remove(sorted(unused))


def is_settled(key: str, head: Head) -> bool:
    """True only if no later change to the head can bring this object into use."""
    if segment := layout.segment_of(key):
        epoch = head.epochs.get(segment.epoch)
        return epoch is None or segment.sequence <= epoch.folded
    built_on = layout.revision_of(key)
    return built_on is not None and built_on < head.revision
