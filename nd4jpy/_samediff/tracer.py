"""Tracer: the array that a function sees inside `nd.grad`. Its ops are queued at once and noted on a tape."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._ndarray import NDArray, array
from ..ops._copies import StopGradient
from ..ops._custom.indexing import GetItem
from ..ops._custom.shapes import Reshape
from ..ops._elementwise import PairwiseOp, TransformOp
from ..ops._op import Op
from ..ops._operands import V
from ..ops._symbol import Symbol, functions
from . import calls
from .array_symbol import ArraySymbol
from .composite import CompositeOp
from .lost_gradient import lost_gradient, user_line
from .tape import Tape
from .views import VIEW_OPS, Memory, View, basic_index, keeps_long_axes, unknown_sharing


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
    if tape is None or isinstance(op, StopGradient) or getattr(type(op), "piecewise_constant", False):
        return op.forward(*[value._array() if type(value) is Tracer else value for value in inputs])
    if type(op).do_diff is CompositeOp.do_diff:
        return op.forward(*[plain(value) for value in inputs])

    sources = [value._slot if type(value) is Tracer and value._tape is tape else None for value in inputs]
    values = [plain(value) if slot is None else value._value for value, slot in zip(inputs, sources, strict=True)]
    outputs = apply(op, values)
    kinds = [output.dtype.kind for output in outputs]
    if "c" in kinds:
        raise lost_gradient(f"{op.op_name} gives complex numbers, which have no gradient here")
    if "f" not in kinds:
        return outputs
    slots = tape.record(op, values, outputs, sources, _origin(op) if _lacks_rule(type(op)) else None)
    return [Tracer(z, tape, slot) if z.dtype.kind == "f" else z for z, slot in zip(outputs, slots, strict=True)]


@functools.lru_cache(maxsize=1024)
def _lacks_rule(cls: Any) -> bool:
    if issubclass(cls, TransformOp) and cls.do_diff is TransformOp.do_diff:
        return cls._grad is TransformOp._grad
    if issubclass(cls, PairwiseOp) and cls.do_diff is PairwiseOp.do_diff:
        return cls._grad_x is PairwiseOp._grad_x or cls._grad_y is PairwiseOp._grad_y
    return cls.do_diff is Op.do_diff


def _origin(op: Op) -> str:
    return f"the variable {op.z.name!r}" if op.same_diff is not None else user_line()


def _binary(function: Callable[[Any, Any], Any]) -> Callable[[Tracer, Any], Any]:
    return lambda self, other: function(self, self._captured(other))


def _in_place(ufunc: np.ufunc) -> Callable[[Tracer, Any], Any]:
    return lambda self, other: ufunc(self, other) if self._is_scalar else ufunc(self, other, out=(self,))


class Tracer(ArraySymbol):
    """An array whose gradient is being followed. With no `_tape` it is a constant that can still be written into.

    `_value` is an NDArray or a tracer of an outer tape, and is never changed: a write replaces it (see `views`).
    """

    __slots__ = ("_is_scalar", "_memory", "_slot", "_tape", "_value", "_view", "dtype", "shape")

    shape: tuple[int, ...]

    def __init__(self, value: V, tape: Tape | None = None, slot: int = -1) -> None:
        self._value, self._tape, self._slot = value, tape, slot
        self.shape, self.dtype = value.shape, value.dtype
        self._is_scalar = not self.shape  # like a NumPy scalar, which `+=` replaces instead of changing
        self._memory: Memory | None = None
        self._view: View | None = None

    # The present value

    def _settled(self) -> Tracer:
        """Catch up with writes to the arrays that this is a view of, and leave tapes that have closed."""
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
        if view.take is None:
            raise unknown_sharing()
        self._hold(view.take(view.parent._frozen()))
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

    def _contents(self) -> np.ndarray:
        """The values, cut off from the gradient. Reading them runs the queue."""
        contents = np.asarray(self._array()).view()
        contents.flags.writeable = False
        return contents

    @property
    def _is_followed(self) -> bool:
        return self._settled()._tape is not None

    # Recording

    def _captured(self, value: Any) -> Any:
        """An operand from the user, with memory that they could still change replaced by a snapshot."""
        if isinstance(value, (Symbol, NDArray, np.generic, type)) or not hasattr(value, "__array__"):
            return value
        if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.memmap):
            raise lost_gradient(f"a {type(value).__name__} has rules of its own, which nd.grad does not follow")
        value = np.asarray(value)
        if value.dtype.kind not in "biufc":
            return value
        return Tracer(array(value) if (tape := self._settled()._tape) is None else tape.snapshot(value))

    def _record(self, op: Op) -> list[Tracer]:
        inputs = []
        for value in op.args:
            if isinstance(value, Symbol) and type(value) is not Tracer:
                raise TypeError("a value traced by nd.grad cannot join a graph; feed it to a placeholder")
            inputs.append(value.copy(order="K") if isinstance(value, NDArray) else value)  # the user may write into it
        outputs = [expose(output, not output.shape) for output in apply(op, inputs)]
        if isinstance(op, VIEW_OPS) and op.x is self and not self._is_scalar:
            self._link_views(op, [plain(value) for value in inputs[1:]], outputs)
        return outputs

    def _link_views(self, op: Op, others: list[V], outputs: list[Tracer]) -> None:
        index = basic_index(op) if isinstance(op, GetItem) else None
        if isinstance(op, GetItem) and index is None:
            return
        twin = op._rebound((), ())  # without its operands, which would make a cycle and so outlive the flush
        for place, output in enumerate(outputs):
            certain = not isinstance(op, Reshape) or self._is_c_order() or keeps_long_axes(self.shape, output.shape)
            take = (lambda parent, place=place: apply(twin, [parent, *others])[place]) if certain else None
            output._link(self, take, index)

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
        changes = [(self, plain(value))]
        while (view := changes[-1][0]._view) is not None:
            changes.append((view.parent, plain(view.parent_after(view.parent._frozen(), expose(changes[-1][1])))))
        self._shared_memory().writes += 1
        changes[-1][0]._hold(changes[-1][1])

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
        view = value._view if isinstance(value, Tracer) else None
        if view and view.parent is self and view.index is not None and _is_same_index(view.index, index):
            return  # the second half of `x[i] += y`, whose first half has written through
        index, value = self._captured_index(index), self._captured(value)
        is_mask = isinstance(index, (Tracer, NDArray)) and index.dtype.kind == "b" and index.shape == self.shape
        if is_mask and np.ndim(value) == 0 and self.dtype.kind == "f":
            self._assign(self._fitted(np.where(index, value, self)))  # needs no look at the mask, so it fuses
        else:
            self._assign(functions().setitem(self._frozen(), index, value))

    def __getitem__(self, index: Any) -> Tracer:
        return functions().getitem(self, self._captured_index(index))

    def _captured_index(self, index: Any) -> Any:
        if isinstance(index, tuple):
            return tuple(map(self._captured_index, index))
        is_integer = isinstance(index, (Tracer, NDArray)) and not index.shape and index.dtype.kind in "iu"
        return operator.index(index) if is_integer else index

    def fill(self, value: Any) -> None:
        """Set every element to `value`."""
        self[...] = value

    def sort(self, axis: int = -1, kind: Any = None) -> None:
        """Sort in place."""
        self._assign(np.sort(self, axis))

    __iadd__, __isub__, __imul__, __itruediv__ = map(_in_place, (np.add, np.subtract, np.multiply, np.divide))
    __ifloordiv__, __imod__, __ipow__, __imatmul__ = map(_in_place, (np.floor_divide, np.mod, np.power, np.matmul))
    __iand__, __ior__, __ixor__ = map(_in_place, (np.bitwise_and, np.bitwise_or, np.bitwise_xor))
    __ilshift__, __irshift__ = map(_in_place, (np.left_shift, np.right_shift))

    # NumPy's functions

    def _call(self, name: str, implementation: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        return calls.call(self, name, implementation, args, kwargs)

    def _call_unsupported(self, what: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        return calls.call_without_gradient(self, what, function, args, kwargs)

    def argsort(self, *args: Any, **kwargs: Any) -> np.ndarray:
        """As `np.argsort`."""
        return self._contents().argsort(*args, **kwargs)

    def nonzero(self) -> tuple[np.ndarray, ...]:
        """As `np.nonzero`."""
        return self._contents().nonzero()

    @property
    def itemsize(self) -> int:
        """The bytes in an element."""
        return self.dtype.itemsize

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array traced by nd.grad has no attribute {name!r}")
        return getattr(self._converted(f".{name}"), name)

    # Conversions. Those that are constant between jumps, as bool and int are, lose no gradient.

    def _converted(self, conversion: str, advice: str = "") -> np.ndarray:
        if self._is_followed:
            advice = f"{advice} Use nd.stop_gradient(x) for a value that is meant to be constant.".strip()
            raise lost_gradient(f"{conversion} of a traced value would lose its gradient", advice)
        return self._contents()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        advice = "Join traced values with np.stack, and make arrays to write them into with np.zeros_like."
        return np.array(self._converted("making a plain NumPy array", advice), dtype, copy=copy)

    def __float__(self) -> float:
        advice = "Use np.exp and its kin instead of math.exp, and np.zeros_like(x) for an array to write into."
        return float(self._converted("making a Python float", advice))

    def __complex__(self) -> complex:
        return complex(self._converted("making a Python complex"))

    def __bool__(self) -> bool:
        return bool(self._array())

    def __int__(self) -> int:
        return int(self._array())

    def __index__(self) -> int:
        return operator.index(self._array())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._contents()[()], ndigits)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tracer]:
        return (self[index] for index in range(len(self)))

    def __copy__(self) -> Tracer:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Tracer:
        return self.copy()

    def __reduce__(self) -> Any:
        return np.array, (self._converted("pickling"),)

    def __format__(self, spec: str) -> str:
        return format(self._contents(), spec)

    def __str__(self) -> str:
        return str(self._contents())

    def __repr__(self) -> str:
        return f"Tracer({self._contents()!r})"


def _is_same_index(taken: tuple[Any, ...], given: Any) -> bool:
    items = given if isinstance(given, tuple) else (given,)
    return all(item is None or item is ... or type(item) in (int, slice) for item in items) and items == taken


for _name in "add sub mul truediv floordiv mod pow and or xor lshift rshift matmul".split():
    for _special in (f"__{_name}__", f"__r{_name}__"):
        setattr(Tracer, _special, _binary(getattr(Symbol, _special)))
for _special in ("__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__ne__"):
    setattr(Tracer, _special, _binary(getattr(Symbol, _special)))
