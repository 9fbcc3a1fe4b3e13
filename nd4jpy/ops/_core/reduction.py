"""The base of ops that combine the elements along some dimensions."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..._ndarray import NDArray, core
from ..._ndarray.numpy_api.loops import reducer
from .layout import count_along
from .legacy import LegacyOp
from .op import OpType, Rule
from .operands import (
    Axes,
    Shape,
    V,
    as_array,
    as_axes,
    as_dimensions,
    as_operand,
    float_dtype,
    in_one_batch,
    reduced_shape,
    resolve_axes,
    result_dtype,
    shape_of,
    working_dtype,
)
from .routes import Call, Route, bind
from .symbol import Symbol


def same_dtype(dtype: np.dtype) -> np.dtype:
    """The result rule of a reduction that picks an element."""
    return dtype


def sum_dtype(dtype: np.dtype) -> np.dtype:
    """NumPy's result rule for a sum, which widens small integers."""
    return dtype if dtype.kind in "fc" else np.dtype(np.uint64 if dtype.kind == "u" else np.int64)


def real_dtype(dtype: np.dtype) -> np.dtype:
    """The result rule of a reduction of magnitudes."""
    return np.finfo(dtype).dtype if dtype.kind == "c" else float_dtype(dtype)


def bool_dtype(dtype: np.dtype) -> np.dtype:
    """The result rule of a test."""
    return np.dtype(bool)


def index_dtype(dtype: np.dtype) -> np.dtype:
    """The result rule of a position or an exact count."""
    return np.dtype(np.int64)


_FOLDS: dict[Any, str] = {
    np.sum: "sum", np.mean: "mean", np.prod: "prod", np.max: "max", np.min: "min", np.argmax: "argmax",
    np.argmin: "argmin",
}  # fmt: skip


@dataclasses.dataclass(frozen=True)
class Fold:
    """A `combine` that is one of NumPy's reductions, of x or of `terms(x, [y])`. Floats give terms of their type."""

    reduce: Callable[..., Any]
    terms: Callable[..., Any] | None = None

    def __call__(self, *operands: V, **along: Any) -> V:
        return self.reduce(self.terms(*operands) if self.terms else operands[0], **along)

    def route(self, x: NDArray, axes: tuple[int, ...], keepdims: bool) -> Route:
        """For non-empty floats like x, along sorted axes."""
        opcode: Any = reducer(_FOLDS[self.reduce], x.dtype)
        fold, terms = functools.partial(core.fold, opcode), self.terms
        divisor = count_along(x.shape, axes) if self.reduce is np.mean else 1
        if terms is None:
            return Call(fold, axes, keepdims, divisor)
        return Call(lambda *operands: fold(terms(*operands), axes, keepdims, divisor))


