"""The flags that choose files and set the pace. Importing this must stay cheap."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter, validators

Count = Annotated[int, Parameter(validator=validators.Number(gte=1))]
Patterns = Annotated[tuple[str, ...], Parameter(show_default=False, consume_multiple=False)]

MAX_BATCH_LINES = 20_000  # A server names at most this many refused records in a reply.


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Which files of a folder or a glob to read.

    Parameters
    ----------
    include
        Read only files whose name matches, such as '*.log'. May be repeated.
    exclude
        Leave out files whose name matches. May be repeated.
    exclude_dir
        Leave out folders whose name matches. May be repeated.
    follow_symlinks
        Go into linked folders too. Linked files are always read.
    """

    include: Patterns = ()
    exclude: Patterns = ()
    exclude_dir: Patterns = ()
    follow_symlinks: Annotated[bool, Parameter(alias="-L")] = False


@dataclass(frozen=True, kw_only=True)
class Following:
    """Whether to wait for more lines.

    Parameters
    ----------
    follow
        Keep sending as files grow, and pick up new files of a glob or folder.
    reopen
        As --follow, and wait for a named file that is missing, rotated or deleted.
    poll
        Look for changes on a timer, for file systems that do not announce them.
    tail
        Start at the end of files that are there already and have not been sent before.
    """

    follow: Annotated[bool, Parameter(alias="-f")] = False
    reopen: Annotated[bool, Parameter(alias="-F")] = False
    poll: bool = False
    tail: Annotated[bool, Parameter(alias="-t")] = False

    @property
    def is_on(self) -> bool:
        return self.follow or self.reopen


@dataclass(frozen=True, kw_only=True)
class Pace:
    """How much to do at once.

    Parameters
    ----------
    readers
        How many files to read at once. Ignored when following.
    batch
        The most lines in a request, up to 20,000. A batch also ends at 2 MiB.
    batch_buffer
        How many batches may be in memory, waiting or being sent.
    patience
        Give up after this many seconds without an answer. By default, never.
    """

    readers: Count = 3
    batch: Count = MAX_BATCH_LINES
    batch_buffer: Count = 6
    patience: Annotated[float | None, Parameter(validator=validators.Number(gte=0))] = None
