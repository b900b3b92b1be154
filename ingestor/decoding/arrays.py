"""Arrow's JSON reader takes objects back to back, and not an array of them."""

import msgspec
import numpy as np

# Below this many objects, numpy's fixed costs outweigh what it saves.
MANY_OBJECTS = 64

_OPEN, _COMMA, _SPACE, _NEWLINE = b"{, \n"


def unwrap(array: bytes, count: int) -> bytes | memoryview:
    """The `count` objects of a valid JSON array, without its brackets and commas.

    The quick way turns each comma before a brace into a newline. Should that hit a comma inside a
    string or a nested array, the result is not JSON at all, so it cannot be misread.
    """
    if count >= MANY_OBJECTS:
        data = np.frombuffer(array, np.uint8)[1 : array.rindex(b"]")].copy()
        before = np.flatnonzero(data == _OPEN)[1:] - 1
        before -= data[before] == _SPACE
        commas = before[data[before] == _COMMA]
        if len(commas) == count - 1:
            data[commas] = _NEWLINE
            return data.data
    return b"\n".join(msgspec.json.decode(array, type=list[msgspec.Raw]))
