"""Open the store that a sub-command names."""

import os
from pathlib import Path

from common.errors import StartupError
from common.settings import S3Settings, Settings, from_environment
from common.store.base import ObjectStore, StoreError
from common.store.local import LocalStore
from common.store.view import StoreView


def open_local(settings: Settings, path: Path | None) -> ObjectStore:
    if settings.mode != "all":
        raise StartupError(f"P_MODE: {settings.mode} needs a shared store; run s3-store")
    try:
        return LocalStore(path or settings.fs_dir)
    except StoreError as error:
        raise StartupError(f"P_FS_DIR: {error}") from error


def open_s3(settings: Settings) -> ObjectStore:
    from common.store.s3 import S3Store  # boto3 takes a fifth of a second to import.

    store = S3Store(from_environment(S3Settings))
    try:
        store.keys(".skidway/")
    except StoreError as error:
        raise StartupError(f"P_S3_URL, P_S3_BUCKET or their credentials: {error}") from error
    return store


def open_address(address: str, role: str = "", *, writable: bool = False) -> ObjectStore:
    """Open a folder, or s3://bucket/prefix, as a command's argument names it.

        store = open_address("s3://logs")
        backup = open_address("s3://vault/monday", "BACKUP", writable=True)

    The endpoint and credentials come from P_S3_*. If any P_{role}_S3_* is set, they come from
    those alone, so that a command's second store can be somewhere else.

    Only a writable store takes writes, and only then is a missing folder created.
    """
    scheme, is_url, path = address.partition("://")
    try:
        if not is_url:
            if not writable and not Path(address).is_dir():
                raise StartupError(f"{address} is not a folder")
            return StoreView(LocalStore(Path(address), writable=writable), "", writable=writable)
        bucket, _, folder = path.partition("/")
        if scheme != "s3" or not bucket:
            raise StartupError(f"{address} is neither a folder nor s3://bucket/prefix")
        from common.store.s3 import S3Store

        own = f"P_{role}_"
        is_apart = any(name.startswith(own + "S3_") and os.environ[name] for name in os.environ)
        store = S3Store(from_environment(S3Settings, own if is_apart else "P_", s3_bucket=bucket))
        prefix = "".join(f"{name}/" for name in folder.split("/") if name)
        store.top_folders(prefix + ".skidway/")
        return StoreView(store, prefix, writable=writable)
    except StoreError as error:
        raise StartupError(str(error)) from error
