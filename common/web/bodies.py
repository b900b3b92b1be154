"""Read and inflate request bodies, within a limit."""

import asyncio
import io
import sys
from collections.abc import Callable
from typing import Any, TypeVar, overload

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from isal import igzip, isal_zlib

from common.errors import Kind, ServiceError, excerpt

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

T = TypeVar("T")

# An upload holds memory that others may be waiting for.
UPLOAD_TIMEOUT_S = 120
STALL_S = 10

MAX_DOCUMENT_BYTES = 2**20  # For queries and other bodies that are not events.

Inflater = Callable[[bytes, int], bytes]


async def read_body(request: web.Request, limit: int) -> bytes:
    """The body as it was sent."""
    if (request.content_length or 0) > limit:
        raise _too_large(limit)
    content = request.content
    try:
        if content.is_eof():  # A small body arrives with its headers.
            chunks = [content.read_nowait()]
        else:
            chunks = []
            loop = asyncio.get_running_loop()
            deadline = loop.time() + UPLOAD_TIMEOUT_S
            async with asyncio.timeout(None) as stall:
                while content.total_bytes <= limit and not content.at_eof():
                    stall.reschedule(min(loop.time() + STALL_S, deadline))
                    chunks.append(await content.readany())
    except (OSError, HttpProcessingError, web.RequestPayloadError) as error:
        raise ServiceError(Kind.UNAVAILABLE, "the body did not arrive; send it again") from error
    if content.total_bytes > limit:
        raise _too_large(limit)
    return b"".join(chunks)


def inflater_for(request: web.Request) -> Inflater | None:
    match request.headers.get("Content-Encoding", "").lower():
        case "" | "identity":
            return None
        case "gzip" | "x-gzip":
            return lambda data, most: igzip.IGzipFile(fileobj=io.BytesIO(data)).read(most)
        case "zstd":
            return lambda data, most: zstd.ZstdFile(io.BytesIO(data)).read(most)
        case "deflate":
            return deflate
        case other:
            raise ServiceError(
                Kind.UNSUPPORTED,
                f"Content-Encoding {excerpt(other)} is not supported; use gzip, zstd or deflate",
            )


async def inflate(inflater: Inflater, data: bytes, limit: int) -> bytes:
    try:
        plain = await asyncio.to_thread(inflater, data, limit + 1)
    except (EOFError, OSError, isal_zlib.error, zstd.ZstdError) as error:  # type: ignore[misc]
        raise ServiceError(
            Kind.INVALID, f"the body does not match its Content-Encoding, or is cut short: {error}"
        ) from error
    if len(plain) > limit:
        raise _too_large(limit)
    return plain


async def read_plain(request: web.Request, limit: int) -> bytes:
    inflater = inflater_for(request)
    body = await read_body(request, limit)
    return await inflate(inflater, body, limit) if inflater else body


@overload
async def read_json(request: web.Request, shape: type[T]) -> T: ...
@overload
async def read_json(request: web.Request, shape: object) -> Any: ...  # For a union.
async def read_json(request: web.Request, shape: Any) -> Any:
    body = await read_plain(request, MAX_DOCUMENT_BYTES)
    try:
        return msgspec.json.decode(body, type=shape)
    except (ValueError, RecursionError) as error:
        raise ServiceError(Kind.INVALID, f"bad request body: {error}") from error


def deflate(data: bytes, most: int, *, has_header: bool = True) -> bytes:
    stream = isal_zlib.decompressobj(isal_zlib.MAX_WBITS * (1 if has_header else -1))
    plain = stream.decompress(data, most)
    if len(plain) < most and (not stream.eof or stream.unused_data):
        raise EOFError("the deflate stream does not end where the body does")
    return plain


def _too_large(limit: int) -> ServiceError:
    return ServiceError(
        Kind.TOO_LARGE, f"the body is over the limit of {limit} bytes, uncompressed; send less"
    )
