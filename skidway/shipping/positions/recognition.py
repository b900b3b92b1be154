"""Give each file its record: the one it has, that of the file it was copied from, or a new one.

A record that is returned is held, until the caller releases it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from common.clock import DAY, LATEST, Clock
from skidway.shipping.inputs.content import EDGE_BYTES, PIECE_BYTES, Content, Unreadable, unwrapped
from skidway.shipping.inputs.files import File, locate, unpacked_name
from skidway.shipping.positions.kinship import Newcomer, namesakes
from skidway.shipping.positions.ledger import Ledger, Undecided
from skidway.shipping.positions.records import Position, Record, new_record, opening
from skidway.shipping.report import Report

REMEMBER_LOST = 30 * DAY  # A compressed copy may turn up late, or a disk come back.


class Recogniser:
    def __init__(
        self, ledger: Ledger, report: Report, clock: Clock, is_followed: Callable[[str], bool]
    ) -> None:
        self._is_followed = is_followed
        self._ledger = ledger
        self._report = report
        self._clock = clock

    def recognise(self, file: File, content: Content, *, is_patient: bool, skip: int = 0) -> Record:
        """Call this in a turn. A new file starts after the last line that ends by `skip`.

        A patient caller would rather wait than have a copy's lines sent ahead of its original's.
        """
        name, path = os.fsencode(file.name), file.path()
        if known := self._known(file.identity):
            if not known.is_copy or known.seen == file.signature():
                return self._keep(known, name=name, path=path, lost_at=None)
            self._ledger.delete(known)
            self._ledger.release(known)
        newcomer, first_line = Newcomer(file, content), opening(content.read(0, EDGE_BYTES))
        elders = self._ledger.opening_with(first_line, file.born, unpacked_name(path))
        for elder in sorted(elders, key=lambda each: -each.reach.offset):
            if newcomer.may_succeed(elder) and (own := self._inherit(newcomer, elder, is_patient)):
                return own
        start = max(content.text_start(), _last_line_end(content, skip))
        return self._found(new_record(content, Position.scan(content, start, start), file))

    def recognise_member(self, archive: File, place: str, content: Content) -> Record:
        size, modified = archive.signature()
        member = f"/{size}/{modified}/{place}"
        name, path = os.fsencode(archive.name), archive.path()
        with self._ledger.turn():
            if known := self._known(archive.identity + member):
                return self._keep(known, name=name, path=path, lost_at=None)
            return self._found(new_record(content, Position.scan(content, 0, 0), archive, member))

    def known_names(self) -> set[str]:
        return {os.fsdecode(record.name) for record in self._ledger.saved_before(LATEST)}

    def strays(self, covers: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
        """The path and old name of each file that was read under a name that is still wanted.

        Rotation may have taken it, or a copy of it, to a name that is not.
        """
        for listed in self._ledger.saved_before(LATEST):
            name = os.fsdecode(listed.name)
            if listed.lost_at is None and not self._ledger.is_ours(listed) and covers(name):
                with self._ledger.turn():
                    path = self._trace(listed)
                if path:
                    yield path, name
            elif listed.lost_at and listed.lost_at < self._clock() - REMEMBER_LOST:
                self._ledger.delete(listed)

    def _trace(self, listed: Record) -> str | None:
        if not (record := self._ledger.hold(listed)):
            return None
        try:
            if file := locate(record.identity.partition("/")[0], record.path):
                file.close()
                return file.name
            for path in namesakes(record.path) if record.reach.offset else []:
                with suppress(OSError, Unreadable), File(path) as file:
                    is_packed = unpacked_name(file.path()) == record.path
                    is_older = file.born < record.first_seen and not is_packed
                    if is_older or self._ledger.find(file.identity):
                        continue
                    newcomer = Newcomer(file, unwrapped(file))
                    if newcomer.may_succeed(record) and newcomer.scan(record) == record.reach:
                        self._keep(record, identity=file.identity, path=file.path(), is_copy=False)
                        return path
            self._keep(record, lost_at=self._clock())
            if record.pending or (not record.is_finished and record.seen[0] > record.reach.offset):
                self._report.fail(os.fsdecode(record.name), "it went before all of it was sent")
        except OSError:
            pass  # It is there, but cannot be opened.
        finally:
            self._ledger.release(record)
        return None

    def _known(self, identity: str) -> Record | None:
        if not (listed := self._ledger.find(identity)):
            return None
        if self._ledger.is_ours(listed):
            raise Undecided("its earlier lines are still being sent")
        if not (record := self._ledger.hold(listed)):
            raise Unreadable("another skidway ship is sending it to this stream")
        return record

    def _inherit(self, newcomer: Newcomer, listed: Record, is_patient: bool) -> Record | None:
        held, heir = self._ledger.hold(listed), None
        elder = held or listed
        try:
            if original := locate(elder.identity, elder.path):
                with original:
                    content = unwrapped(original)
                    length = newcomer.length_within(content, elder)
                    if elder.describes(content):  # Asked last, as it may be emptied at any time.
                        is_patient |= not held or self._is_followed(original.name)
                        return self._as_twin(newcomer, elder, length, is_patient)
            if not held:
                raise Undecided(f"it may be a copy of {os.fsdecode(elder.name)}, which is in use")
            heir = self._as_heir(newcomer, held)
            return heir
        finally:
            if held and not (heir and heir.id == held.id):
                self._ledger.release(held)

    def _as_twin(
        self, newcomer: Newcomer, elder: Record, length: int | None, is_patient: bool
    ) -> Record | None:
        """The original is still there, and the newcomer has so many of its first bytes."""
        if length is None:
            return None
        if length > elder.position.offset and is_patient:
            raise Undecided(f"it is a copy of {os.fsdecode(elder.name)}, which is being sent")
        return self._fork(newcomer, elder, length)

    def _as_heir(self, newcomer: Newcomer, elder: Record) -> Record | None:
        """The original is gone, or holds something else."""
        file, end = newcomer.file, newcomer.scan(elder)
        if end == elder.reach:
            place = {"identity": file.identity, "name": os.fsencode(file.name), "path": file.path()}
            return self._keep(elder, **place, is_copy=False, is_finished=False, lost_at=None)
        if newcomer.content.fault and end.offset < elder.reach.offset:
            raise Unreadable(newcomer.content.fault)
        if newcomer.missed_the_last_lines(elder, end):
            return self._fork(newcomer, elder, end.offset)
        return None

    def _fork(self, newcomer: Newcomer, elder: Record, length: int) -> Record:
        file, sent = newcomer.file, min(length, elder.position.offset)
        start, seen = min(elder.start, sent), file.signature()
        position = Position.scan(newcomer.content, start, sent)
        record = self._found(new_record(newcomer.content, position, file))
        is_copy = sent == length
        if is_copy and newcomer.content.read(sent, 1):
            seen = 0, 0  # It has grown meanwhile.
        return self._keep(record, start=start, seen=seen, is_copy=is_copy, is_finished=is_copy)

    def _found(self, record: Record) -> Record:
        self._ledger.hold(record)
        self._ledger.save(record)
        return record

    def _keep(self, record: Record, **changes: object) -> Record:
        if (changed := replace(record, **changes)) != record:
            self._ledger.save(changed)
        return changed


def _last_line_end(content: Content, end: int) -> int:
    while end:
        start = max(end - PIECE_BYTES, 0)
        if found := content.read(start, end - start).rfind(b"\n") + 1:
            return start + found
        end = start
    return 0
