"""What an import has to know of retention."""

from msgspec.structs import replace

from common.catalog.head import Head, Retention
from querier.retention.rules import MAX_DAYS
from skidway.importing.definition import days_in
from skidway.importing.source import StreamFile


def of(settings: StreamFile) -> Retention | None:
    """Parseable allows a stream one task."""
    for task in settings.retention or ():
        return Retention(task.description, min(days_in(task.duration, "retention"), MAX_DAYS))
    return None


def applied(head: Head, retention: Retention | None) -> Head:
    return replace(head, retention=head.retention or retention)


def removed_rows(head: Head) -> int:
    """Those that came across and were removed since. They are not missing."""
    return head.removed.totals.events
