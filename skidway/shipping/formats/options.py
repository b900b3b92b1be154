"""The flags that say how to read a file."""

from dataclasses import dataclass
from typing import Literal

Format = Literal["json", "logfmt", "access", "syslog", "docker", "cri", "csv", "text"]


class FormatError(Exception):
    """A file cannot be read as the options say. The message names the cause and the way out."""


@dataclass(frozen=True, kw_only=True)
class ParseOptions:
    """How to read the files.

    Parameters
    ----------
    format
        The files' format. By default it is detected for each file.
    pattern
        A regular expression whose named groups become columns, such as
        `(?P<time>[^ ]+) (?P<level>[A-Z]+) (?P<message>.*)`.
    time_format
        How times are written, such as `%d/%m/%Y %H:%M:%S`. By default it is detected.
    timezone
        The zone of times that name none, such as Europe/Paris or +05:30. By default this machine's.
    year
        The year of a file's first line, if its times have none. By default the file's own time
        settles it.
    """

    format: Format | None = None
    pattern: str | None = None
    time_format: str | None = None
    timezone: str | None = None
    year: int | None = None
