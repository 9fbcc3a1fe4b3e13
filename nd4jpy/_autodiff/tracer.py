"""Tracer: the array that a function sees inside `nd.grad`. Its ops are queued at once and noted on a tape."""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._ndarray import NDArray, array, asarray, core
from ..ops._core.elementwise import PairwiseOp, TransformOp
from ..ops._core.op import Op
from ..ops._core.operands import V, as_operand, is_literal
from ..ops._core.registry import by_ufunc
from ..ops._core.symbol import Symbol, functions
from ..ops._custom import keys
from ..ops._custom.arithmetic import MatMul
from ..ops._custom.indexing import GetItem, SetItem
from ..ops._custom.shapes import Reshape
from ..ops._numbered.copies import Cast, StopGradient
from . import calls
from .array_symbol import read_only
from .composite import CompositeOp
from .conversions import ReadableSymbol
from .lost_gradient import lost_gradient, user_line
from .numpy_calls.table import holds_symbols, operand
from .parts import CopiedPart, Overwrite
from .tape import Tape
from .views import VIEW_OPS, Memory, View, is_basic, keeps_long_axes, unknown_sharing


def watch(tape: Tape, value: V) -> Tracer:
    """`value` as a variable of `tape`. One that is on it already gets a step of its own."""
    if isinstance(value, Tracer) and value._settled()._tape is tape:
        return functions().identity(value)
    return Tracer(plain(value), tape, tape.new_slots(1)[0])


def plain(value: V) -> V:
    """What `value` holds now, safe from later writes: an NDArray, or a tracer if an open tape is following it."""
    if not isinstance(value, Tracer):
        return value
    return value._value if value._settled()._tape is None else value._frozen()


def expose(value: V, as_scalar: bool = False) -> Tracer:
    """`value` as a tracer of its own, which user code may write into."""
    tracer = value._frozen() if isinstance(value, Tracer) else Tracer(value)
    tracer._is_scalar = as_scalar
    return tracer


def apply(op: Op, inputs: Sequence[V]) -> Sequence[V]:
    """Queue `op` on `inputs`, noting it on every open tape that one of them is on, the innermost first."""
    tape = None
    for value in inputs:
        if type(value) is Tracer and (own := value._settled()._tape) and (tape is None or own.level > tape.level):
            tape = own
    role = _role(type(op))  # type: ignore[arg-type]
    if tape is None or role is _Role.CONSTANT:
        return op.forward(*[value._array() if type(value) is Tracer else value for value in inputs])
    if role is _Role.TRACED:
        return op.forward(*[plain(value) for value in inputs])

    sources, values, is_nested = [], [], False
    for value in inputs:
        on_tape = type(value) is Tracer and value._tape is tape
        sources.append(value._slot if on_tape else None)
        values.append(value := value._value if on_tape else plain(value))
        is_nested |= type(value) is Tracer
    outputs = apply(op, values) if is_nested else op.forward(*values)
    kinds = [output.dtype.kind for output in outputs]
    if "c" in kinds:
        raise lost_gradient("the result is complex, and complex numbers have no gradient here")
    if "f" not in kinds:
        return outputs
    slots = tape.record(op, values, outputs, sources, _origin(op) if role is _Role.NO_RULE else None)
    return [Tracer(z, tape, slot) if kind == "f" else z for z, slot, kind in zip(outputs, slots, kinds, strict=True)]


class _Role(enum.Enum):
    """How a gradient passes through a class of op."""

    RULE = enum.auto()
    NO_RULE = enum.auto()  # an error if it has to, so the tape notes the user's line
    TRACED = enum.auto()  # through the ops that `forward` uses
    CONSTANT = enum.auto()  # not at all


@functools.lru_cache(maxsize=1024)
def _role(cls: Any) -> _Role:
    if issubclass(cls, StopGradient) or getattr(cls, "piecewise_constant", False):
        return _Role.CONSTANT
    if cls.do_diff is CompositeOp.do_diff:
        return _Role.TRACED
    return _Role.NO_RULE if _lacks_rule(cls) else _Role.RULE


