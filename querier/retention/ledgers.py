"""Where imports keep their ledgers, which say what a stream has already taken from a source.

A ledger follows its rows: into the trash, into a stream that they are joined with, and out of the
bucket. Without it an import would bring them a second time.
"""

from common.catalog.head import Head
from common.catalog.heads import Heads
from common.catalog.names import StreamName
from common.store import deployment
from common.store.base import ObjectStore

PREFIX = deployment.PREFIX + "imports/"


def prefix_of(name: str, incarnation: str) -> str:
    return f"{PREFIX}{name}/{incarnation}/"


def owner_of(key: str) -> tuple[str, str]:
    """The stream's name and incarnation."""
    name, _, rest = key.removeprefix(PREFIX).partition("/")
    return name, rest.partition("/")[0]


def importer_among(store: ObjectStore, head: Head) -> str | None:
    """The one of the stream's incarnations that has a ledger."""
    begun = {owner_of(key)[1] for key in store.keys(f"{PREFIX}{head.name}/")}
    return next((i for i in reversed(head.incarnations) if i in begun), None)


def drop_orphans(store: ObjectStore, heads: Heads, name: StreamName) -> None:
    """We list first, so the head knows of every incarnation that we judge."""
    keys = store.keys(f"{PREFIX}{name}/")
    if keys and (head := heads.read_even_if_deleted(name)):
        store.delete([key for key in keys if not head.holder_of(owner_of(key)[1])])
