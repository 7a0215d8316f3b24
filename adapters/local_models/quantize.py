"""Round weights to 8 bits, block by block, in the asymmetric layout that MatMulNBits reads.

Four bits decode faster, but change too many of a small model's tokens.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK = 64
_MAX_CODE = 255
_MIN_SCALE = np.float32(1e-12)  # A block of zeros must not divide by zero.
_ROWS_AT_ONCE = 256  # Keeps the temporaries small.


def quantize(weight: NDArray[Any]) -> list[NDArray[Any]]:
    """Return the 8-bit codes, the scales and the zero points of a [rows, columns] matrix."""
    starts = range(0, len(weight), _ROWS_AT_ONCE)
    pieces = [_quantize_rows(weight[start : start + _ROWS_AT_ONCE]) for start in starts]
    return [np.concatenate(arrays) for arrays in zip(*pieces, strict=True)]


def _quantize_rows(rows: NDArray[Any]) -> list[NDArray[Any]]:
    """Return an 8-bit code for each weight, and a scale and a zero point for each block of a row.

    A weight is about `(code - zero_point) * scale`.
    """
    padding = -rows.shape[1] % BLOCK
    padded = np.pad(rows.astype(np.float32), [(0, 0), (0, padding)])
    blocks = padded.reshape(len(rows), -1, BLOCK)
    lowest = blocks.min(axis=-1, initial=0)
    highest = blocks.max(axis=-1, initial=0)
    scales = np.maximum((highest - lowest) / _MAX_CODE, _MIN_SCALE)
    zero_points = np.rint(-lowest / scales)
    codes = np.clip(np.rint(blocks / scales[..., None]) + zero_points[..., None], 0, _MAX_CODE)
    return [codes.astype(np.uint8), scales, zero_points.astype(np.uint8)]