def _lacks_rule(cls: Any) -> bool:
    if issubclass(cls, TransformOp) and cls.do_diff is TransformOp.do_diff:
        return cls._grad is TransformOp._grad
    if issubclass(cls, PairwiseOp) and cls.do_diff is PairwiseOp.do_diff:
        return cls._grad_x is PairwiseOp._grad_x or cls._grad_y is PairwiseOp._grad_y
    return cls.do_diff is Op.do_diff


def _origin(op: Op) -> str:
    return f"the variable {op.z.name!r}" if op.same_diff is not None else user_line()


@functools.cache
def _unbound(ufunc: np.ufunc) -> Op:
    return by_ufunc[ufunc]()


def _elementwise(tracer: Tracer, ufunc: np.ufunc, operands: tuple[Any, ...]) -> Tracer:
    """The commonest calls, without the cost of making and checking an op object for each."""
    op = _unbound(ufunc)
    inputs = [
        x if type(x) is Tracer or is_literal(x) else tracer._steady(as_operand(tracer._captured(x))) for x in operands
    ]
    (result,) = apply(op, inputs)
    return result if type(result) is Tracer else Tracer(result)


def _operators(ufunc: np.ufunc) -> tuple[Callable[[Tracer, Any], Any], ...]:
    """An operator, its reflection and its in-place form."""
    return (
        lambda self, other: _elementwise(self, ufunc, (self, other)),
        lambda self, other: _elementwise(self, ufunc, (other, self)),
        _in_place(ufunc),
    )


def _in_place(ufunc: np.ufunc) -> Callable[[Tracer, Any], Any]:
    return lambda self, other: ufunc(self, other) if self._is_scalar else ufunc(self, other, out=(self,))


