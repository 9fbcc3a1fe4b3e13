"""Op objects on traced values: which primitive stands for each, and what `core` asks of their Python code."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._ndarray import NDArray, adopt
from .._ndarray import core as arrays
from ..ops._core.elementwise import PairwiseOp, TransformOp
from ..ops._core.layout import ElementCount, LikeOp, sum_to
from ..ops._core.op import NoGradientError, Op
from ..ops._core.operands import V, as_array, is_literal
from ..ops._core.registry import by_ufunc
from ..ops._core.symbol import functions
from ..ops._custom import arithmetic, indexing, joining, keys
from ..ops._custom.linear import Backprop, LinearOp
from ..ops._layers.formula import FormulaOp
from ..ops._numbered import copies, reductions
from . import core
from .composite import CompositeOp
from .lost_gradient import lost_gradient, user_line
from .numpy_calls import complexes
from .retention import blank, blanks_for

__all__ = ["apply", "blanks_for", "plain"]

# Their rules hold for complex numbers as they stand. A gradient is the conjugate of the direction of steepest ascent,
# as in JAX, so the rule of a holomorphic function is its derivative.
HOLOMORPHIC = frozenset(
    getattr(np, name)
    for name in """add subtract multiply divide negative positive reciprocal square sqrt power float_power exp exp2
    expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arctanh""".split()
)
_TAKE_COMPLEX = (
    LinearOp, Backprop, LikeOp, ElementCount, arithmetic.MatMul, arithmetic._Arithmetic, indexing._Updating,
    joining._Joining, joining._Cutting, copies.Where, copies.Cast, copies.OldIdentity, copies.Ones, copies.ZerosLike,
    reductions.Sum, reductions.Mean, reductions.Prod,
)  # fmt: skip


class _Role(enum.Enum):
    """How a gradient passes through a class of op."""

    RULE = enum.auto()
    NO_RULE = enum.auto()  # an error if it has to, so the tape notes the user's line
    TRACED = enum.auto()  # through the ops that `forward` uses
    CONSTANT = enum.auto()  # not at all


@functools.lru_cache(maxsize=1024)
def _role(cls: Any) -> _Role:
    if issubclass(cls, copies.StopGradient) or getattr(cls, "piecewise_constant", False):
        return _Role.CONSTANT
    if cls.do_diff in (CompositeOp.do_diff, FormulaOp.do_diff):
        return _Role.TRACED
    return _Role.NO_RULE if _lacks_rule(cls) else _Role.RULE


def _lacks_rule(cls: Any) -> bool:
    if issubclass(cls, TransformOp) and cls.do_diff is TransformOp.do_diff:
        return cls._grad is TransformOp._grad
    if issubclass(cls, PairwiseOp) and cls.do_diff is PairwiseOp.do_diff:
        return cls._grad_x is PairwiseOp._grad_x or cls._grad_y is PairwiseOp._grad_y
    return cls.do_diff is Op.do_diff


def constancy_of(ufunc: np.ufunc) -> bool | None:
    """Whether no gradient passes through a ufunc; None if it is no op, or lacks a rule."""
    cls = by_ufunc.get(ufunc)
    if cls is None or cls.keeps_bool:
        return None if cls is None else True
    return {_Role.CONSTANT: True, _Role.RULE: False}.get(_role(cls))


def is_complex(value: V) -> bool:
    """For any operand."""
    return type(value) is complex or not is_literal(value) and value.dtype.kind == "c"


def not_for_complex(name: str) -> Exception:
    """The error for a rule that holds only for real numbers."""
    return lost_gradient(f"{name} has no gradient for complex numbers")


def _check_complex(op: Op) -> None:
    if not (isinstance(op, _TAKE_COMPLEX) or getattr(op, "takes_complex", False)):
        raise not_for_complex(op.op_name)


def expansion_of(op: Op, inputs: Sequence[V]) -> Callable[..., Sequence[V]] | None:
    """A function of the inputs to call in the op's place, if its gradient comes from the ops within that."""
    if _role(type(op)) is _Role.TRACED:  # type: ignore[arg-type]
        return op.forward
    return complexes.formula_for(op) if len(inputs) == 1 and is_complex(inputs[0]) else None


