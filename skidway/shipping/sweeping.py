"""Send what the inputs hold now, a few files at a time."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from skidway.shipping.inputs.files import File, unpacked_name
from skidway.shipping.inputs.listing import Inputs, Listing
from skidway.shipping.positions.ledger import Undecided
from skidway.shipping.shipper import Shipper

Task = tuple[str, str, bool]  # A path, the name that it goes by, and whether it was asked for.


class Sweep:
    def __init__(self, shipper: Shipper, inputs: Inputs, readers: int) -> None:
        self._shipper = shipper
        self._inputs = inputs
        self._readers = readers
        self._taken: dict[tuple[object, ...], Task] = {}
        self._postponed: list[Task] = []

    def run(self) -> None:
        shipper, listing = self._shipper, self._inputs.list()
        shipper.complain(listing, missing=True)
        if not listing.pipes:
            shipper.report.expect(_size(listing))
        pipes = shipper.start_pipes(listing.pipes)
        # A copy comes after its original, so that it is known how much of it is new.
        tasks: list[Task] = []
        for name, is_named in listing.files.items():
            original = os.fsdecode(unpacked_name(os.fsencode(name)))
            may_be_copy = original != name and original in listing.files
            (self._postponed if may_be_copy else tasks).append((name, name, is_named))
        self._send_all(tasks)
        self._send_all(self._postponed, is_patient=False)
        strays = shipper.recogniser.strays(self._inputs.covers)
        self._send_all(((path, name, False) for path, name in strays), is_patient=False)
        for pipe in pipes:
            pipe.result()
        shipper.outbox.drain()

    def _send_all(self, tasks: Iterable[Task], *, is_patient: bool = True) -> None:
        crew, waiting = self._shipper.crew, iter(list(tasks))

        def work() -> None:
            while not crew.stopping.is_set() and (task := next(waiting, None)):
                with self._shipper.report.reading(task[1], Undecided):
                    self._send(task, is_patient)
                if not is_patient:
                    self._shipper.outbox.drain()

        for reader in [crew.start(work) for _ in range(self._readers if is_patient else 1)]:
            reader.result()
        self._shipper.outbox.drain()

    def _send(self, task: Task, is_patient: bool) -> None:
        path, name, is_named = task
        shipper = self._shipper
        with File(path, shipper.report.advance) as file:
            file.name = name
            if self._taken.setdefault((file.key, file.identity), task) is not task:
                return  # One file, by two names.
            try:
                shipper.send_file(file, is_named=is_named, is_patient=is_patient)
            except Undecided:
                if not is_patient:
                    raise
                self._postponed.append(task)
            finally:
                shipper.report.advance(max(file.status().st_size - file.furthest, 0))


def _size(listing: Listing) -> int:
    size = 0
    for name in listing.files:
        with suppress(OSError):
            size += Path(name).stat().st_size
    return size
