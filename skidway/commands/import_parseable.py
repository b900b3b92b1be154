"""Bring a Parseable deployment's streams across."""

from typing import Annotated

from cyclopts import App, Parameter

from common.checkpoints import Checkpoint


def register(app: App, checkpoint: Checkpoint) -> None:
    @app.command(group="Stores")
    def import_parseable(
        source: str,
        destination: str,
        /,
        *,
        stream: Annotated[list[str] | None, Parameter(negative=())] = None,
        merge: Annotated[bool, Parameter(negative=())] = False,
    ) -> None:
        """Copy the streams, settings and rows of a Parseable bucket into a Skidway store.

        Run it again to go on after an interruption, or to fetch the files written since.

        Parameters
        ----------
        source
            A folder, s3://bucket, az://container or gs://bucket. It is only read. If it is on
            another service, set P_SOURCE_S3_URL and so on.
        destination
            The folder or bucket that Skidway's servers use. They may be running.
        stream
            Only this stream. OLD=NEW renames it. May be given several times.
        merge
            Allow streams that also hold events of their own.
        """
        from skidway.importing.run import run

        run(source, destination, stream or [], merge, checkpoint)