def primitive_of(op: Op, inputs: Sequence[V], is_repeated: bool = False) -> tuple[core.Primitive, Sequence[V]]:
    """What does the op's work on a tape, and the inputs that it takes."""
    cls, ufunc = type(op), op._forward_ufunc() if len(inputs) < 3 else None
    if ufunc is not None and cls.__module__.startswith("nd4jpy.") and cls is by_ufunc.get(ufunc) and op._n is None:
        if (elementwise := core.elementwise_for(ufunc)) is not None:
            return elementwise, inputs
    if cls is indexing.GetItem and len(inputs) == 1:
        return core.new_part(core.basic_index(keys.decode(op.key, ())), False), inputs  # type: ignore[attr-defined]
    if cls is indexing.SetItem and len(inputs) == 2:
        return core.new_change(core.basic_index(keys.decode(op.key, ())), False, False), inputs  # type: ignore[attr-defined]
    role = _role(cls)  # type: ignore[arg-type]
    origin = None
    if role is _Role.RULE and any(getattr(x, "_is_followed", False) and is_complex(x) for x in inputs):
        _check_complex(op)  # now, while the user's line is known
    if role is _Role.NO_RULE:
        origin = f"the variable {op.z.name!r}" if op.same_diff is not None else user_line()
    return core.Operation(op._rebound((), ()), role is _Role.CONSTANT, origin, is_repeated), inputs


def apply(op: Op, inputs: Sequence[V]) -> Sequence[V]:
    """Queue `op` on `inputs`, noting it on every open tape that one of them is on. It gives tracers and NDArrays."""
    if any(isinstance(value, core.Traced) and value._is_followed for value in inputs):
        if (expansion := expansion_of(op, inputs)) is not None:
            return expansion(*map(plain, inputs))
        return [core.in_engine_form(result) for result in core.apply_primitive(*primitive_of(op, inputs))]
    return op.forward(*map(plain, inputs))


def plain(value: V) -> V:
    """What `value` holds now, safe from later writes: an NDArray, or a tracer if an open tape is following it."""
    return core.in_engine_form(core.plain_value(value))


def bound_for_rule(op: Op, saved: Sequence[V], wanted: Sequence[bool]) -> Op:
    """The op over the inputs and outputs that a step has saved."""
    if any(map(is_complex, saved)):
        _check_complex(op)
    return op._rebound(saved[: len(wanted)], saved[len(wanted) :], wanted)


def rule_results(twin: Op, grads: list[V]) -> list[V]:
    """`do_diff`. The tape gives each gradient its input's dtype, and so is all the rule that a cast needs."""
    return grads if isinstance(twin, copies.Cast) else twin.do_diff(grads)


def run_rule(op: Op, grads: Sequence[V], saved: Sequence[V], wanted: Sequence[bool], origin: str | None) -> list[V]:
    """The gradient of each input of a step."""
    try:
        found = rule_results(bound_for_rule(op, [*map(plain, saved)], wanted), [*map(plain, grads)])
    except NoGradientError as error:
        if origin is None:
            raise
        raise NoGradientError(f"{error}, at {origin}") from None
    return [core.in_best_form(core.plain_value(each)) for each in found]


