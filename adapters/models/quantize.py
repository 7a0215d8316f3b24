"""Block-wise asymmetric weight quantization, in the layout that MatMulNBits reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_ROWS_AT_ONCE = 256  # Keeps the temporaries small.


def quantize(weight: Array, bits: int, block: int) -> list[Array]:
    """The packed codes, scales and packed zero points of a [rows, columns] matrix."""
    starts = range(0, len(weight), _ROWS_AT_ONCE)
    pieces = [_quantize_rows(weight[start : start + _ROWS_AT_ONCE], bits, block) for start in starts]
    return [np.concatenate(part) for part in zip(*pieces, strict=True)]


def _quantize_rows(rows: Array, bits: int, block: int) -> tuple[Array, Array, Array]:
    top = 2**bits - 1
    blocks = _pad(rows.astype(np.float32), block).reshape(len(rows), -1, block)
    low = blocks.min(axis=-1, initial=0)
    scales = np.maximum((blocks.max(axis=-1, initial=0) - low) / top, np.float32(1e-12))
    zeros = np.rint(-low / scales)
    codes = np.clip(np.rint(blocks / scales[..., None]) + zeros[..., None], 0, top)
    return _pack(codes, bits), scales, _pack(zeros, bits)


def _pack(values: Array, bits: int) -> Array:
    if bits == 8:
        return values.astype(np.uint8)
    nibbles = _pad(values.astype(np.uint8), 2)
    return nibbles[..., 0::2] | (nibbles[..., 1::2] << 4)


def _pad(array: Array, multiple: int) -> Array:
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % multiple)])
