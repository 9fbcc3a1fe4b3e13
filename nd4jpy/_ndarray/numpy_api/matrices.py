"""Matrix products: as ops of a pass, by our own kernel, or by NumPy's BLAS."""

from __future__ import annotations

from typing import Any

import numpy as np

from nd4jpy._executioner import tuning
from nd4jpy._executioner.cpu.products import multiply

from .. import core
from ..core import Array
from .dispatch import Declined, can_wait, implements, require

SHORT_VECTOR = 8  # a product with one no longer is quicker in the pass than in BLAS
FEW_ROWS = 32  # with no more on the left, BLAS spends much of its time on copying the right factor
MANY_COLUMNS = 128  # with fewer, our threads cannot share out that factor's rows
_THIN = 4  # a product is quicker in the pass if two of its three lengths are no greater
_PAGE, _ROWS_AT_ANY_STRIDE = 4096, 12  # rows a page apart share a set of L1, so they cannot be read again and again
_SMALL_PRODUCT = 1 << 24  # multiplications, which BLAS would not share well between threads
_LEAST_LENGTH = 16  # for our kernel's loops to repay starting them


def listed(operand: Any) -> Any:
    """A list or tuple as an array."""
    return np.array(operand) if type(operand) in (list, tuple) else operand


def _is_fresh(matrix: Any) -> bool:
    return isinstance(matrix, Array) and matrix.ndim == 2 and core.is_fresh(matrix)


def _product_in_pass(a: Any, b: Any) -> Any:
    """A product that is bound by memory, as elementwise ops and sums; or None."""
    is_thin = a.ndim > 1 and b.ndim > 1 and max(a.shape[-1], min(a.shape[-2], b.shape[-1])) <= _THIN
    if np.promote_types(a.dtype, b.dtype).char not in ("fdFD" if is_thin else "fd") or not can_wait(a, b):
        return None
    if b.ndim == 1:
        return np.sum(a * b, axis=-1) if a.ndim == 1 or len(b) <= SHORT_VECTOR or _is_fresh(a) else None
    if max(a.size, b.size) < tuning.small_size:  # one call of BLAS costs less than queueing several ops
        return None
    if a.ndim == 1:
        return np.sum(a[:, None] * b, axis=0) if _is_fresh(b) else None
    if is_thin:
        return sum(a[..., k, None] * b[..., k, None, :] for k in range(a.shape[-1]))
    if b.shape[1:] == (1,) and _is_fresh(a):
        return np.sum(a * b[:, 0], axis=-1, keepdims=True)
    if a.shape[:-1] == (1,) and b.ndim == 2 and b.flags.f_contiguous and b.nbytes >= tuning.large_bytes:
        return np.sum(a * b.T, axis=-1)[None]  # BLAS's threads would go on spinning through the passes that follow
    return None


def matmul(a: Any, b: Any) -> Any:
    """Queued, so that it does not cut short what is around it."""
    a, b = listed(a), listed(b)
    require(a, b)
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0]:
        raise Declined("the shapes do not match")
    for batch_strides in (a.strides[:-2], b.strides[:-2]):
        spans = [abs(stride) for stride in batch_strides if stride]
        if spans != sorted(spans, reverse=True):
            raise Declined("the result would not be in C order")
    try:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) if max(a.ndim, b.ndim) > 2 else ()
    except ValueError:
        raise Declined("the shapes do not match") from None
    result = _product_in_pass(a, b)
    if result is not None:
        return result if result.ndim < 2 or result.flags.c_contiguous else result.copy()
    shape = (*batch, *a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ()))
    return queue_product(a, b, shape, np.promote_types(a.dtype, b.dtype))


def queue_product(a: Any, b: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """`a @ b` as an op on whole arrays, once the operands have been checked."""
    return core.defer("matmul", _multiply_into, (a, b), shape, dtype, not shape)


def _has_kernel(out: Any, a: Any, b: Any) -> bool:
    if a.ndim < 2 or b.ndim < 2 or not (a.dtype == b.dtype == out.dtype and out.dtype.char in "fd"):
        return False
    return bool(out.size * a.shape[-1] >= max(tuning.small_size, 1) and a.flags.aligned and b.flags.aligned)


def _suits_our_kernel(out: Any, a: Any, b: Any) -> bool:
    rows, (depth, columns) = a.shape[-2], b.shape[-2:]
    if 1 < rows <= FEW_ROWS and columns >= MANY_COLUMNS and b.strides[-1] == b.itemsize:
        return bool(rows * depth >= _LEAST_LENGTH and (rows <= _ROWS_AT_ANY_STRIDE or b.strides[-2] % _PAGE))
    is_batch = out.size > rows * columns
    return bool(is_batch and min(rows, depth, columns) >= _LEAST_LENGTH and rows * depth * columns <= _SMALL_PRODUCT)


def _suits_transposing(a: Any, b: Any) -> bool:
    """As in `x @ weights.T` for so small a batch that it fits in a panel. The weights are then read in place."""
    is_large = b.nbytes >= tuning.large_bytes and min(b.shape) >= 2 * MANY_COLUMNS
    return bool(1 < len(a) <= SHORT_VECTOR and b.strides[0] == b.itemsize and is_large)


def _multiply_into(out: Any, a: Any, b: Any) -> None:
    if a.ndim > 2 and b.ndim == 2 and a.flags.c_contiguous:  # one product, so that b is read once
        a, out = a.reshape(-1, a.shape[-1]), out.reshape(-1, out.shape[-1])
    has_kernel = _has_kernel(out, a, b)
    if has_kernel and _suits_our_kernel(out, a, b):
        multiply(out, a, b)
    elif has_kernel and out.ndim == 2 and _suits_transposing(a, b):
        transposed = np.empty(out.shape[::-1], out.dtype)
        multiply(transposed, b.T, a.T)
        out[...] = transposed.T
    else:
        np.matmul(a, b, out=out)


@implements(np.dot)
def dot(a: Any, b: Any) -> Any:
    a, b = listed(a), listed(b)
    require(a, b)
    if b.ndim > 2 or (a.ndim > 2 and not a.flags.c_contiguous and b.ndim > 1):
        raise Declined("an operand has more than two axes")
    return matmul(a, b)
