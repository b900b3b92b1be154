"""Send a query's answer in one of Parseable's shapes, in bounded memory."""

import asyncio
import time
from collections.abc import AsyncIterator

import msgspec
from aiohttp import web
from isal import isal_zlib

from common.settings import MIB
from querier.query.service import Answer

# A result up to this size is sent whole, so a failure on the way still gets its own status.
HELD_BYTES = 4 * MIB

MIN_GZIP_BYTES = 32_768  # A smaller result is sent sooner as it is.


class ResultWriter:
    def __init__(self, request: web.Request, *, with_fields: bool, as_lines: bool) -> None:
        self.response = web.StreamResponse()
        self.response.content_type = "application/x-ndjson" if as_lines else "application/json"
        self._request = request
        self._with_fields = with_fields
        self._shape = _lines if as_lines else _document
        self._started = time.monotonic()
        self._held = bytearray()
        self._gzip: isal_zlib.Compress | None = None

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._started

    async def write(self, answer: Answer) -> None:
        """Take the whole answer. Its end waits for `finish`, by which time the worker is free."""
        headers = self.response.headers
        headers["X-P-Files-Read"] = str(answer.files_read)
        headers["X-P-Files-Skipped"] = str(answer.files_skipped)
        if answer.silent:
            headers["X-P-Incomplete"] = ", ".join(answer.silent)
        async for piece in self._shape(answer, self._with_fields):
            self._held += piece
            if len(self._held) >= HELD_BYTES:
                await self._send(is_last=False)

    async def finish(self) -> None:
        await self._send(is_last=True)

    async def _send(self, *, is_last: bool) -> None:
        data, self._held = bytes(self._held), bytearray()
        response = self.response
        accepted = self._request.headers.get("Accept-Encoding", "")
        if not response.prepared and len(data) >= MIN_GZIP_BYTES and "gzip" in accepted:
            response.headers["Content-Encoding"] = "gzip"
            self._gzip = isal_zlib.compressobj(1, wbits=16 + isal_zlib.MAX_WBITS)
        if self._gzip:
            data = await asyncio.to_thread(self._gzip.compress, data)
            data += self._gzip.flush() if is_last else b""
        if not response.prepared:
            response.content_length = len(data) if is_last else None
            response.headers["P-Time-Elapsed"] = f"{self.elapsed_s * 1000:.3f}ms"
            await response.prepare(self._request)
        await response.write(data)


async def _document(answer: Answer, with_fields: bool) -> AsyncIterator[bytes]:
    fields = msgspec.json.encode(answer.fields)
    yield b'{"fields":%b,"records":[' % fields if with_fields else b"["
    separator = b""
    async for rows in answer.rows:
        yield separator
        yield rows
        separator = b","
    yield b"]}" if with_fields else b"]"


async def _lines(answer: Answer, with_fields: bool) -> AsyncIterator[bytes]:
    if with_fields:
        yield msgspec.json.encode({"fields": answer.fields}) + b"\n"
    async for rows in answer.rows:
        yield b"[%b]\n" % rows
