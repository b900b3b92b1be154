"""A file's bytes through the calls that the shipper makes."""

import json

from common.events.times import parse_written
from skidway.shipping.formats.detecting.files import detect
from skidway.shipping.formats.encoding import encode, whole_events
from skidway.shipping.formats.layout import HEAD_BYTES, Origin
from skidway.shipping.formats.options import ParseOptions
from skidway.shipping.formats.preview import preview

MODIFIED = "2026-06-01T12:00:00Z"


def requests(data, path="app.log", modified=MODIFIED, step=None, **options):
    """With a step, the file grows by that many bytes at a time."""
    data = data.encode() if isinstance(data, str) else data
    modified = parse_written(modified)
    layout = detect(
        data[:HEAD_BYTES], path, modified, ParseOptions(**{"timezone": "UTC"} | options)
    )
    sent = 0
    for size in range(step, len(data), step) if step else ():
        if cut := whole_events(layout, data[sent:size]):
            yield encode(layout, data[sent : sent + cut], Origin(path, "box", sent, modified))
            sent += cut
    yield encode(layout, data[sent:], Origin(path, "box", sent, modified))


def events(data, **arguments):
    lines = b"".join(map(preview, requests(data, **arguments))).splitlines()
    return list(map(json.loads, lines))


def parsed(data, **arguments):
    return [without(event, "file", "host", "offset") for event in events(data, **arguments)]


def column(name, data, **arguments):
    return [event.get(name) for event in events(data, **arguments)]


def without(event, *names):
    return {name: value for name, value in event.items() if name not in names}


def post(api, stream, request, **headers):
    return api.post(stream, request.body, request.headers | headers)
