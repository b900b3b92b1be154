"""Who is in the cluster. Each node has one record in the bucket, from its start until it leaves."""

from typing import Literal

from common.store import deployment, documents
from common.store.base import ObjectStore

PREFIX = deployment.PREFIX + "nodes/"


class Node(documents.Document, frozen=True):
    id: str  # For an ingestor, its writer id.
    role: Literal["ingestor", "querier"]
    url: str
    hostname: str
    staging: str

    def __str__(self) -> str:
        return f"{self.role} {self.id} ({self.hostname}, {self.url})"


class Membership:
    def __init__(self, store: ObjectStore) -> None:
        self._store = store

    def join(self, node: Node) -> None:
        self._store.put(_key(node.id), documents.encode(node))

    def leave(self, node_id: str) -> None:
        self._store.delete([_key(node_id)])

    def find(self, node_id: str) -> Node | None:
        return documents.read(self._store, _key(node_id), Node)

    def nodes(self) -> list[Node]:
        found = (documents.read(self._store, key, Node) for key in self._store.keys(PREFIX))
        return sorted(filter(None, found), key=lambda node: (node.role, node.url))


def _key(node_id: str) -> str:
    return f"{PREFIX}{node_id}.json"
