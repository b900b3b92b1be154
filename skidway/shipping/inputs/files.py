"""An open file, and what tells it from every other whatever it is called."""

# A path is saved as bytes, as it need not be UTF-8, and pathlib takes no bytes.
# ruff: noqa: PTH115, PTH118, PTH120, PTH208

import ctypes
import os
import re
import stat
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import xxhash

from skidway.shipping.inputs.content import PIECE_BYTES, Content, Unreadable

Signature = tuple[int, int]  # Size and time of last change.

_AT_EMPTY_PATH, _STATX_BTIME = 0x1000, 0x800
_STATX = struct.Struct("=I76xqI164x")  # The mask, and the birth time.
_LIBC = ctypes.CDLL(None)


class File(Content):
    def __init__(self, name: str, progress: Callable[[int], None] = lambda _: None) -> None:
        self.name = name
        self._progress = progress
        self.descriptor = os.open(name, os.O_RDONLY | os.O_NONBLOCK)
        self.opened = time.time_ns()
        self.furthest = 0  # That has been read.
        status = self.status()
        if not stat.S_ISREG(status.st_mode):
            self.close()
            raise Unreadable("it is not a regular file")
        self.key = status.st_dev, status.st_ino  # Its own only while it is open.
        birth = _birth(self.descriptor)
        self.born = birth or status.st_ctime_ns
        # Inode numbers are used again, and device numbers change from one boot to the next.
        folder = xxhash.xxh3_64_hexdigest(os.path.dirname(self.path()))
        self.identity = f"{status.st_ino}:{birth or folder}"

    def read(self, offset: int, size: int) -> bytes:
        data = os.pread(self.descriptor, size, offset)
        if data and (further := offset + len(data) - self.furthest) > 0:
            self.furthest += further
            self._progress(further)
        return data

    def text_start(self) -> int:
        """A writer that does not append carries on at its old offset in an emptied file."""
        if self.read(0, 1) != b"\0":
            return 0
        with suppress(OSError):  # There is nothing after the hole.
            start = os.lseek(self.descriptor, 0, os.SEEK_DATA)
            while piece := self.read(start, PIECE_BYTES):
                if text := piece.lstrip(b"\0"):
                    return start + len(piece) - len(text)
                start += len(piece)
        return self.status().st_size

    def status(self) -> os.stat_result:
        return os.fstat(self.descriptor)

    def signature(self) -> Signature:
        return signature(self.status())

    def modified(self) -> int:
        return self.status().st_mtime_ns

    @property
    def handle(self) -> str:
        """A path that leads to this very file, even once it is renamed or deleted."""
        return f"/proc/self/fd/{self.descriptor}"

    def path(self) -> bytes:
        """Where it is now, or was last."""
        return os.readlink(os.fsencode(self.handle)).removesuffix(b" (deleted)")

    def close(self) -> None:
        os.close(self.descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def unpacked_name(path: bytes) -> bytes:
    return re.sub(rb"\.(gz|zst|xz|bz2)$", b"", path)


def signature(status: os.stat_result) -> Signature:
    return status.st_size, status.st_mtime_ns


def locate(identity: str, path: bytes) -> File | None:
    """The file, if it is still in the folder where it was."""
    if not identity:
        return None
    if file := _open_if(identity, path):
        return file
    with suppress(OSError), os.scandir(os.path.dirname(path)) as entries:
        for entry in entries:
            if identity.startswith(f"{entry.inode()}:") and (
                file := _open_if(identity, entry.path)
            ):
                return file
    return None


def neighbours(path: bytes) -> list[bytes]:
    """What else is in the same folder."""
    with suppress(FileNotFoundError, NotADirectoryError):
        folder = os.path.dirname(path)
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    return []


def _open_if(identity: str, path: bytes) -> File | None:
    with suppress(FileNotFoundError, NotADirectoryError, Unreadable):
        file = File(os.fsdecode(path))
        if file.identity == identity:
            return file
        file.close()
    return None


def _birth(descriptor: int) -> int | None:
    """Python has no statx, and some file systems keep no birth time."""
    reply = ctypes.create_string_buffer(_STATX.size)
    _LIBC.statx(descriptor, b"", _AT_EMPTY_PATH, _STATX_BTIME, reply)
    mask, seconds, nanoseconds = _STATX.unpack(reply.raw)
    return seconds * 10**9 + nanoseconds if mask & _STATX_BTIME else None
