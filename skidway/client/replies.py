"""Read a reply as it arrives. One that breaks off is an error."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import httpx
import msgspec

from skidway.client.connection import ServerError

_CUT_OFF = b'"this result is incomplete: '
_EXACT = msgspec.json.Decoder(float_hook=Decimal)


def chunks(reply: httpx.Response) -> Iterator[bytes]:
    last = b""
    try:
        for chunk in reply.iter_bytes():
            last = last[-1000:] + chunk[-1000:]
            yield chunk
    except httpx.RequestError as error:
        _, found, cause = last.rpartition(b"\n" + _CUT_OFF)
        raise _incomplete(cause.decode(errors="replace") if found else str(error)) from error
    finally:
        reply.close()


def json_lines(reply: httpx.Response) -> Iterator[Any]:
    pending = bytearray()
    for chunk in chunks(reply):
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for line in filter(None, lines):
                if line.startswith(_CUT_OFF):
                    raise _incomplete(line.removeprefix(_CUT_OFF).decode(errors="replace"))
                yield exact(bytes(line))


def exact(data: bytes) -> Any:
    """JSON, with every digit of its numbers."""
    return _EXACT.decode(data)


def _incomplete(cause: str) -> ServerError:
    return ServerError(f"the result is incomplete: {cause.strip()}")
