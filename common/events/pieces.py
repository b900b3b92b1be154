"""Many pieces of one buffer as an Arrow array, with no Python for each."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Places = NDArray[np.integer]


def cut(
    data: bytes | NDArray[np.uint8],
    starts: Places,
    ends: Places,
    picks: Places | pa.Array | None = None,
) -> pa.StringArray:
    """Every piece, or those that `picks` numbers. Neither their bounds nor their UTF-8 is checked.

    Seen as the offsets of an array, starts and ends make every other item one of ours.
    """
    offsets = np.zeros(2 * len(starts) + 1, np.int32)
    offsets[:-1:2], offsets[1::2], offsets[-1] = starts, np.maximum(starts, ends), len(data)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    with_gaps = pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)
    items = np.arange(0, len(with_gaps), 2) if picks is None else pc.shift_left(picks, 1)
    return pc.take(with_gaps, items, boundscheck=False)
