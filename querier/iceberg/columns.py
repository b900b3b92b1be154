"""Which of a stream's columns its table has, and under what names."""

from itertools import chain, count

from common.catalog import portable
from common.catalog.head import Head
from common.catalog.schema import Schema

DAY_PARTITION = "p_day"


def table_names(schema: Schema) -> list[str]:
    """Iceberg refuses names that differ only in case, and `a.element` beside a list `a`.

    The later column gets a number, so no name changes as the stream gains columns.
    """
    names, taken = [], {DAY_PARTITION}
    for column in schema:
        endings = ("", ".element") if column.type.item else ("",)
        for name in chain([column.name], (f"{column.name}_{number}" for number in count(2))):
            claims = {name.lower() + ending for ending in endings}
            if taken.isdisjoint(claims):
                break
        names.append(name)
        taken |= claims
    return names


def withheld(head: Head) -> list[str]:
    """The columns that have widened, while some file still holds them as integers."""
    floats, places = portable.floats_in(head.schema), 0
    for day in head.days.values():
        if day.portable and day.portable.numbering == head.numbering:
            places |= day.portable.holds_integers(floats)
    return [column.name for place, column in enumerate(head.schema) if places >> place & 1]


def is_readable(head: Head) -> bool:
    """Whether every file has the ids that the table's columns have."""
    marks = (day.portable for day in head.days.values())
    return all(portable.fits(mark, head.numbering, floats=0) for mark in marks)
