"""One file that is held open, so that renaming or deleting it loses nothing."""

from collections.abc import Callable
from enum import Enum, auto

from common.clock import MINUTE, SECOND
from skidway.shipping.formats.layout import HEAD_BYTES
from skidway.shipping.inputs.archives import is_archive
from skidway.shipping.inputs.content import is_wrapped
from skidway.shipping.inputs.files import File
from skidway.shipping.positions.ledger import Undecided
from skidway.shipping.sending.batches import Batch, Cutter, Replaced
from skidway.shipping.shipper import Shipper, is_telling

# A program goes on writing to its old file until it is told of the rotation.
LINGER_DELETED = 2 * SECOND
LINGER_RENAMED = 5 * MINUTE


class Next(Enum):
    """When a file needs its next visit."""

    NOW = auto()
    SOON = auto()
    RETRY = auto()
    ON_CHANGE = auto()
    NEVER = auto()


class Followed:
    def __init__(self, file: File, shipper: Shipper, *, is_named: bool, from_end: bool) -> None:
        self.file = file
        self.is_named = is_named
        self.is_wanted = True  # Whether it is still one of the inputs.
        self.watch: int | None = None
        self._shipper = shipper
        self._skip = file.status().st_size if from_end else 0
        self._cutter: Cutter | None = None
        self._has_news = False
        self._visited = file.status()

    @property
    def is_skipped(self) -> bool:
        return self._skip > 0

    @property
    def has_begun(self) -> bool:
        return self._cutter is not None

    def is_on_record(self) -> bool:
        """Whether the ledger knows of what the file holds now."""
        record = self._shipper.ledger.find(self.file.identity)
        return record is not None and record.describes(self.file)

    def needs_a_visit(self) -> bool:
        now, then = self.file.status(), self._visited
        has_changed = (now.st_size, now.st_ctime_ns) != (then.st_size, then.st_ctime_ns)
        return has_changed or self._is_over()

    def visit(self, on_replaced: Callable[[], None]) -> Next:
        """Send at most one batch."""
        self._visited = self.file.status()
        is_over = self._is_over()
        try:
            cutter = self._cutter = self._cutter or self._begin(is_over)
        except Undecided:
            return Next.RETRY
        if cutter is None:
            return Next.NEVER if is_over else Next.ON_CHANGE
        self._shipper.amend(cutter, path=self.file.path())
        try:
            batch = _cut(cutter, is_over)
        except Replaced:
            self._shipper.close(cutter, identity="")
            self._cutter, self._skip = None, 0
            self._shipper.outbox.put(cutter.record.id, on_replaced)
            return Next.SOON
        if batch:
            self._shipper.put(batch)
            if not self._has_news:
                self._has_news = True
                self._shipper.report.count_file(has_news=True)
        if cutter.is_behind or cutter.is_holding:
            return Next.NOW if cutter.is_behind else Next.SOON
        return Next.NEVER if is_over else Next.ON_CHANGE

    def close(self) -> None:
        if self._cutter:
            is_deleted = not self.file.status().st_nlink
            lost_at = self._shipper.recipe.clock() if is_deleted else None
            self._shipper.close(self._cutter, lost_at=lost_at)
        self.file.close()

    def _begin(self, is_over: bool) -> Cutter | None:
        file, shipper = self.file, self._shipper
        head = file.read(file.text_start(), HEAD_BYTES)
        if is_wrapped(head) or is_archive(file) or not shipper.is_text(head, self.is_named):
            raise NotPlainText
        if not is_telling(head) and not (is_over and head):
            self._skip = 0
            return None
        shipper.check_gzip(file.name, file)
        with shipper.ledger.turn(wait=False):
            record = shipper.recogniser.recognise(file, file, is_patient=False, skip=self._skip)
        return Cutter(file, record, file.name, file.signature, shipper.recipe)

    def _is_over(self) -> bool:
        status = self._visited
        if status.st_nlink and self.is_wanted:
            return False
        idle = self._shipper.recipe.clock() - status.st_ctime_ns
        return idle >= (LINGER_RENAMED if status.st_nlink else LINGER_DELETED)


def _cut(cutter: Cutter, is_final: bool) -> Batch | None:
    """Another first line needs another record at once, since a copy is looked up by that line."""
    before = cutter.record
    batch = cutter.cut(is_final=is_final)
    if not before.position.offset and cutter.record.opening != before.opening:
        cutter.record = before
        raise Replaced
    return batch


class NotPlainText(Exception):
    """The file cannot be read from the middle, so it is not one to hold open."""
