"""Block-wise asymmetric 8-bit weights, in the layout that MatMulNBits reads.

Four bits decode faster, but change too many of a small model's tokens.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK = 64
_TOP = 255
_ROWS_AT_ONCE = 256  # Keeps the temporaries small.


def quantize(weight: NDArray[Any]) -> list[NDArray[Any]]:
    """The codes, scales and zero points of a [rows, columns] matrix."""
    starts = range(0, len(weight), _ROWS_AT_ONCE)
    pieces = [_quantize_rows(weight[start : start + _ROWS_AT_ONCE]) for start in starts]
    return [np.concatenate(part) for part in zip(*pieces, strict=True)]


def _quantize_rows(rows: NDArray[Any]) -> list[NDArray[Any]]:
    padded = np.pad(rows.astype(np.float32), [(0, 0), (0, -rows.shape[1] % BLOCK)])
    blocks = padded.reshape(len(rows), -1, BLOCK)
    low = blocks.min(axis=-1, initial=0)
    scales = np.maximum((blocks.max(axis=-1, initial=0) - low) / _TOP, np.float32(1e-12))
    zeros = np.rint(-low / scales)
    codes = np.clip(np.rint(blocks / scales[..., None]) + zeros[..., None], 0, _TOP)
    return [codes.astype(np.uint8), scales, zeros.astype(np.uint8)]
