"""Rules and saved objects are spread over a few registers by their ids, and each register has a
limit. A new object is refused only when every register has refused it.
"""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from ulid import ULID

from common.errors import ServiceError

T = TypeVar("T")


class Full(ServiceError):
    """One register has no room."""


async def with_new_id(
    add: Callable[[str], Awaitable[T]], place_of: Callable[[str], int], places: int
) -> T:
    untried = set(range(places))
    while True:
        new_id = str(ULID())
        if (place := place_of(new_id)) in untried:
            untried.remove(place)
            try:
                return await add(new_id)
            except Full:
                if not untried:
                    raise
