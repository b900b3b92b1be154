"""Ask all the other query nodes at once. One that is silent is named, and fails nobody."""

import asyncio
from dataclasses import dataclass, field

from common.cluster.client import NodeClient, PeerError
from common.cluster.membership import Membership, Node


@dataclass(frozen=True, slots=True)
class Replies:
    bodies: dict[Node, bytes] = field(default_factory=dict)
    silent: dict[str, str] = field(default_factory=dict)  # The cause, by the node's id.


@dataclass(frozen=True, slots=True)
class OtherQueriers:
    membership: Membership
    client: NodeClient
    own_id: str

    async def ask(self, method: str, path: str) -> Replies:
        replies = Replies()

        async def ask(node: Node) -> None:
            try:
                replies.bodies[node] = (await self.client.call(node, method, path)).content
            except PeerError as error:
                replies.silent[node.id] = str(error)

        nodes = await asyncio.to_thread(self.membership.nodes)
        await asyncio.gather(
            *(ask(n) for n in nodes if n.role == "querier" and n.id != self.own_id)
        )
        return replies
