"""Bytes by offset, whether they come from a file, a decompressor or a pipe.

Memory is bounded: of a stream, only the start and the stretch being read are kept.
"""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import select
import sys
import time
import zlib
from collections.abc import Callable
from threading import Event
from typing import IO, cast

from skidway.shipping.formats.layout import HEAD_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

EDGE_BYTES = 16_384  # A reader may look this far back.
PIECE_BYTES = 262_144
MAX_WRAPPINGS = 4

GATHER_S = 0.05  # Lines that come down a pipe within this time share a request.
IDLE_S = 0.25

GZIP = b"\x1f\x8b\x08"
DAMAGE = (EOFError, OSError, UnicodeError, zlib.error, lzma.LZMAError, zstd.ZstdError)

_CONTROLS = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]+")


class Unreadable(Exception):
    """Why a file cannot be sent. The message does not name it."""


class Content:
    fault: str | None = None  # Why it ended early.
    has_ended = True  # Whether a short read means that there is no more.

    def read(self, offset: int, size: int) -> bytes:
        raise NotImplementedError

    def text_start(self) -> int:
        return 0


class Streamed(Content):
    def __init__(self, start: Callable[[], Callable[[int], bytes]]) -> None:
        """`start` is called again whenever a reader goes back further than is kept."""
        self._start = start
        self._head = b""
        self._restart()

    def read(self, offset: int, size: int) -> bytes:
        if offset + size <= len(self._head):
            return self._head[offset : offset + size]
        if offset < self._base:
            self._restart()
        while (held := self._base + len(self._kept)) < offset + size and (piece := self._more()):
            if held == len(self._head) < HEAD_BYTES:
                self._head += piece[: HEAD_BYTES - held]
            self._kept += piece
            spent = min(max(offset - EDGE_BYTES - self._base, 0), len(self._kept))
            del self._kept[:spent]
            self._base += spent
        with memoryview(self._kept) as kept:
            return bytes(kept[offset - self._base : offset - self._base + size])

    def _restart(self) -> None:
        self._next, self._kept, self._base, self.fault = self._start(), bytearray(), 0, None

    def _more(self) -> bytes:
        try:
            return b"" if self.fault else self._next(PIECE_BYTES)
        except DAMAGE as error:
            self.fault = f"it is damaged or cut short: {error}"
            return b""


class Pipe(Streamed):
    def __init__(self, descriptor: int, stop: Event) -> None:
        super().__init__(lambda: self._receive)
        self.has_ended = False
        self._descriptor = descriptor
        self._stop = stop
        self._poller = select.poll()
        self._poller.register(descriptor, select.POLLIN)
        self._deadline = 0.0

    def read(self, offset: int, size: int) -> bytes:
        is_idle = self._base + len(self._kept) <= offset
        self._deadline = time.monotonic() + (IDLE_S if is_idle else GATHER_S)
        return super().read(offset, size)

    def _receive(self, size: int) -> bytes:
        self.has_ended |= self._stop.is_set()
        wait_s = self._deadline - time.monotonic()
        if self.has_ended or wait_s <= 0 or not self._poller.poll(wait_s * 1000):
            return b""
        self._deadline = min(self._deadline, time.monotonic() + GATHER_S)
        self.has_ended = True  # Should the read fail.
        piece = os.read(self._descriptor, size)
        self.has_ended = not piece
        return piece


class AsFile(io.RawIOBase):
    """A content for the libraries, which read from start to end."""

    def __init__(self, content: Content) -> None:
        self._content = content
        self._offset = 0

    def read(self, size: int = PIECE_BYTES, /) -> bytes:
        content = self._content
        while not (piece := content.read(self._offset, size)) and not content.has_ended:
            pass  # A pipe's read has waited already.
        if not piece and content.fault:
            raise OSError(content.fault.rpartition(": ")[2])
        self._offset += len(piece)
        return piece

    def readable(self) -> bool:
        return True


def unwrapped(content: Content) -> Content:
    """The content without its compression, and in UTF-8 if it is marked as UTF-16."""
    for _ in range(MAX_WRAPPINGS):
        if not (opener := _opener(content.read(0, 10))):
            return content
        content = _through(opener, content)
    raise Unreadable(f"it is compressed {MAX_WRAPPINGS} times or more")


def is_wrapped(head: bytes) -> bool:
    return _opener(head) is not None


def is_binary(head: bytes) -> bool:
    """A log may have stray control bytes, or the run of zeros that a crash leaves."""
    rest, runs = _CONTROLS.subn(b"", sample := head[:8192])
    return (runs >= 4 and runs * 40 > len(rest)) or len(rest) * 100 < len(sample)


def _through(opener: Callable[[AsFile], Callable[[int], bytes]], content: Content) -> Content:
    return Streamed(lambda: opener(AsFile(content)))


def _opener(head: bytes) -> Callable[[AsFile], Callable[[int], bytes]] | None:
    if head.startswith(GZIP):
        return lambda file: gzip.GzipFile(fileobj=file, mode="rb").read1
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        return lambda file: zstd.ZstdFile(file).read1
    if head.startswith(b"\xfd7zXZ\x00"):
        return lambda file: lzma.LZMAFile(cast(IO[bytes], file)).read1
    if re.match(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", head):
        return lambda file: bz2.BZ2File(file).read1
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return lambda file: codecs.EncodedFile(file, "utf-8", "utf-16", "replace").read
    return None
