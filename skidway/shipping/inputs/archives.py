"""The files in tar and zip archives. They are read as streams: no member's name is a path."""

import shutil
import stat
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from common.clock import LATEST, SECOND
from skidway.shipping.inputs.content import DAMAGE, AsFile, Content, Streamed, Unreadable, unwrapped
from skidway.shipping.inputs.files import File

MAX_DEPTH = 3
MAX_MEMBERS = 100_000
MAX_HEADER_BYTES = 2**20

# Logs pack about twentyfold. An archive may unpack to this much, and its size times the ratio.
# The same text passes through each archive around it, so each layer is counted by itself.
FREE_BYTES = 2**30
MAX_RATIO = 200

_BROKEN = (*DAMAGE, tarfile.TarError, zipfile.BadZipFile, NotImplementedError, RecursionError)


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    modified: int
    content: Callable[[], Content]  # To be called once, before the next member is asked for.


class TooLarge(Exception):
    """The archive is past a limit, so the rest of it is left alone."""


def is_archive(content: Content) -> bool:
    return _is_zip(content) or content.read(0, 263)[257:] in (b"ustar\0", b"ustar ")


class Archive:
    def __init__(self, size: int) -> None:
        self._bytes_left = [FREE_BYTES + size * MAX_RATIO] * (MAX_DEPTH + 1)
        self._members_left = MAX_MEMBERS

    def members(self, content: Content, depth: int) -> Iterator[Member]:
        if depth >= MAX_DEPTH:
            raise Unreadable(f"archives are nested more than {MAX_DEPTH} deep")
        read = self._zip if _is_zip(content) else self._tar
        if not depth and not isinstance(content, File):  # A member is counted already.
            content = self._metered(content, 0)
        try:
            yield from read(content, depth + 1)
        except _BROKEN as error:
            raise Unreadable(f"it is damaged or cut short: {error}") from error

    def _tar(self, content: Content, layer: int) -> Iterator[Member]:
        source = AsFile(content)
        with tarfile.open(
            fileobj=source, mode="r|", bufsize=65_536, tarinfo=_StrictHeader
        ) as archive:
            for entry in archive:
                self._count()
                if entry.isfile():
                    start = partial(archive.extractfile, entry)
                    yield self._member(entry.name, entry.mtime, start, layer)
        while source.read():  # The checksum of a compressed archive comes last.
            pass

    def _zip(self, content: Content, layer: int) -> Iterator[Member]:
        """A zip is read from its end, so one that is not a file of its own is copied to one."""
        with (
            Path(content.handle).open("rb")
            if isinstance(content, File)
            else TemporaryFile() as file
        ):
            if not isinstance(content, File):
                shutil.copyfileobj(AsFile(content), file)
            with zipfile.ZipFile(file) as archive:
                for entry in archive.infolist():
                    self._count()
                    if not entry.is_dir() and not stat.S_ISLNK(entry.external_attr >> 16):
                        modified = time.mktime((*entry.date_time, 0, 0, -1))
                        start = partial(_unzip, archive, entry)
                        yield self._member(entry.filename, modified, start, layer)

    def _member(
        self, name: str, seconds: float, start: Callable[[], IO[bytes] | None], layer: int
    ) -> Member:
        def content() -> Content:
            try:
                stream = start()
            except _BROKEN as error:
                raise Unreadable(f"it is damaged: {error}") from error
            assert stream
            return self._metered(unwrapped(Streamed(lambda: partial(_read, stream))), layer)

        modified = int(seconds * SECOND) if 0 <= seconds < LATEST // SECOND else 0
        return Member(name.removeprefix("./").lstrip("/"), modified, content)

    def _metered(self, content: Content, layer: int) -> Content:
        return Streamed(lambda: partial(self._take, AsFile(content), layer))

    def _take(self, source: AsFile, layer: int, size: int) -> bytes:
        piece = source.read(size)
        self._bytes_left[layer] -= len(piece)
        if self._bytes_left[layer] < 0:
            raise TooLarge(f"it unpacks to over {MAX_RATIO} times its size; unpack it yourself")
        return piece

    def _count(self) -> None:
        self._members_left -= 1
        if self._members_left < 0:
            raise TooLarge(f"it has more than {MAX_MEMBERS:,} members; unpack it yourself")


class _StrictHeader(tarfile.TarInfo):
    """Left to itself, tarfile takes a damaged header for the end, and a huge one into memory."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_StrictHeader":
        try:
            header = super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as error:
            if any(buf):
                raise tarfile.ReadError(error) from error
            raise
        if not header.isfile() and header.size > MAX_HEADER_BYTES:
            raise tarfile.ReadError("a header is too long")
        return header


def _is_zip(content: Content) -> bool:
    return content.read(0, 4) in (b"PK\x03\x04", b"PK\x05\x06")


def _unzip(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & 1:
        raise Unreadable("it is encrypted; unpack it yourself")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile inflates the other kinds without a bound.
        raise Unreadable("it is neither stored nor deflated; unpack it yourself")
    return archive.open(entry)


def _read(stream: IO[bytes], size: int) -> bytes:
    try:
        return stream.read(size)
    except (tarfile.TarError, zipfile.BadZipFile) as error:
        raise OSError(error) from error
