"""Fit events to a stream's schema, and put any new columns into its head first.

So ingestors cannot disagree about a column, and known columns cost no request to the bucket.
"""

from collections import Counter

from msgspec.structs import replace

from common.catalog.head import Head
from common.catalog.heads import Heads
from common.catalog.schema import OVERFLOW
from common.checkpoints import Checkpoint
from common.events.fitting import Fitted, fit
from common.events.leaves import Flattened


class StreamReplaced(Exception):
    """The stream was deleted after its head was read."""


class Agreement:
    """Serves one incarnation of a stream."""

    def __init__(
        self, heads: Heads, column_limit: int, overflowed: Counter[str], checkpoint: Checkpoint
    ) -> None:
        self._heads = heads
        self._column_limit = column_limit
        self._overflowed = overflowed
        self._checkpoint = checkpoint
        self._written: Head | None = None  # It may be newer than the one that we are given.

    def fit(self, events: Flattened, head: Head, received: int) -> Fitted:
        if self._written and self._written.revision > head.revision:
            head = self._written

        def fit_to(head: Head) -> Fitted:
            return fit(events, head.schema, head.config, self._column_limit, received)

        fitted, fitted_to = fit_to(head), head.schema

        def with_new_columns(latest: Head | None) -> Head:
            nonlocal fitted, fitted_to
            if latest is None or latest.incarnation != head.incarnation:
                raise StreamReplaced
            if latest.schema != fitted_to:  # Another ingestor got there first.
                fitted, fitted_to = fit_to(latest), latest.schema
            return latest if fitted.refused else replace(latest, schema=fitted.schema)

        if not fitted.refused and fitted.schema != fitted_to:
            self._written = self._heads.update(head.name, with_new_columns)
            self._checkpoint("schema.agreed")
        if not fitted.refused and (overflow := fitted.columns.get(OVERFLOW)):
            self._overflowed[head.name] += len(overflow) - overflow.null_count
        return fitted