class ReductionOp(LegacyOp):
    """Combines each slice of x that spans `dimensions`, or all of x, into one number: ``Cls(x, dimensions=[1])``.

    The reduced axes are dropped, or stay at size 1 with `keepdims`.
    """

    # The op as NumPy code over NDArrays: combine(x, [y], *extra_args, axis=..., keepdims=...).
    combine: ClassVar[Callable[..., Any]]
    # The dtype of the result, from that of the operands.
    result_rule: ClassVar[Any] = staticmethod(real_dtype)
    # Whether `combine` expects floats of at least single precision.
    needs_floats: ClassVar[bool] = True
    # Whether there is no answer for an empty slice.
    needs_elements: ClassVar[bool] = False
    # The name under which nd4jpy offers the op as a function.
    function: ClassVar[str | None] = None
    _imports = False
    _is_plain = True

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.function = vars(cls).get("function")

    def __init__(self, *operands: Any, dimensions: Axes = None, keepdims: bool = False, **keywords: Any) -> None:
        self.dimensions = None if dimensions is None else as_dimensions(dimensions)
        self.keepdims = bool(keepdims)
        if keywords or not bind(self, operands):
            super().__init__(*operands, **keywords)

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data."""
        dimensions = None if self.dimensions is None else list(self.dimensions)
        return {"dimensions": dimensions, "keepdims": self.keepdims, **super().properties}

    @classmethod
    def apply(cls, x: Any, axis: Axes = None, keepdims: bool = False, **extras: Any) -> V:
        """The op's result at once, with NumPy's meaning for `axis`: an empty tuple reduces nothing."""
        x, axes = as_array(as_operand(x)), as_axes(axis)
        if axes == ():
            x, axes, keepdims = x[..., None], (-1,), False
        if isinstance(x, Symbol):
            return cls(x, dimensions=axes, keepdims=keepdims, **extras).z
        numbers = tuple(cls._gather_extras(None, extras).values()) if cls.extra else ()
        return in_one_batch((x,), cls._evaluate, (x,), axes, keepdims, numbers)

    @classmethod
    def _evaluate(cls, operands: tuple[V, ...], axes: Any, keepdims: bool, extras: tuple[Any, ...]) -> NDArray:
        given: Any = result_dtype(*operands)
        if cls.needs_floats and (len(operands) > 1 or given.char not in "fd"):
            operands = tuple(value.astype(working_dtype(float_dtype(given)), copy=False) for value in operands)
        result = cls.combine(*operands, *extras, axis=axes, keepdims=keepdims)
        dtype = cls.result_rule(given)
        return result if result.dtype == dtype else result.astype(dtype)

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operands, changing neither them nor the op."""
        return [self._evaluate((as_array(inputs[0]),), self.dimensions, self.keepdims, tuple(self._extras.values()))]

    def _short_route(self) -> Route | None:
        x = self.x
        if x.dtype.char not in "fd" or not (x.ndim and x.size):
            return None
        for y in self.args[1:]:
            if type(y) is not NDArray or (y.shape, y.dtype) != (x.shape, x.dtype):
                return None
        axes = tuple(sorted(resolve_axes(self.dimensions, x.ndim)))
        if axes and (fold := self._as_fold(axes)):
            return fold.route(x, axes, bool(self.keepdims))
        axis: Any = axes[0] if self.dimensions is not None and len(axes) == 1 else self.dimensions
        combine = functools.partial(type(self).combine, axis=axis, keepdims=self.keepdims)
        return Call(combine, dtype=self.calculate_output_data_types()[0])

    def _as_fold(self, axes: tuple[int, ...]) -> Fold | None:
        """What `combine` comes to for floats along these axes, if that is one of the engine's reductions."""
        combine = type(self).combine
        return combine if isinstance(combine, Fold) else Fold(combine) if combine in _FOLDS else None

    def _run(self) -> list[NDArray]:
        if not self._is_partial:
            return self.forward(*self.args)
        return [self.forward(*self._leading_elements())[0].reshape(self.calculate_output_shape()[0])]

    def _leading_elements(self) -> list[NDArray]:
        return [as_array(value).reshape(-1)[: self._n] for value in self.args]

    def _diff_within_n(self, rule: Rule, grads: list[V]) -> list[V]:
        if not self._is_partial:
            return rule(self, grads)
        parts = self._leading_elements()
        twin = self._unlimited(parts, self.forward(*parts))
        found = rule(twin, [as_array(grads[0]).reshape(twin.z.shape)])
        return [
            None if grad is None else self._padded(self.f.broadcast_like(grad, part), as_array(value))
            for grad, part, value in zip(found, parts, self.args, strict=True)
        ]

    def _padded(self, leading: V, like: NDArray) -> V:
        return self.f.reshape_as(self.f.pad(leading, [(0, like.size - leading.size)]), like)

    def _check(self) -> None:
        super()._check()
        if self._n is not None and self.args and self._is_partial and self.dimensions is not None:
            raise ValueError(f"{type(self).__name__} takes n or dimensions, not both")

    def calculate_output_shape(self) -> list[Shape]:
        """The shape of x without the reduced axes."""
        shape = shape_of(self.x)
        if self.needs_elements and 0 in (count_along(shape, self.dimensions), self._n):
            raise ValueError(f"{type(self).__name__} has no value for an empty slice of an array of shape {shape}")
        return [reduced_shape(shape, self.dimensions, self.keepdims)]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtype of z."""
        dtype = result_dtype(*map(as_array, self.args))
        return [None if dtype is None else np.dtype(type(self).result_rule(dtype))]

    # For gradients

    def _kept(self, reduced: V) -> V:
        """A value shaped like z, made to broadcast against x."""
        if self.keepdims or self.dimensions is None:
            return reduced
        return self.f.keep_dims(reduced, self.x, self.dimensions)

    def _sum(self, value: V) -> V:
        return self.f.sum(value, self.dimensions, keepdims=True)

    def _count(self, like: V) -> V:
        dtype = np.dtype(np.float64) if like.dtype is None else working_dtype(like.dtype)
        return self.f.element_count(self.x, self.dimensions, dtype)


class ReduceOp(ReductionOp):
    """A reduction of one array. A class gives its gradient as `_grad`, whose argument broadcasts against x."""

    family = "reduce"
    op_type = OpType.REDUCE
    # The slope is zero wherever there is one.
    piecewise_constant: ClassVar[bool] = False

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of x, given that of the output."""
        if self.piecewise_constant:
            (dtype,) = self.calculate_output_data_types()
            return [self.f.zeros_like(self.x) if dtype is not None and dtype.kind == "f" else None]
        return [self._grad(self._kept(grads[0]))]

    def _grad(self, grad: V) -> V:
        return super().do_diff([grad])
