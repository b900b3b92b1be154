"""The exact reader, for a text that must be taken whole or not at all."""

from common.events.body import Body
from common.events.leaves import Flattened, flatten
from ingestor.decoding.shape import Unfamiliar

# For events that are put together again, and then flattened as the settings say.
MAX_DEPTH = 100


def read_exactly(text: bytes, max_depth: int = MAX_DEPTH) -> Flattened:
    body = Body(text)
    if body.refusals():
        raise Unfamiliar
    return flatten(body.events, max_depth)
