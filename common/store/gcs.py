"""Google Cloud Storage.

The query engine can be told two things only: to use a service account's key, which may carry an
address, or to find the machine's own credentials for Google's address. Whatever it could not
follow is refused here, at start-up, and not by the first query.
"""

import os
from pathlib import Path
from typing import Any

import msgspec
from obstore.store import GCSStore

from common.store import blobs
from common.store.base import DirectAccess, ObjectStore, StoreError
from common.store.settings import GOOGLE_URL, GcsSettings

# Where Google's tools and Parseable look for a key.
KEY_FILE_VARIABLES = (
    "GOOGLE_SERVICE_ACCOUNT",
    "GOOGLE_SERVICE_ACCOUNT_PATH",
    "GOOGLE_APPLICATION_CREDENTIALS",
)
KEY_VARIABLE = "GOOGLE_SERVICE_ACCOUNT_KEY"


def connect(settings: GcsSettings) -> ObjectStore:
    endpoint, bucket = str(settings.gcs_url).rstrip("/"), settings.gcs_bucket
    root = f"gs://{bucket}/"
    given: dict[str, Any] = {"base_url": endpoint}
    with blobs.faults(f"cannot open {root}"):
        key = os.environ.get(KEY_VARIABLE)
        paths = [settings.gcs_key_file, *([] if key else map(os.environ.get, KEY_FILE_VARIABLES))]
        if path := next(filter(None, paths), None):
            given["service_account"] = str(path)
            key = Path(path).read_text(errors="replace")
        if not key and endpoint != GOOGLE_URL:
            raise StoreError(f"cannot open {root}: {endpoint} needs a service account's key")
        options = {"key": _addressed(key, str(path or KEY_VARIABLE), endpoint)} if key else {}
        client = GCSStore(bucket, client_options=blobs.CLIENT, retry_config=blobs.RETRIES, **given)
    access = DirectAccess(root, options)
    return blobs.BlobStore("Google Object Store", f"{endpoint}/{bucket}", client, access)


class _Key(msgspec.Struct):
    client_email: str
    private_key: str
    private_key_id: str
    disable_oauth: bool = False  # For emulators.
    gcs_base_url: str | None = None


def _addressed(text: str, origin: str, endpoint: str) -> str:
    try:
        key = msgspec.json.decode(text, type=_Key)
    except msgspec.DecodeError as error:
        raise StoreError(f"{origin} is not a service account's key: {error}") from error
    key.gcs_base_url = endpoint
    return msgspec.json.encode(key).decode()
