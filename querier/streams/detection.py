"""The columns that some sample events would give a new stream."""

from common.catalog.schema import Schema, StreamConfig
from common.errors import Kind, ServiceError
from common.events.body import Body
from common.events.fitting import fit
from common.events.leaves import flatten
from common.settings import Settings


def detect_schema(sample: bytes, settings: Settings) -> Schema:
    body = Body(sample)
    if refusals := body.refusals():
        raise ServiceError(Kind.INVALID, f"record {refusals[0].position}, {refusals[0].reason}")
    if not body.events:
        raise ServiceError(Kind.INVALID, "the body has no events; send some sample JSON")
    events = flatten(body.events, settings.max_flatten_level)
    return fit(events, (), StreamConfig(), settings.dataset_field_count_limit, now=0).schema
