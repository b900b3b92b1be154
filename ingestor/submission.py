"""What a request hands to the write path, and what it gets back."""

from collections.abc import Callable

from msgspec import Struct

from common.events.body import Refusal
from common.events.leaves import Flattened

JSON_SOURCE = "json"  # The protocol whose bodies the write path reads.

# Reads the bodies of another protocol, given the time and the depth to flatten to. It gives their
# events and how many each has, or None if it cannot take them all.
GroupReader = Callable[[list[bytes], int, int], tuple[Flattened, list[int]] | None]

JsonReader = Callable[[bytes], Flattened]  # Raises Unfamiliar at a bad record.


class Fingerprint(Struct, frozen=True, array_like=True):
    """Names a keyed batch, by hashes of its stream and key, and of its body."""

    incarnation: str
    key: str
    body: str


class Submission(Struct, frozen=True, gc=False):
    body: bytes
    tags: str = ""
    metadata: str = ""
    may_create: bool = True  # The stream, if there is none.
    idempotency_key: str | None = None
    fingerprint: Fingerprint | None = None
    # What the key stands for, if not the body. A translation may differ each time that it is made.
    sent: bytes | None = None
    # For a body that is not JSON events. Either every event is accepted, or none and none refused.
    reader: GroupReader | None = None
    # The same, for a body that has JSON events inside it.
    unpack: Callable[[JsonReader], Flattened] | None = None

    @property
    def identity(self) -> bytes:
        return self.body if self.sent is None else self.sent


class Rejected(Struct, frozen=True):
    position: int
    reason: str

    @property
    def cause(self) -> str:
        """The reason without its line number."""
        return self.reason.partition(": ")[2]


class Reply(Struct, frozen=True, omit_defaults=True, gc=False):
    accepted: int
    rejected: tuple[Rejected, ...] = ()


class Outcome(Struct, frozen=True, gc=False):
    accepted: int
    refusals: tuple[Refusal, ...] = ()

    @property
    def reply(self) -> Reply:
        if not self.refusals:
            return Reply(self.accepted)
        return Reply(self.accepted, tuple(Rejected(r.position, r.reason) for r in self.refusals))


class Receipt(Struct, frozen=True, array_like=True):
    """Logged with a keyed batch's rows, so that whoever finds the rows can answer a retry."""

    fingerprint: Fingerprint
    reply: Reply
