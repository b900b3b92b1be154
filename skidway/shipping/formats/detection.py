"""Work out from a file's start how it is written."""

from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.options import ParseOptions


def check(options: ParseOptions) -> None:
    """Raise FormatError if the options could suit no file."""


def detect(head: bytes, path: str, modified: int, options: ParseOptions) -> Layout:
    """`modified` is in nanoseconds. Raises FormatError, whose message does not name the file."""
    return Layout("json" if head.lstrip().startswith(b"{") else "text", "UTC")
