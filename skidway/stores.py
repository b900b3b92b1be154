"""Open the store that a sub-command names."""

import os
from pathlib import Path

from common.errors import StartupError
from common.settings import Settings, from_environment
from common.store.base import ObjectStore, StoreError
from common.store.deployment import PREFIX
from common.store.local import LocalStore
from common.store.settings import AzureSettings, GcsSettings, S3Settings
from common.store.view import StoreView

# For each scheme, the first word of its settings, and the one that names the bucket.
SCHEMES = {"s3": ("S3", "BUCKET"), "az": ("AZR", "CONTAINER"), "gs": ("GCS", "BUCKET")}


def open_local(settings: Settings, path: Path | None) -> ObjectStore:
    if settings.mode != "all":
        raise StartupError(
            f"P_MODE: {settings.mode} needs a shared store; run s3-store, blob-store or gcs-store"
        )
    try:
        return LocalStore(path or settings.fs_dir)
    except StoreError as error:
        raise StartupError(f"P_FS_DIR: {error}") from error


def open_bucket(scheme: str) -> ObjectStore:
    """Open the bucket that the settings name."""
    group, bucket = SCHEMES[scheme]
    try:
        store = connect(scheme)
        store.top_folders(PREFIX)
    except StoreError as error:
        names = f"P_{group}_URL, P_{group}_{bucket}"
        raise StartupError(f"{names} or their credentials: {error}") from error
    return store


def open_address(address: str, role: str = "", *, writable: bool = False) -> ObjectStore:
    """Open a folder, s3://bucket/prefix, az://container/prefix or gs://bucket/prefix.

        store = open_address("s3://logs")
        backup = open_address("s3://vault/monday", "BACKUP", writable=True)

    The endpoint and credentials come from P_S3_*, P_AZR_* or P_GCS_*. If any P_{role}_S3_* (and so
    on) is set, they come from those alone, so that a command's second store can be somewhere else.

    Only a writable store takes writes, and only then is a missing folder created.
    """
    scheme, is_url, path = address.partition("://")
    try:
        # Taken for a folder, an unset variable or s3:/bucket would be created without a word.
        if address and not is_url and not address.startswith(tuple(f"{s}:" for s in SCHEMES)):
            if not writable and not Path(address).is_dir():
                raise StartupError(f"{address} is not a folder")
            return StoreView(LocalStore(Path(address), writable=writable), "", writable=writable)
        bucket, _, folder = path.partition("/")
        if scheme not in SCHEMES or not bucket:
            raise StartupError(
                f"{address!r} is not a folder, s3://bucket, az://container or gs://bucket"
            )
        group, bucket_setting = SCHEMES[scheme]
        own = f"P_{role}_"
        is_apart = any(name.startswith(f"{own}{group}_") and v for name, v in os.environ.items())
        named = {f"{group}_{bucket_setting}".lower(): bucket}
        store = connect(scheme, own if is_apart else "P_", **named)
        prefix = "".join(f"{name}/" for name in folder.split("/") if name)
        store.top_folders(prefix + PREFIX)
        return StoreView(store, prefix, writable=writable)
    except StoreError as error:
        raise StartupError(str(error)) from error


def overlaps(store: ObjectStore, address: str, role: str = "") -> bool:
    """Whether one lies within the other. It creates no folder."""
    other = open_address(address, role).location if "://" in address else Path(address).resolve()
    outer, inner = sorted(
        (f"{place}".rstrip("/") + "/" for place in (store.location, other)), key=len
    )
    return inner.startswith(outer)


def check_servable(address: str) -> None:
    if "/" in address.partition("://")[2].rstrip("/"):
        raise StartupError(f"{address}: a server uses a whole bucket, so give no prefix")


def connect(scheme: str, prefix: str = "P_", **given: str) -> ObjectStore:
    """Only the client that is needed is imported: boto3 alone takes a fifth of a second."""
    if scheme == "az":
        from common.store import azure

        return azure.connect(from_environment(AzureSettings, prefix, **given))
    if scheme == "gs":
        from common.store import gcs

        return gcs.connect(from_environment(GcsSettings, prefix, **given))
    from common.store.s3 import S3Store

    return S3Store(from_environment(S3Settings, prefix, **given))
