"""INDArray's reductions and distances. Each `..._number` twin covers the whole array and gives a Python number."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .arguments import axes_or_all, operand
from .formulas import entropy, p_norm, with_one_axis

_HALF = np.dtype(np.float16)


def _widened(array: Any) -> Any:
    """Integers would wrap, and float16 overflow, when squared or summed."""
    if array.dtype.char in "fd":
        return array
    if array.dtype.kind not in "fc":
        return array.astype(np.float64)
    return array.astype(np.float32) if array.dtype == np.float16 else array


def _along(formula: Callable[[Any, Any], Any], text: str) -> Callable[..., Any]:
    def method(self: Any, *dimensions: Any) -> Any:
        axes = axes_or_all(dimensions)
        result = formula(_widened(self), axes[0] if axes and len(axes) == 1 else axes)
        return result.astype(np.float16) if self.dtype == _HALF else result

    method.__doc__ = f"{text}, along these dimensions or of the whole array."
    return method


def _number(name: str) -> Callable[[Any], Any]:
    def method(self: Any) -> Any:
        return getattr(self, name)().item()

    method.__doc__ = f"`{name}()` of the whole array as a Python number."
    return method


def _paired(x: Any, y: Any) -> tuple[Any, Any]:
    y = operand(y)
    if x.shape != y.shape:
        if not (x.is_vector and y.is_vector and x.size == y.size):
            raise ValueError(f"a distance needs arrays of one shape, not {x.shape} and {y.shape}")
        y = y.reshape(x.shape)
    return _widened(x), y


class ReductionMethods:
    __slots__ = ()

    amax = _along(lambda x, axis: np.abs(x).max(axis), "The largest absolute value")
    amin = _along(lambda x, axis: np.abs(x).min(axis), "The smallest absolute value")
    amean = _along(lambda x, axis: np.abs(x).mean(axis), "The mean absolute value")
    norm1 = _along(lambda x, axis: np.abs(x).sum(axis), "The sum of absolute values")
    norm2 = _along(lambda x, axis: p_norm(x, axis=axis), "The square root of the sum of squares, without overflow")
    normmax = _along(lambda x, axis: np.abs(x).max(axis) if x.size else np.abs(x).sum(axis), "The maximum norm")
    entropy = _along(lambda x, axis: entropy(x, axis=axis), "-sum(x * ln(x)), a zero adding nothing")
    shannon_entropy = _along(lambda x, axis: entropy(x, np.log2, axis=axis), "-sum(x * log2(x)), a zero adding nothing")
    log_entropy = _along(lambda x, axis: np.log(entropy(x, axis=axis)), "The natural logarithm of the entropy")
    median = _along(lambda x, axis: operand(np.median(x, axis)), "The median")

    sum_number = _number("sum")
    mean_number = _number("mean")
    prod_number = _number("prod")
    max_number = _number("max")
    min_number = _number("min")
    amax_number = _number("amax")
    amin_number = _number("amin")
    amean_number = _number("amean")
    norm1_number = _number("norm1")
    norm2_number = _number("norm2")
    normmax_number = _number("normmax")
    entropy_number = _number("entropy")
    shannon_entropy_number = _number("shannon_entropy")
    log_entropy_number = _number("log_entropy")
    median_number = _number("median")

    def var_number(self: Any, bias_corrected: bool = True) -> float:
        """The variance of the whole array. As in ND4J, and unlike `var()`, it divides by n - 1 by default."""
        return float(_widened(self).var(ddof=int(bias_corrected and self.size > 1)))

    def std_number(self, bias_corrected: bool = True) -> float:
        """The square root of `var_number`."""
        return math.sqrt(self.var_number(bias_corrected))

    def percentile(self: Any, percent: float, *dimensions: Any) -> Any:
        """The percentile, from 0 to 100, interpolated as `np.percentile` does."""
        return operand(np.percentile(self, percent, axes_or_all(dimensions)))

    def percentile_number(self, percent: float) -> float:
        """`percentile` of the whole array as a Python number."""
        return float(self.percentile(percent))

    def arg_max(self: Any, *dimensions: Any) -> Any:
        """The index of the first largest element, counted in row-major order within these dimensions."""
        if len(dimensions) == 1 and type(dimensions[0]) is int and self.ndim:
            return self.argmax(dimensions[0])
        return np.argmax(*with_one_axis(self, axes_or_all(dimensions)))

    def distance1(self, other: Any) -> float:
        """The sum of absolute differences."""
        return float(np.sum(np.abs(np.subtract(*_paired(self, other)))))

    def distance2(self, other: Any) -> float:
        """The Euclidean distance."""
        return float(p_norm(*_paired(self, other)))

    def squared_distance(self, other: Any) -> float:
        """The sum of squared differences."""
        return float(np.sum(np.square(np.abs(np.subtract(*_paired(self, other))))))
