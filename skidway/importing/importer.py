"""Import one stream: found it, copy its rows, compare the counts, and only then set its retention.

Retention comes last because a running server would otherwise remove rows before they are counted.
"""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from common.catalog.head import Head
from common.catalog.names import StreamName
from common.catalog.parquet import ParquetUploader
from common.checkpoints import Checkpoint
from common.clock import Clock
from common.errors import CommandError
from querier.catalog.folding import Folder
from querier.catalog.reader import Catalog
from skidway.importing.copying import Copier, Tally
from skidway.importing.definition import founding_head, retention_of
from skidway.importing.ledger import Ledger
from skidway.importing.source import Field, Parseable, StreamFile


@dataclass(frozen=True, slots=True)
class Importer:
    source: Parseable
    catalog: Catalog
    uploader: ParquetUploader
    column_limit: int
    may_merge: bool  # Whether a stream may also hold rows that no import brought.
    clock: Clock
    checkpoint: Checkpoint

    def run(
        self,
        stream: str,
        name: StreamName,
        description: tuple[StreamFile, list[Field]],
        progress: Callable[[str], None],
    ) -> tuple[Tally, int]:
        """Return what was done, and how many rows the stream has had."""
        settings, fields = description
        founded = founding_head(name, settings, fields, self.column_limit, self.clock())
        retention = retention_of(settings)
        ledger = self._begin(founded, stream)
        copier = Copier(self.source, stream, ledger, self.uploader, self.column_limit, progress)
        tally = copier.copy()
        ledger.end()
        Folder(self.catalog, self.checkpoint).fold(name)
        head = self.catalog.head(name)
        held = (head.folded + head.removed.totals).events  # Rows removed since are not missing.
        if held < tally.expected_rows:
            tally.problems.append(f"{tally.expected_rows - held:,} rows are missing")
        elif held > tally.expected_rows and not self.may_merge:
            tally.problems.append(
                f"it has {held - tally.expected_rows:,} rows too many; "
                "if it also takes events of its own, pass --merge"
            )
        if not ledger.is_settled:
            ledger.amend(lambda head: replace(head, retention=head.retention or retention))
            ledger.settle()
        return tally, held

    def _begin(self, founded: Head, stream: str) -> Ledger:
        head = self.catalog.heads.create(founded)
        if head.config.time_column != founded.config.time_column:
            raise CommandError(
                f"{head.name!r} already exists, with the time column {head.config.time_column!r} "
                f"and not {founded.config.time_column!r}; import it as --stream {stream}=NEW_NAME"
            )
        ledger = Ledger(self.catalog, head, self.checkpoint)
        is_in_use = not ledger.length and bool(head.days or head.epochs)
        if is_in_use and not self.may_merge:
            raise CommandError(
                f"{head.name!r} already has rows; pass --merge to add to them, "
                f"or import it as --stream {stream}=NEW_NAME"
            )
        ledger.begin(settled=is_in_use)
        return ledger
