"""Azure Blob Storage. The query engine has the same client, so both find the same credentials."""

from typing import Any

from obstore.store import AzureStore

from common.store import blobs
from common.store.base import DirectAccess, ObjectStore
from common.store.settings import AzureSettings

# DataFusion's names for the options that obstore spells otherwise.
_ENGINE_NAMES = {"account_name": "account", "account_key": "access_key"}


def connect(settings: AzureSettings) -> ObjectStore:
    endpoint, container = str(settings.azr_url).rstrip("/"), settings.azr_container
    options = {
        "endpoint": endpoint,
        "account_name": settings.azr_account,
        "account_key": settings.azr_access_key,
        "client_id": settings.azr_client_id,
        "client_secret": settings.azr_client_secret,
        "tenant_id": settings.azr_tenant_id,
    }
    given: dict[str, Any] = {name: value for name, value in options.items() if value}
    root = f"az://{container}/"
    with blobs.faults(f"cannot open {root}"):
        client = AzureStore(
            container, client_options=blobs.CLIENT, retry_config=blobs.RETRIES, **given
        )
    access = DirectAccess(root, {_ENGINE_NAMES.get(name, name): given[name] for name in given})
    return blobs.BlobStore("Azure Blob Storage", f"{endpoint}/{container}", client, access)
