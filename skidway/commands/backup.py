"""Back a store up, restore it, and check either."""

import sys
import time
from functools import partial
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter, validators

from common.checkpoints import Checkpoint
from common.errors import CommandError

if TYPE_CHECKING:
    from common.store.base import ObjectStore
    from skidway.backup.report import Report

Count = Annotated[int, Parameter(validator=validators.Number(gte=1))]
Flag = Annotated[bool, Parameter(negative=())]

ALERTS_WILL_RUN = (
    "they will notify their targets as soon as a server starts. "
    "If the original is still running, restore with --disable-alerts instead"
)


def register(app: App, checkpoint: Checkpoint) -> None:
    command = app.command(group="Stores")

    @command
    def backup(store: str, backup: str, /, *, keep: Count = 7) -> None:
        """Add a snapshot of a store to its backup. Servers may keep running.

        Parameters
        ----------
        store
            A folder, or an address such as s3://bucket, reached by P_S3_* and the like.
        backup
            Another. If any P_BACKUP_S3_* or the like is set, it is reached by those.
        keep
            How many snapshots to keep, with the new one.
        """
        from skidway.backup.archive import Archive
        from skidway.backup.crew import new_crew
        from skidway.backup.saving import Backup, deployment_of
        from skidway.stores import open_address

        source = open_address(store)
        deployment_of(source)
        _check_apart(source, backup, "BACKUP")
        archive = Archive.on(open_address(backup, "BACKUP", writable=True))
        with new_crew() as crew:
            job = Backup(source, archive, crew, checkpoint, _show)
            snapshot, report = job.save(time.time_ns(), keep)
        print(f"Saved {snapshot}: copied {report}")
        _fail_if_flawed(report, "the snapshot lacks them, so no older one was removed")

    @command
    def restore(
        backup: str,
        store: str,
        /,
        *,
        snapshot: Count | None = None,
        disable_alerts: Flag = False,
        clear_retention: Flag = False,
    ) -> None:
        """Fill an empty store from a backup. If it is interrupted, run it again.

        Parameters
        ----------
        backup
            Where `skidway backup` wrote to.
        store
            A folder, or an address such as s3://bucket, that no server has used.
        snapshot
            Its number, as `skidway check --quick BACKUP` lists them. By default the latest.
        disable_alerts
            For a copy beside a live original: disable every alert rule, and notify nobody.
        clear_retention
            Drop every stream's retention, which would remove the rows that have expired since.
        """
        from skidway.backup import state
        from skidway.backup.archive import Archive
        from skidway.backup.crew import new_crew
        from skidway.backup.restoring import Restore, choose, resumed
        from skidway.stores import check_servable, open_address

        def adapt_alerts() -> None:
            if count := state.enabled_alerts(target):
                outcome = "they are now disabled" if disable_alerts else ALERTS_WILL_RUN
                print(f"Enabled alert rules in the snapshot: {count:,}; {outcome}", flush=True)
            if disable_alerts:
                state.disable_alerts(target, time.time_ns())

        check_servable(store)
        archive = Archive.on(open_address(backup, "BACKUP"))
        index, chosen = choose(archive, snapshot)
        _check_apart(archive.store, store)
        target = open_address(store, writable=True)
        pause = max(time.time_ns() - chosen.began, 0)
        adapt_head = partial(resumed, pause=pause, clear_retention=clear_retention)
        with new_crew() as crew:
            job = Restore(target, archive, crew, checkpoint, _show, adapt_head, adapt_alerts)
            report = job.run(index, chosen)
        print(f"Restored {chosen}: copied {report}")
        _fail_if_flawed(report, "the rest is restored")

    @command
    def check(store: str, /, *, quick: Flag = False, backup: Flag = False) -> None:
        """Name what is missing or damaged in a store or a backup. Servers may keep running.

        Parameters
        ----------
        store
            A folder, or an address such as s3://bucket, reached by P_S3_* and the like.
        quick
            Read only the catalog, and see that the files which it lists are there.
        backup
            Reach it by P_BACKUP_S3_* and the like, if any is set.
        """
        from common.catalog.layout import head_key
        from skidway.backup.archive import Archive
        from skidway.backup.checking import Check
        from skidway.backup.crew import new_crew
        from skidway.backup.report import Report
        from skidway.backup.restoring import choose
        from skidway.backup.survey import STATE
        from skidway.stores import open_address

        place, whole = open_address(store, "BACKUP" if backup else ""), Report()
        archive, folders = Archive.on(place), place.top_folders()
        with new_crew() as crew:
            job = Check(place, crew, quick)
            if STATE in folders or any(place.get(head_key(folder)) for folder in folders):
                reports = job.of_store()
            elif archive.index():
                index, _ = choose(archive, None)
                print(*(f"It has {snapshot}" for snapshot in index.snapshots), sep="\n")
                reports = job.of_backup(archive, index)
            else:
                raise CommandError(f"{place.location} is neither a Skidway store nor a backup")
            for folder, report in reports:
                _show(folder, report)
                whole += report
        _fail_if_flawed(whole, "the rest is sound")
        print("Nothing is missing" if quick else f"Checked {whole}: nothing is missing or damaged")


def _check_apart(source: "ObjectStore", target: str, role: str = "") -> None:
    from skidway.stores import overlaps

    if overlaps(source, target, role):
        raise CommandError(f"{target!r} overlaps {source.location}; keep the two apart")


def _show(folder: str, report: "Report") -> None:
    if report.sizes and sys.stderr.isatty():
        print(f"{folder}: {report}", file=sys.stderr)
    for key, flaw in sorted(report.flaws.items()):
        print(f"{key} {flaw}".encode("unicode_escape").decode(), flush=True)


def _fail_if_flawed(report: "Report", outcome: str) -> None:
    if report.flaws:
        raise CommandError(f"objects missing or damaged: {len(report.flaws):,}; {outcome}")
