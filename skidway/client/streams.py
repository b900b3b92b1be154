"""Find streams, and ask about one."""

from typing import Any

import httpx

from common.catalog.names import INTERNAL, stream_name
from common.errors import CommandError
from skidway.client.connection import call
from skidway.client.output import remark

ALL_TIME = {"startTime": "1678-01-01T00:00:00Z", "endTime": "2262-01-01T00:00:00Z"}


def path_of(stream: str) -> str:
    return f"/logstream/{stream_name(stream)}"


def names(client: httpx.Client) -> list[str]:
    return [stream["name"] for stream in call(client, "GET", "/logstream").json()]


def only_stream(client: httpx.Client) -> str:
    own = [name for name in names(client) if name not in INTERNAL]
    if not own:
        raise CommandError("there are no streams yet; try skidway ship, or skidway demo")
    if own[1:]:
        raise CommandError(f"choose a stream with --stream: {', '.join(own[:20])}")
    return own[0]


def info(client: httpx.Client, stream: str) -> dict[str, Any]:
    found = call(client, "GET", f"{path_of(stream)}/info").json()
    return {"timePartition": "p_timestamp"} | dict(found)


def translated(client: httpx.Client, stream: str, **body: str) -> dict[str, Any]:
    """A search's filter and SQL."""
    translation = call(client, "POST", f"{path_of(stream)}/search", json=body).json()
    for note in translation["notes"]:
        remark(note)
    return dict(translation)
