"""Results go to standard output or a file, and remarks to standard error."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from common.errors import CommandError
from skidway.client.terminal import Record, Terminal, as_json, printable


def terminal(out: BinaryIO) -> Terminal:
    has_colour = out.isatty() and not os.environ.get("NO_COLOR")
    return Terminal(shutil.get_terminal_size().columns, has_colour)


def remark(text: str) -> None:
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def write_lines(out: BinaryIO, lines: Iterable[str]) -> None:
    out.writelines(f"{line}\n".encode() for line in lines)
    out.flush()


def show(records: Sequence[Record]) -> None:
    """A table on a terminal, and JSON lines in a pipe."""
    out = sys.stdout.buffer
    if records and out.isatty():
        write_lines(out, terminal(out).table(list(records[0]), records))
    else:
        write_lines(out, map(as_json, records))


@contextmanager
def destination(path: Path | None) -> Iterator[BinaryIO]:
    """A file takes its name only once it is whole."""
    if path is None:
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # A pipe or a device.
        with path.open("wb") as out:
            yield out
    else:
        target = path.resolve()  # A link stays a link.
        unfinished = target.with_name(f"{target.name}.{os.getpid()}.part")
        try:
            with unfinished.open("wb") as out:
                if target.exists():  # A private file stays private.
                    shutil.copymode(target, unfinished)
                yield out
            unfinished.replace(target)
        except OSError as error:
            raise CommandError(f"--output: cannot write {path}: {error.strerror}") from error
        finally:
            unfinished.unlink(missing_ok=True)
