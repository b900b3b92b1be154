"""The first look at a bucket: whose it is, and whether it can be trusted with a catalog."""

import secrets
from concurrent.futures import ThreadPoolExecutor

from common.errors import StartupError
from common.store import documents
from common.store.base import ObjectStore

PREFIX = ".skidway/"
KEY = PREFIX + "deployment.json"

RACERS = 4


class Deployment(documents.Document, frozen=True):
    id: str
    store_kind: str
    restoring: str | None = None  # The snapshot, until `skidway restore` has copied all of it.


def open_deployment(store: ObjectStore) -> Deployment:
    """Return the bucket's deployment, founding one if the bucket is new."""
    _probe_conditional_writes(store)
    while not (deployment := documents.read(store, KEY, Deployment)):
        founded = Deployment(secrets.token_hex(16), store.kind)
        store.put_if(KEY, documents.encode(founded), etag=None)
    if deployment.restoring:
        raise StartupError(f"{store.location} is half restored; let skidway restore finish")
    return deployment


def _probe_conditional_writes(store: ObjectStore) -> None:
    """A store that ignores a condition still answers 200, so the only way to know is to try.

    Some check a condition and write in two steps. A race shows that often, though not always.
    """
    key = f"{PREFIX}probe-{secrets.token_hex(8)}"
    with ThreadPoolExecutor(RACERS) as threads:
        winners = sum(threads.map(lambda n: store.put_if(key, b"%d" % n, etag=None), range(RACERS)))
    first = store.get(key)
    if first:
        store.put_if(key, b"second", etag=first.etag)
        store.put_if(key, b"stale", etag=first.etag)
        store.put_if(key, b"not absent", etag=None)
    last = store.get(key)
    store.delete([key])
    if winners > 1 or not last or last.data != b"second":
        raise StartupError(
            f"{store.location} does not honour conditional writes (If-Match and If-None-Match), "
            "which keep the catalog safe; upgrade the object store"
        )
