"""A stream's retention: how clients spell it, and which files it lets go.

A rule never takes more than it must. A row is kept for at least its days, and a stream that has a
size is never cut to below it.
"""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct
from pydantic import ByteSize, TypeAdapter

from common.catalog.files import DataFile
from common.catalog.head import Head, Retention
from common.catalog.names import PREJECTED
from common.clock import DAY, date_of
from common.errors import Kind, ServiceError, excerpt
from common.settings import GIB

MAX_DAYS = 36_500
LEAST_BYTES = 1000  # Less is a size whose unit was forgotten.
MOST_BYTES = 2**60

REFUSED_RECORDS = Retention("The default for refused records", 7, 1 * GIB)

_SIZE = re.compile(r"\d{1,19}(\.\d{1,9})? ?(B|[KMGTP]i?B|kB)?", re.ASCII)


class RetentionTask(Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    description: Annotated[str, Meta(max_length=1000)]
    action: Literal["delete"]
    duration: str | None = None
    max_size: int | str | None = None


def retention_of(head: Head) -> Retention | None:
    return head.retention or (REFUSED_RECORDS if head.name == PREJECTED else None)


def as_tasks(retention: Retention | None) -> list[RetentionTask]:
    if retention is None:
        return []
    duration = f"{retention.days}d" if retention.days else None
    return [RetentionTask(retention.description, "delete", duration, retention.max_bytes)]


def from_tasks(tasks: list[RetentionTask]) -> Retention | None:
    if not tasks:
        return None
    if len(tasks) > 1:
        raise _invalid("retention takes one task, which may have both duration and maxSize")
    [task] = tasks
    if task.duration is None and task.max_size is None:
        raise _invalid("a retention task needs a duration, a maxSize or both")
    days = None if task.duration is None else _days(task.duration)
    max_bytes = None if task.max_size is None else _bytes(str(task.max_size))
    return Retention(task.description, days, max_bytes)


def expired(head: Head, now: int, files_of: Callable[[str], list[DataFile]]) -> Iterator[DataFile]:
    """Oldest first. `files_of` is asked only for the days that may lose some."""
    rule = retention_of(head) or Retention()
    first_kept = date_of(now - rule.days * DAY) if rule.days else ""
    spare_bytes = head.folded.stored_bytes - rule.max_bytes if rule.max_bytes else 0
    for date in sorted(head.days):
        if date >= first_kept and spare_bytes <= 0:
            return
        for file in sorted(files_of(date), key=lambda file: file.last):
            spare_bytes -= file.totals.stored_bytes
            if date >= first_kept and spare_bytes < 0:
                return
            yield file


def _days(text: str) -> int:
    if not re.fullmatch(r"[1-9]\d{0,4}d", text, re.ASCII) or int(text[:-1]) > MAX_DAYS:
        raise _invalid(f"duration {excerpt(text)} is not in whole days, from 1d to {MAX_DAYS}d")
    return int(text[:-1])


def _bytes(text: str) -> int:
    size = int(TypeAdapter(ByteSize).validate_python(text)) if _SIZE.fullmatch(text) else 0
    if not LEAST_BYTES <= size <= MOST_BYTES:
        raise _invalid(
            f"maxSize {excerpt(text)} is not a size from 1 kB to 1024 PiB, like '20 GiB'"
        )
    return size


def _invalid(message: str) -> ServiceError:
    return ServiceError(Kind.INVALID, message)
