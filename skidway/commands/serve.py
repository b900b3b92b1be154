"""Run a server: one sub-command for each kind of store."""

from pathlib import Path

from cyclopts import App

from common.checkpoints import Checkpoint


def register(app: App, checkpoint: Checkpoint) -> None:
    command = app.command(group="Servers")

    @command
    def local_store(path: Path | None = None, /) -> None:
        """Run a standalone server that keeps its data in a folder.

        Parameters
        ----------
        path
            The folder. By default P_FS_DIR, or ./data.
        """
        from skidway.server import serve
        from skidway.stores import open_local

        serve(lambda settings: open_local(settings, path), checkpoint)

    @command
    def s3_store() -> None:
        """Run a server on S3: standalone, an ingestor or a query node, as P_MODE says."""
        serve_bucket("s3")

    @command
    def blob_store() -> None:
        """Run a server on Azure Blob Storage, in the role that P_MODE says."""
        serve_bucket("az")

    @command
    def gcs_store() -> None:
        """Run a server on Google Cloud Storage, in the role that P_MODE says."""
        serve_bucket("gs")

    def serve_bucket(scheme: str) -> None:
        from skidway.server import serve
        from skidway.stores import open_bucket

        serve(lambda _: open_bucket(scheme), checkpoint)
