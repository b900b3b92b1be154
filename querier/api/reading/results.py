"""Send a result in bounded memory, so that a part of it can never pass for the whole."""

import asyncio
import logging
import socket
import struct
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import msgspec
from aiohttp import HttpVersion11, web
from isal import isal_zlib

from common.settings import MIB
from querier.query.output import Format
from querier.query.service import Answer

log = logging.getLogger(__name__)

# A result up to this size is sent whole, so a failure on the way still gets its own status.
HELD_BYTES = 4 * MIB

MIN_GZIP_BYTES = 32_768  # A smaller result is sent sooner as it is.
MIN_THREAD_BYTES = 262_144  # Less is compressed in under a millisecond.
LAST_WORDS_S = 1
DRAIN_CHECK_S = 0.01


class ResultWriter:
    def __init__(self, request: web.Request, result_format: Format) -> None:
        charset = "; charset=utf-8" if result_format is Format.CSV else ""
        self.headers = {"Content-Type": result_format.value + charset}
        self._request = request
        self._is_compressible = result_format is not Format.PARQUET
        self._started = time.monotonic()
        self._held: list[bytes] = []
        self._held_bytes = 0
        self._gzip: isal_zlib.Compress | None = None
        self._stream: web.StreamResponse | None = None

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._started

    async def write(self, piece: bytes) -> None:
        self._held.append(piece)
        self._held_bytes += len(piece)
        if self._held_bytes >= HELD_BYTES:
            data = await self._take(isal_zlib.Z_SYNC_FLUSH)
            if self._stream is None:
                self._stream = web.StreamResponse(headers=self.headers)
                self._reset_on_close(True)
                await self._stream.prepare(self._request)
            await self._stream.write(data)

    async def finish(self, last_piece: bytes = b"") -> web.StreamResponse:
        self._held.append(last_piece)
        data = await self._take(isal_zlib.Z_FINISH)
        if self._stream is None:
            return web.Response(body=data, headers=self.headers)
        await self._stream.write(data)
        if self._request.version < HttpVersion11:
            await self._drained()
            self._reset_on_close(False)
        return self._stream

    async def fail(self, error: Exception) -> web.StreamResponse:
        """Raise the error if it can still have a status. If not, spoil what has been sent.

        The broken connection tells the client. The open quote at the end is valid in no format, so
        it tells whoever reads a saved copy.
        """
        if self._stream is None:
            raise error
        log.warning("a result was cut off: %s", error)
        cause = str(error).replace('"', "'")
        self._held = [f'\n"this result is incomplete: {cause}\n'.encode(errors="replace")]
        with suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(LAST_WORDS_S):
                await self._stream.write(await self._take(isal_zlib.Z_SYNC_FLUSH))
                await self._drained()
        if transport := self._request.transport:
            transport.abort()
        return self._stream

    def _reset_on_close(self, is_on: bool) -> None:
        """HTTP/1.0 has no chunks, so a plain close means a whole result, even if we were killed."""
        if self._request.version < HttpVersion11 and (transport := self._request.transport):
            linger = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", is_on, 0)
            transport.get_extra_info("socket").setsockopt(*linger)

    async def _drained(self) -> None:
        while (t := self._request.transport) and t.get_write_buffer_size():  # noqa: ASYNC110
            await asyncio.sleep(DRAIN_CHECK_S)

    async def _take(self, gzip_mode: int) -> bytes:
        data, self._held, self._held_bytes = b"".join(self._held), [], 0
        if self._stream is None:
            self.headers["P-Time-Elapsed"] = f"{self.elapsed_s * 1000:.3f}ms"
            is_worth_it = self._is_compressible and len(data) >= MIN_GZIP_BYTES
            if is_worth_it and "gzip" in self._request.headers.get("Accept-Encoding", ""):
                self.headers["Content-Encoding"] = "gzip"
                self._gzip = isal_zlib.compressobj(1, wbits=16 + isal_zlib.MAX_WBITS)
        if self._gzip is None:
            return data
        gzip, self._gzip = self._gzip, None  # If this is cancelled, a thread may still be using it.
        is_small = len(data) < MIN_THREAD_BYTES
        data = gzip.compress(data) if is_small else await asyncio.to_thread(gzip.compress, data)
        self._gzip = gzip
        return bytes(data + gzip.flush(gzip_mode))


async def as_document(answer: Answer, with_fields: bool) -> AsyncIterator[bytes]:
    yield b'{"fields":%b,"records":[' % msgspec.json.encode(answer.fields) if with_fields else b"["
    separator = b""
    async for rows in answer.rows:
        yield separator
        yield rows
        separator = b","
    yield b"]}" if with_fields else b"]"


async def as_arrays(answer: Answer, with_fields: bool) -> AsyncIterator[bytes]:
    """Parseable's streaming shape: each line is an array of rows."""
    if with_fields:
        yield msgspec.json.encode({"fields": answer.fields}) + b"\n"
    async for rows in answer.rows:
        yield b"[%b]\n" % rows
