"""Send one input, from where it was left to its end."""

import io
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from common.clock import SECOND
from skidway.shipping.crew import Crew
from skidway.shipping.formats.layout import HEAD_BYTES
from skidway.shipping.inputs.archives import Archive, Member, TooLarge, is_archive
from skidway.shipping.inputs.content import GZIP, Content, Pipe, Unreadable, is_binary, unwrapped
from skidway.shipping.inputs.files import File, Signature
from skidway.shipping.inputs.listing import STDIN, Listing
from skidway.shipping.positions.ledger import Ledger
from skidway.shipping.positions.recognition import Recogniser
from skidway.shipping.positions.records import Position, Record, new_record
from skidway.shipping.report import Report
from skidway.shipping.sending.batches import BATCH_BYTES, FLUSH_S, Batch, Cutter, Recipe, Replaced
from skidway.shipping.sending.outbox import Outbox

Identify = Callable[[str, Content], Record]  # Given a member's place in its archive.


@dataclass(frozen=True, slots=True)
class Shipper:
    recipe: Recipe
    ledger: Ledger
    recogniser: Recogniser
    outbox: Outbox
    deliver: Callable[[Batch], None]
    report: Report
    crew: Crew
    expects_gzip: bool

    def send_file(self, file: File, *, is_named: bool, is_patient: bool) -> None:
        """Raises Undecided if it is to be tried again."""
        self.check_gzip(file.name, file)
        while not self.crew.stopping.is_set():
            content = unwrapped(file)
            if is_archive(content):
                with self.report.reading(file.name, TooLarge):
                    identify = partial(self.recogniser.recognise_member, file)
                    self._send_archive(Archive(file.status().st_size), content, file.name, identify)
                return
            if not self._has_text(file.name, content, is_named):
                return
            with self.ledger.turn():
                record = self.recogniser.recognise(file, content, is_patient=is_patient)
            cutter = Cutter(content, record, file.name, file.signature, self.recipe)
            try:
                self._send_whole(cutter, content, file)
                return
            except Replaced:
                self.outbox.drain(record.id)

    def complain(self, listing: Listing, *, missing: bool) -> None:
        for name, cause in listing.faults.items():
            self.report.fail(name, cause)
        for name in listing.missing if missing else ():
            self.report.fail(name, "there is no such file")

    def start_pipes(self, names: list[str]) -> list[Future[None]]:
        """Each has a thread, as one may be silent for as long as it likes."""
        return [self.crew.start(partial(self._send_pipe, name)) for name in names]

    def _send_pipe(self, name: str) -> None:
        """A pipe cannot be read again, so nothing is remembered of it."""
        label, clock = "stdin" if name == STDIN else name, self.recipe.clock
        with self.report.reading(label, TooLarge):
            flags = os.O_RDONLY | os.O_NONBLOCK
            descriptor = os.dup(sys.stdin.fileno()) if name == STDIN else os.open(name, flags)
            with io.FileIO(descriptor):
                pipe = Pipe(descriptor, self.crew.stopping)
                while not is_telling(pipe.read(0, HEAD_BYTES)) and not pipe.has_ended:
                    pass  # The read has waited already.
                self.check_gzip(label, pipe)
                content = unwrapped(pipe)
                if is_archive(content):
                    raise Unreadable("it is an archive; give its path instead")
                if self._has_text(label, content, is_named=True):
                    record = new_record(content, Position.scan(content, 0, 0), None)
                    cutter = Cutter(content, record, label, lambda: (0, clock()), self.recipe)
                    self._pour(cutter, content)

    def check_gzip(self, name: str, content: Content) -> None:
        if self.expects_gzip and not GZIP.startswith(content.read(0, len(GZIP))):
            self.report.once(f"{name}: it is not gzip, and is read as it is")

    def is_text(self, head: bytes, is_named: bool) -> bool:
        return (is_named and self.recipe.parsing.format is not None) or not is_binary(head)

    def put(self, batch: Batch) -> None:
        if example := batch.layout.unread_time:
            self.report.once(
                f"{batch.origin.file}: the time in {example} fits no known format, so events get "
                "the file's time; --time-format says how to read it"
            )
        weight = 1 + len(batch.request.body) // (2 * BATCH_BYTES)  # Encoded in this thread.
        self.outbox.put(batch.record.id, partial(self.deliver, batch), weight)

    def amend(self, cutter: Cutter, **changes: object) -> None:
        """Change a record, once its batches are stored."""
        if (record := replace(cutter.record, **changes)) != cutter.record:
            cutter.record = record
            self.outbox.put(record.id, partial(self.ledger.save, record))

    def close(self, cutter: Cutter, **changes: object) -> None:
        self.amend(cutter, **changes)
        self.outbox.put(cutter.record.id, partial(self.ledger.release, cutter.record))

    def _has_text(self, name: str, content: Content, is_named: bool) -> bool:
        head = content.read(content.text_start(), HEAD_BYTES)
        if not head and content.fault:
            raise Unreadable(content.fault)
        if self.is_text(head, is_named):
            return bool(head)
        if is_named:
            raise Unreadable("it is not text; to send it all the same, give --format text")
        self.report.skip(name, "it is not text")
        return False

    def _send_whole(self, cutter: Cutter, content: Content, file: File) -> None:
        seen, record = file.signature(), cutter.record
        try:
            if content is not file and record.is_finished and record.seen == seen:
                self.report.count_file(has_news=False)
            elif self._pump(cutter, content) and file.signature() == seen:
                self.amend(cutter, seen=seen, is_finished=True)
        except Replaced:
            self.amend(cutter, identity="")
            raise
        finally:
            self.close(cutter)

    def _pump(self, cutter: Cutter, content: Content) -> bool:
        """Whether all of it has been read."""
        began, is_final = cutter.record.position, False
        waited_at: Signature | None = None
        while not self.crew.stopping.is_set():
            self.outbox.await_room()
            is_final = not isinstance(content, File) or self._is_at_rest(content, waited_at)
            if batch := cutter.cut(is_final=is_final, flush=waited_at is not None):
                self.put(batch)
            if cutter.is_behind:
                continue
            if is_final or waited_at or not isinstance(content, File):
                break
            waited_at = content.signature()  # Its last line may be half written.
            self.crew.stopping.wait(FLUSH_S)
        self.report.count_file(cutter.record.position != began)
        if content.fault and not self.crew.stopping.is_set():
            raise Unreadable(content.fault)
        return not self.crew.stopping.is_set() and is_final

    def _is_at_rest(self, file: File, waited_at: Signature | None) -> bool:
        seen = file.signature()
        return seen == waited_at or abs(self.recipe.clock() - seen[1]) >= FLUSH_S * SECOND

    def _pour(self, cutter: Cutter, content: Content) -> None:
        """Even after a signal, send all that was taken from the pipe."""
        self.report.count_file(has_news=True)
        while True:
            self.outbox.await_room()
            is_final = content.has_ended
            if batch := cutter.cut(is_final=is_final):
                self.put(batch)
                self.report.advance(len(batch.data))
            elif is_final:
                break
        if content.fault:
            raise Unreadable(content.fault)

    def _send_archive(
        self, archive: Archive, content: Content, name: str, identify: Identify, place: str = ""
    ) -> None:
        for number, member in enumerate(archive.members(content, depth=place.count("."))):
            if self.crew.stopping.is_set():
                return
            with self.report.reading(inner := f"{name}/{member.name}"):
                self._send_member(archive, member, inner, identify, f"{place}.{number}")

    def _send_member(
        self, archive: Archive, member: Member, name: str, identify: Identify, place: str
    ) -> None:
        content = member.content()
        if is_archive(content):
            self._send_archive(archive, content, name, identify, place)
        elif self._has_text(name, content, is_named=False):
            record = identify(place, content)
            cutter = Cutter(content, record, name, lambda: (0, member.modified), self.recipe)
            try:
                self._pump(cutter, content)
            except Replaced:
                raise Unreadable("it has changed since it was last read") from None
            finally:
                self.close(cutter)


def is_telling(head: bytes) -> bool:
    """Whether enough of an input has been written to see what kind it is."""
    return b"\n" in head or len(head) >= HEAD_BYTES
