"""Open the store that a sub-command names."""

from pathlib import Path

from common.errors import StartupError
from common.settings import S3Settings, Settings, from_environment
from common.store.base import ObjectStore, StoreError
from common.store.local import LocalStore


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
