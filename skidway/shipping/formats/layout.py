"""All that a chunk's body depends on, besides the chunk."""

from typing import Literal

from msgspec import Struct

HEAD_BYTES = 65_536  # Of a file's start, for `detect`. Less will do, down to one whole line.

Syntax = Literal["json", "logfmt", "access", "syslog", "csv", "text", "pattern"]


class Layout(Struct, frozen=True, omit_defaults=True):
    """How one file is written."""

    syntax: Syntax
    zone: str
    container: Literal["docker", "cri"] | None = None  # What is wrapped around each line.
    objects: bool = False  # Whether a line in braces is taken for JSON.
    time_format: str | None = None  # Without one, the server looks for a time among the fields.
    time_keys: tuple[str, ...] = ()  # The field that holds the time, or those of date and clock.
    time_word: int = 0  # In text, how many words come before the time.
    year_ends: int | None = None  # Times without a year lie in the year before this second.
    unread_time: str | None = None  # An example of what looks like a time and fits no format.
    pattern: str | None = None
    delimiter: str = ","
    header_bytes: int = 0  # Up to the first row of a table.
    columns: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    decimal_comma: tuple[str, ...] = ()
    grouped: tuple[str, ...] = ()  # Numbers with a decimal point, and marks between thousands.


class Origin(Struct, frozen=True):
    """Where a chunk comes from. A resend must give the same values, so save them with its range."""

    file: str
    host: str
    offset: int  # Of the chunk's first byte, after any decompression.
    # Nanoseconds: when the file was last written, as seen when the chunk was first read. For a
    # pipe, that moment. It dates lines that have no time, and settles the year of those with none.
    modified: int
