"""Each durable step announces itself by name, so that a test can kill the process right there."""

from collections.abc import Callable

Checkpoint = Callable[[str], None]


def carry_on(step: str) -> None:
    """The checkpoint of a server that is not under test."""