def fitted(gradient: V, shape: tuple[int, ...], dtype: np.dtype) -> V:
    """A gradient summed back to its value's shape, and in its dtype."""
    if not isinstance(gradient, (core.Traced, NDArray)):
        return core.in_best_form(fitted_array(np.asarray(gradient), shape, dtype))
    if gradient.dtype.kind == "c" and dtype.kind != "c":
        gradient = np.real(gradient)
    if gradient.ndim < len(shape):  # an assignment drops a value's leading axes of size 1
        gradient = gradient.reshape((1,) * (len(shape) - gradient.ndim) + gradient.shape)
    if gradient.shape != shape:
        gradient = (
            core.call_by_program(_summed_to, (gradient, shape), {})
            if isinstance(gradient, core.Traced)
            else sum_to(gradient, shape)
        )
    return core.in_best_form(core.plain_value(gradient if gradient.dtype == dtype else gradient.astype(dtype)))


def _summed_to(gradient: V, shape: tuple[int, ...]) -> V:
    return functions().sum_like(gradient, blank(shape, gradient.dtype))


def fitted_array(gradient: np.ndarray, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """`fitted`, for a small one."""
    if gradient.dtype != dtype:
        gradient = (gradient if dtype.kind == "c" else gradient.real).astype(dtype)
    extra = gradient.ndim - len(shape)
    if extra > 0 and gradient.shape[extra:] == shape:
        return np.add.reduce(gradient, tuple(range(extra)))
    return np.array(sum_to(gradient, shape))


def with_weak_cast(operands: tuple[V, V]) -> tuple[V, V]:
    """A traced Python number takes the precision of the other operand (NEP 50)."""
    weak = int(getattr(operands[1], "_is_weak", False))
    other = operands[1 - weak]
    if is_literal(other) or other.dtype.kind not in "fc":
        return operands
    precision = np.result_type(other.dtype, 1j) if is_complex(operands[weak]) else np.finfo(other.dtype).dtype
    cast = operands[weak].astype(precision, copy=False)
    return (other, cast) if weak else (cast, other)


def _positions(shape: tuple[int, ...], index: tuple[Any, ...]) -> np.ndarray:
    """The row-major position of each selected element, found at the cost of the selection."""
    index = tuple(np.asarray(item) if isinstance(item, NDArray) else item for item in index)
    if len(index) - (index[-1] is Ellipsis) == len(shape) and all(
        type(item) is np.ndarray and item.dtype.kind == "i" for item in index[: len(shape)]
    ):
        return np.ravel_multi_index(index[: len(shape)], shape, mode="wrap")  # the forward pass has checked them
    total, stride = np.intp(0), 1
    for axis in range(len(shape) - 1, -1, -1):
        steps = np.arange(0, shape[axis] * stride, stride).reshape(-1, *[1] * (len(shape) - 1 - axis))
        total, stride = total + np.broadcast_to(steps, shape)[index], stride * shape[axis]
    return np.asarray(total)


def add_at(total: V, index: tuple[Any, ...], values: V) -> None:
    """`np.add.at`, which is fast only with one flat index and flat values."""
    target = total._export() if isinstance(total, NDArray) else total
    values = np.asarray(values._value() if isinstance(values, arrays.Array) else values)
    if values.size < 256 and values.ndim or not (target.flags.c_contiguous and target.size):
        np.add.at(target, tuple(np.asarray(item) if isinstance(item, NDArray) else item for item in index), values)
    else:
        positions = _positions(target.shape, index)
        np.add.at(target.reshape(-1), positions.reshape(-1), _spread(values, positions.shape).reshape(-1))


def _spread(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.broadcast_to(values.reshape(values.shape[max(values.ndim - len(shape), 0) :]), shape)


def without_overwritten(gradient: V, shape: tuple[int, ...], index: tuple[Any, ...]) -> V:
    """Where an assignment's index repeats a position, only the last value stays."""
    positions = _positions(shape, index).ravel()
    last = positions.size - 1 - np.unique(positions[::-1], return_index=True)[1]
    if last.size == positions.size:
        return gradient
    stays = np.zeros(gradient.shape, bool)
    stays.flat[last] = True
    return core.in_best_form(core.plain_value(functions().where(adopt(stays), as_array(plain(gradient)), 0)))