class Tracer(ReadableSymbol):
    """An array whose gradient is being followed. With no `_tape` it is a constant that can still be written into.

    `_value` is an NDArray or a tracer of an outer tape. A write replaces it (see `views`), and reuses its buffer only
    while `_is_sole_reader` (see `parts`). Every other use of the value starts with `_settled`, which ends that.
    """

    __slots__ = ("_dtype", "_is_scalar", "_is_sole_reader", "_memory", "_shape", "_slot", "_tape", "_value", "_view")

    shape: Any = read_only("_shape", "The length of each axis.")
    dtype: Any = read_only("_dtype", "The type of the elements.")

    def __init__(self, value: V, tape: Tape | None = None, slot: int = -1) -> None:
        self._value, self._tape, self._slot = value, tape, slot
        self._shape, self._dtype = value.shape, value.dtype
        self._is_scalar = not self._shape  # like a NumPy scalar, which `+=` replaces instead of changing
        self._is_sole_reader = False
        self._memory: Memory | None = None
        self._view: View | None = None

    # The present value

    def _settled(self) -> Tracer:
        """Catch up with writes to the arrays that this is a view of, and leave tapes that have closed."""
        self._is_sole_reader = False
        if self._view is not None and self._is_stale():
            stale = [self]
            while (parent := stale[-1]._view.parent)._view is not None and parent._is_stale():  # type: ignore[union-attr]
                stale.append(parent)
            for tracer in reversed(stale):
                tracer._take_again()
        while self._tape is not None and not self._tape.is_open:
            self._hold(self._value)
        return self

    def _is_stale(self) -> bool:
        return self._view.writes_seen != self._memory.writes  # type: ignore[union-attr]

    def _take_again(self) -> None:
        view: Any = self._view
        if view.take is None and view.index is None:
            raise unknown_sharing()
        self._hold(view.take(view.parent._frozen()) if view.index is None else view.parent._part(view.index))
        view.writes_seen = self._memory.writes  # type: ignore[union-attr]

    def _hold(self, value: V) -> None:
        on_tape = isinstance(value, Tracer)
        self._value, self._tape, self._slot = (value._value, value._tape, value._slot) if on_tape else (value, None, -1)

    def _frozen(self) -> Tracer:
        """A tracer of the present value, which later writes to this one leave alone."""
        self._settled()
        return Tracer(self._value, self._tape, self._slot)

    def _array(self) -> NDArray:
        value: Any = self._settled()
        while isinstance(value, Tracer):
            value = value._value
        return value

    @property
    def _is_followed(self) -> bool:
        return self._settled()._tape is not None

    # Recording

    def _captured(self, value: Any) -> Any:
        """An operand from the user, with memory that they could still change replaced by a snapshot."""
        if holds_symbols(value):
            return operand([self._captured(item) for item in value])
        if isinstance(value, (Symbol, np.generic, type)) or not hasattr(value, "__array__"):
            return value
        if isinstance(value, core.Array):
            return asarray(value)  # `_record` copies it
        if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.memmap):
            raise lost_gradient(f"a {type(value).__name__} has rules of its own, which nd.grad does not follow")
        value = np.asarray(value)
        return Tracer(self._snapshot(value)) if value.dtype.kind in "biufc" else value

    def _snapshot(self, value: np.ndarray) -> NDArray:
        tape = self._tape
        return tape.snapshots.of(value) if tape is not None and tape.is_open else array(value)

    def _steady(self, value: V, op: Op | None = None) -> V:
        """An operand, of `op`, that later writes by the user leave alone."""
        if not isinstance(value, NDArray):
            if isinstance(value, Symbol) and type(value) is not Tracer:
                raise TypeError("a value traced by nd.grad cannot join a graph; feed it to a placeholder")
            return value
        if value._volatile:
            return self._snapshot(np.asarray(value._value()))
        if isinstance(op, MatMul) and (tape := self._settled()._tape) and type(self._value) is NDArray:
            return tape.snapshots.borrowed(value)
        return value.copy(order="K")  # which costs nothing once it is fused

    def _record(self, op: Op) -> list[Tracer]:
        inputs = [value if type(value) is Tracer else self._steady(value, op) for value in op.args]
        outputs = [expose(output, not output.shape) for output in apply(op, inputs)]
        if isinstance(op, Cast):
            outputs[0]._is_scalar = self._is_scalar
        elif isinstance(op, VIEW_OPS) and op.x is self and not self._is_scalar:
            self._link_views(op, [plain(value) for value in inputs[1:]], outputs)
        return outputs

    def _link_views(self, op: Op, others: list[V], outputs: list[Tracer]) -> None:
        if isinstance(op, GetItem) and "input" in op.key:
            return
        twin = op._rebound((), ())  # without its operands, which would make a cycle and so outlive the flush
        for place, output in enumerate(outputs):
            certain = not isinstance(op, Reshape) or self._is_c_order() or keeps_long_axes(self.shape, output.shape)
            take = (lambda parent, place=place: apply(twin, [parent, *others])[place]) if certain else None
            output._link(self, take)

    def _is_c_order(self) -> bool:
        keeps_layout = self._memory is None or not self._memory.writes or self._memory.c_order
        return keeps_layout and self._array().flags.c_contiguous

    def _shared_memory(self) -> Memory:
        if self._memory is None:
            self._memory = Memory(self._array().flags.c_contiguous)
        return self._memory

    def _link(self, parent: Tracer, take: Callable[[V], V] | None, index: Any = None) -> None:
        self._memory, self._is_scalar = parent._shared_memory(), False
        self._view = View(parent, take, index, self._memory.writes)

    # Writing

    def _assign(self, value: V) -> None:
        """Make `value`, which has this array's shape and dtype, its contents."""
        target, value = self, plain(value)
        while (view := target._view) is not None:
            target = view.parent
            if view.index is not None and target._view is None:
                return target._write(view.index, value)
            value = plain(view.parent_after(target._frozen(), expose(value)))
        target._hold(value)
        target._is_sole_reader = False
        target._shared_memory().writes += 1

    def _write(self, index: Any, value: V) -> None:
        key, arrays = keys.encode(index)
        others = [plain(self._steady(as_operand(item))) for item in (value, *arrays)]
        op = SetItem(key=key)._rebound([self, *others], ())
        op.calculate_output_shape()  # raises for a bad index or value
        self._shared_memory()
        (result,) = apply(Overwrite(key=key) if self._is_sole_reader else op, op.args)
        self._assign(result)
        self._is_sole_reader = self._view is None

    def _part(self, index: tuple[Any, ...]) -> V:
        """The present value at a basic index."""
        is_sole_reader = self._is_sole_reader
        (part,) = apply((CopiedPart if is_sole_reader else GetItem)(key=keys.encode(index)[0]), [self])
        self._is_sole_reader = is_sole_reader
        return part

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
                    "a traced value was written into a plain array, which loses its gradient",
                    "Write `a = a + b` for `a += b`, or make the array with np.zeros_like(x, shape=...) of a traced x.",
                )
            np.copyto(out, np.asarray(result), where=np.asarray(where))
            return out
        if not np.can_cast(result.dtype, out.dtype, "same_kind"):
            raise TypeError(f"Cannot cast output from {result.dtype} to {out.dtype} with casting rule 'same_kind'")
        out._assign(out._fitted(result if where is True else np.where(where, result, out)))
        return out

    def __setitem__(self, index: Any, value: Any) -> None:
        index, view = self._captured_index(index), value._view if isinstance(value, Tracer) else None
        if view and view.parent is self and view.index is not None and _is_same_index(view.index, index):
            return  # the second half of `x[i] += y`, whose first half has written through
        value = self._captured(value)
        is_mask = isinstance(index, (Tracer, NDArray)) and index.dtype.kind == "b" and index.shape == self.shape
        if not self.shape and (index is ... or (type(index) is tuple and not index)):
            self._assign(self._fitted(self._steady(operand(value))))
        elif is_mask and np.ndim(value) == 0 and self.dtype.kind == "f":
            self._assign(self._fitted(np.where(index, value, self)))  # needs no look at the mask, so it fuses
        else:
            self._write(index, value)

    def __getitem__(self, index: Any) -> Tracer:
        index = self._captured_index(index)
        items = index if isinstance(index, tuple) else (index,)
        if not is_basic(items):
            return functions().getitem(self, index)
        if not self._is_scalar:
            self._shared_memory()  # before `_part`, since it looks at the value
        part = self._part(items)
        part = expose(part, not part.shape and Ellipsis not in items)
        if not (self._is_scalar or part._is_scalar):
            part._link(self, None, items)
        return part

    def _captured_index(self, index: Any) -> Any:
        if isinstance(index, tuple):
            return tuple(map(self._captured_index, index))
        if isinstance(index, slice):
            bounds = (index.start, index.stop, index.step)
            return slice(*[None if bound is None else operator.index(bound) for bound in bounds])
        if isinstance(index, (Tracer, core.Array, np.generic)) and not index.shape and index.dtype.kind in "iu":
            return operator.index(index)  # type: ignore[arg-type]
        return asarray(index) if isinstance(index, core.Array) else index

    def fill(self, value: Any) -> None:
        """Set every element to `value`."""
        self[...] = value

    def sort(self, axis: int = -1, kind: Any = None) -> None:
        """Sort in place."""
        self._assign(np.sort(self, axis))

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
    __imatmul__ = _in_place(np.matmul)
    addi, subi, muli, divi = __iadd__, __isub__, __imul__, __itruediv__

    def __matmul__(self, other: Any) -> Tracer:
        return functions().matmul(self, self._captured(other))

    def __rmatmul__(self, other: Any) -> Tracer:
        return functions().matmul(self._captured(other), self)

    # NumPy's functions

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method == "__call__" and not kwargs and ufunc in by_ufunc:
            return _elementwise(self, ufunc, inputs)
        return super().__array_ufunc__(ufunc, method, *inputs, **kwargs)

    def _call(self, name: str, implementation: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        return calls.call(self, name, implementation, args, kwargs)

    def _call_unsupported(self, what: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        return calls.call_without_gradient(self, what, function, args, kwargs)


def _is_same_index(taken: tuple[Any, ...], given: Any) -> bool:
    items = given if isinstance(given, tuple) else (given,)
    return is_basic(items) and items == taken
