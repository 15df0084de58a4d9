"""Matrices whose rows suit vector instructions."""

from typing import Any

import numpy as np

LANES = 8  # numbers that one step of a vectorised loop takes
_LINE = 64  # bytes


def aligned_zeros(rows: int, least_width: int, dtype: Any) -> Any:
    """No vector of a row straddles two cache lines, and a vectorised loop has no remainder."""
    size = np.dtype(dtype).itemsize
    width = least_width + -least_width % (_LINE if size == 1 else LANES)
    room = np.zeros(rows * width + _LINE, dtype)
    start = -room.ctypes.data % _LINE // size
    return room[start : start + rows * width].reshape(rows, width)
