from collections.abc import Callable
from typing import NamedTuple

MIB = 2**20


class Limit(NamedTuple):
    under: int
    over: int
    status: int
    phrase: str  # Of the refusal.
    send: Callable  # Given the API, a stream that exists and the size.


def names(count, form="k{}"):
    return list(map(form.format, range(count)))


def padded(start, size, end=""):
    """A text of exactly this size."""
    return start + "x" * (size - len(start + end)) + end
