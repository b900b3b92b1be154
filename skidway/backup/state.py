"""The documents that features keep for the whole deployment, and what a backup makes of them."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec import Raw
from msgspec.structs import replace

from common.access import directory, sessions
from common.cluster import membership
from common.store import deployment, documents
from common.store.base import ObjectStore
from common.store.documents import Document
from querier.alerts.notices.directory import Listing
from querier.alerts.rules import book, editing
from querier.alerts.rules.draft import Draft
from querier.alerts.rules.history import Filed
from querier.alerts.rules.state import Shard
from querier.saved.shelf import Page
from querier.saved.views import Definition
from querier.workload.archive import HISTORY
from skidway.backup.survey import decoded
from skidway.importing.ledger import ASIDE, Entry

# By the key's end, after `.skidway/`. The first that fits counts.
SHAPES: dict[str, type[Document]] = {
    "access/directory.json": directory.Directory,
    "access/sessions/*": sessions.Session,
    "alerts/history/*": Filed,
    "alerts/rules-*": Shard,
    "alerts/targets.json": Listing,
    "imports/*.json": Entry,
    "nodes/*": membership.Node,
    "saved/views-*": Page[Definition],
    "saved/*": Page[dict[str, Raw]],
    "*.json": Document,
}


def all_keys(store: ObjectStore) -> list[str]:
    own = (deployment.KEY, f"{deployment.PREFIX}probe-")
    return [key for key in store.keys(deployment.PREFIX) if not key.startswith(own)]


def lasting_keys(store: ObjectStore) -> list[str]:
    """Not those that say who is running the deployment, signed in, querying or importing."""
    passing = (membership.PREFIX, sessions.PREFIX, HISTORY)
    return [k for k in all_keys(store) if not k.startswith(passing) and not k.endswith(ASIDE)]


def checked(key: str, data: bytes) -> Document | None:
    """Raises `Flaw` for a document that a server could not read."""
    name = key.removeprefix(deployment.PREFIX)
    shape = next((shape for pattern, shape in SHAPES.items() if fnmatchcase(name, pattern)), None)
    return decoded(shape, data) if shape else None


def enabled_alerts(store: ObjectStore) -> int:
    return sum(e.rule.is_enabled for _, shard in _shards(store) for e in shard.entries.values())


def disable_alerts(store: ObjectStore, now: int) -> None:
    """No target hears of it: what they were told came from the original, and is its to end."""
    for key, shard in _shards(store):
        draft = Draft(shard, now)
        for entry in shard.entries.values():
            editing.switch(draft, entry, False, "skidway restore")
        store.put(key, documents.encode(replace(draft.finished(), outbox=())))


def _shards(store: ObjectStore) -> Iterator[tuple[str, Shard]]:
    for key in store.keys(book.PREFIX):
        if key.startswith(f"{book.PREFIX}rules-") and (shard := documents.read(store, key, Shard)):
            yield key, shard
