"""Tracer: the array that a function sees inside `nd.grad`. `core.Traced` has its state, its indexing and its writes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._fuse.twins.hooks import declare_blind
from .._ndarray import adopt
from ..ops._core.op import Op
from ..ops._core.operands import V
from ..ops._custom.indexing import GetItem
from ..ops._custom.shapes import Reshape
from ..ops._numbered.copies import Cast
from . import calls, core
from .conversions import ReadableSymbol
from .core import elementwise, expose
from .lost_gradient import lost_gradient
from .operations import apply, plain
from .views import VIEW_OPS, keeps_long_axes

_EXAMPLES = {True: np.empty(0), False: adopt(np.empty(0))}


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Tracer, *other: Any) -> Any:
        operands = (*other, self) if reflected else (self, *other)
        result = elementwise(ufunc, operands, True)
        return ufunc(*operands) if result is None else result

    return method


def _operators(ufunc: np.ufunc) -> tuple[Callable[..., Any], ...]:
    """An operator, its reflection and its in-place form."""
    operate = _operator(ufunc)

    def in_place(self: Tracer, other: Any) -> Any:
        result = operate(self, other)
        return result if self._is_scalar else self._store(self, result, True)

    return operate, _operator(ufunc, True), in_place


def _comparison(ufunc: np.ufunc) -> Callable[[Tracer, Any], Any]:
    operate = _operator(ufunc)
    return lambda self, other: NotImplemented if other is None or isinstance(other, str) else operate(self, other)


def _is_true(value: Any) -> bool:
    return value is not NotImplemented and not value.shape and bool(value)


def _reduction(function: Any) -> Callable[..., Any]:
    def method(self: Tracer, *args: Any, **kwargs: Any) -> Any:
        if self._labels and self._labels.is_pandas:  # whose methods have other defaults
            kwargs = ({} if args else {"axis": 0}) | ({"ddof": 1} if function in (np.var, np.std) else {}) | kwargs
        return function(self, *args, **kwargs)

    method.__name__, method.__doc__ = function.__name__, f"As `np.{function.__name__}`."
    return method


class Tracer(core.Traced, ReadableSymbol):  # type: ignore[misc]
    """An array whose gradient is being followed. To all code but ours it passes for what it stands for."""

    __slots__ = ()
    __pandas_priority__ = 10_000  # so that pandas leaves mixed operations to us

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return Tracer if core.is_engine_calling() else type(self._example())

    def _example(self) -> Any:
        """A value of the type that the plain function would have here."""
        if self._is_scalar:
            return self.dtype.type(0).item() if self._is_weak else self.dtype.type(0)
        following = core.current_following()
        return _EXAMPLES[following is None or following.for_ndarrays]

    # Ops

    def _record(self, op: Op) -> list[Tracer]:
        inputs = [core.captured(value) for value in op.args]
        outputs = [expose(output, not output.shape) for output in apply(op, inputs)]
        if isinstance(op, Cast):
            outputs[0]._is_scalar = self._is_scalar
        elif isinstance(op, VIEW_OPS) and op.x is self and not self._is_scalar:
            self._link_views(op, [plain(value) for value in inputs[1:]], outputs)
        return outputs

    def _link_views(self, op: Op, others: Sequence[V], outputs: Sequence[Tracer]) -> None:
        if isinstance(op, GetItem) and "input" in op.key:
            return
        twin = op._rebound((), ())  # without its operands, which would make a cycle and so outlive the flush
        for place, output in enumerate(outputs):
            certain = not isinstance(op, Reshape) or self._is_c_order() or keeps_long_axes(self.shape, output.shape)
            take = (lambda parent, place=place: apply(twin, [parent, *others])[place]) if certain else None
            output._link(self, take)

    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(np.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __pow__, __rpow__, __ipow__ = _operators(np.power)
    __and__, __rand__, __iand__ = _operators(np.bitwise_and)
    __or__, __ror__, __ior__ = _operators(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _operators(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators(np.right_shift)
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul)
    __neg__, __pos__, __abs__, __invert__ = map(_operator, (np.negative, np.positive, np.absolute, np.invert))
    __lt__, __le__, __gt__, __ge__ = map(_operator, (np.less, np.less_equal, np.greater, np.greater_equal))
    _equals, __ne__ = map(_comparison, (np.equal, np.not_equal))
    addi, subi, muli, divi = __iadd__, __isub__, __imul__, __itruediv__
    sum, prod, mean, var, std, max, min = map(_reduction, (np.sum, np.prod, np.mean, np.var, np.std, np.max, np.min))

    def __hash__(self) -> int:
        if not self._is_scalar:
            raise TypeError("unhashable type: 'numpy.ndarray'")
        self._is_key = self._is_followed
        return hash(self._plain_contents())

    def __eq__(self, other: Any) -> Any:
        """Followed code compares without this, so for a key it is a dict that asks."""
        equal, following = self._equals(other), core.current_following()
        if following is not None and following.in_membership:
            return equal
        if any(getattr(each, "_is_key", False) and each._is_followed for each in (self, other)) and _is_true(equal):
            if not isinstance(other, Tracer) or (self._tape, self._slot) != (other._tape, other._slot):
                raise lost_gradient(
                    "a traced value equals another key of a dict, and what is stored there is not its own",
                    "Leave the cache out while differentiating, or look up nd.stop_gradient(x).",
                )
        return equal

    # NumPy's functions

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        result = elementwise(ufunc, inputs) if method == "__call__" and not kwargs else None
        return super().__array_ufunc__(ufunc, method, *inputs, **kwargs) if result is None else result

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return np

    def _call(self, name: str, implementation: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        return calls.call(name, implementation, args, kwargs)

    def _call_unsupported(self, what: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        return calls.call_without_gradient(what, function, args, kwargs)

    # Writing

    def _fitted(self, value: Any) -> V:
        value = value if value.dtype == self.dtype else value.astype(self.dtype)
        if value.shape == self.shape:
            return value
        if np.broadcast_shapes(value.shape, self.shape) != self.shape:
            raise ValueError(f"an output of shape {self.shape} does not match the broadcast shape {value.shape}")
        return np.copy(np.broadcast_to(value, self.shape))

    def _store(self, out: Any, result: Any, where: Any) -> Any:
        if not isinstance(out, Tracer):
            if isinstance(result, Tracer) and result._is_followed:
                raise lost_gradient(
                    "a traced value was written into an NDArray, or into a plain array by code that is not followed, "
                    "which loses its gradient",
                    "Write `a = a + b` for `a += b`, or make the array with np.zeros_like(x, shape=...) of a traced x.",
                )
            np.copyto(out, np.asarray(result), where=np.asarray(where))
            return out
        if result.dtype is not out.dtype and not np.can_cast(result.dtype, out.dtype, "same_kind"):
            raise TypeError(f"Cannot cast output from {result.dtype} to {out.dtype} with casting rule 'same_kind'")
        out._assign(out._fitted(result if where is True else np.where(where, result, out)))
        return out

    def dot(self, other: Any) -> Any:  # type: ignore[override]
        """As `np.dot`, but keeping labels as pandas's method does."""
        return self @ other if self._labels else np.dot(self, other)  # type: ignore[call-overload]

    def fill(self, value: Any) -> None:
        """Set every element to `value`."""
        self[...] = value

    def sort(self, axis: int = -1, kind: Any = None) -> None:
        """Sort in place."""
        self._assign(np.sort(self, axis))

    def partition(self, kth: Any, axis: int = -1, kind: Any = None) -> None:
        """Partition in place."""
        self._assign(np.partition(self, kth, axis))

    def compress(self, condition: Any, axis: int | None = None) -> Any:
        """As `np.compress`."""
        return np.compress(condition, self, axis)

    def setflags(self, write: bool | None = None, align: bool | None = None) -> None:
        """It has no effect, since a flag changes no value."""

    def put(self, indices: Any, values: Any) -> None:
        """As `np.put`."""
        np.put(self, indices, values)  # type: ignore[arg-type]

    # The rest of an ndarray's attributes

    def item(self, *position: Any) -> Any:
        """One element, which acts as a Python number."""
        if not position and self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        if self.dtype.kind not in "fc":
            return self._contents().item(*position)
        key = position[0] if len(position) == 1 else position or 0
        element = self[key] if isinstance(key, tuple) else self.reshape(-1)[key] if self.shape else self
        number = expose(element.astype(np.result_type(self.dtype, np.float64), copy=False), True)
        number._is_weak = True
        return number

    def tolist(self) -> Any:
        """Nested lists of elements, which act as Python numbers."""
        return [row.tolist() for row in self] if self.shape else self.item()

    def view(self, kind: Any = None) -> Tracer:
        """Another array on the same memory, of the same dtype."""
        if (
            kind is not None
            and kind is not np.ndarray
            and (isinstance(kind, type) and issubclass(kind, np.ndarray) or kind != self.dtype)
        ):
            return self._converted(".view").view(kind)
        return self[...]

    def to_numpy(self) -> Tracer:
        """The values of what pandas would have labelled."""
        if self._labels is None:
            raise AttributeError("an array traced by nd.grad has no attribute 'to_numpy'")
        return self._frozen()

    def _outline(self) -> np.ndarray:
        return np.empty_like(self._contents())

    shape = property(core.Traced._get_shape, core.Traced._set_shape)  # type: ignore[assignment]
    values = property(to_numpy)
    flags = property(lambda self: self._outline().flags, doc="As those of a new array that is laid out alike.")
    strides = property(lambda self: self._outline().strides, doc="As those of a new array that is laid out alike.")
    flat = property(lambda self: _Flat(self), doc="The elements in row-major order, to read and to write.")
    device = "cpu"


declare_blind(vars(Tracer)["__class__"].fget)


class _Flat:
    """`ndarray.flat`."""

    def __init__(self, base: Any) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size or 0

    def __iter__(self) -> Any:
        return (self[place] for place in range(len(self)))

    def __getitem__(self, key: Any) -> Tracer:
        return self.base.ravel()[key].copy()

    def __setitem__(self, key: Any, values: Any) -> None:
        np.put(self.base, np.arange(len(self))[key], values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.base.ravel(), dtype)
