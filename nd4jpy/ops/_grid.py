"""Grid and meta ops: several ops handed to the executioner together, so that they run as one fused plan."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from .._executioner.grid import GridDescriptor, GridPointers, array_pointers
from .._ndarray import NDArray
from ._core import routes
from ._core.backward import Step, walk_backward
from ._core.elementwise import ScalarOp, TransformOp
from ._core.legacy import TRANSFORM_FAMILIES, LegacyOp, PerElementOp
from ._core.op import Op, OpType
from ._core.operands import Axes, Shape, V, as_array, as_operand, is_literal
from ._core.reduction import ReductionOp
from ._core.symbol import Symbol
from ._numbered.copies import Where


def _as_op(value: Any) -> Op:
    if not isinstance(value, Op):
        raise TypeError(f"expected an op, not {type(value).__name__}")
    return value


@dataclasses.dataclass(frozen=True, init=False)
class OpDescriptor:
    """An op and the dimensions along which to run it, or None. Dimensions given here become the op's own."""

    op: Op
    dimensions: tuple[int, ...] | None

    def __init__(self, op: Op, dimensions: Axes = None) -> None:
        _as_op(op)
        if dimensions is not None:
            op._set_dimensions(dimensions)
        object.__setattr__(self, "op", op)
        object.__setattr__(self, "dimensions", op.dimensions)


def pointers_of(ops: Sequence[Op]) -> list[GridPointers]:
    """The ops flattened for launch. Each counts as one step, however many queued ops it will become."""
    steps = []
    for op in ops:
        op._require_arrays("flattened for launch")
        second, extra_args = op.y, tuple(op.extra_args)
        if isinstance(op, ScalarOp):
            second, extra_args = (op.scalar, ()) if isinstance(op.scalar, NDArray) else (None, (op.scalar,))
        steps.append((op, extra_args, [None if value is None else as_array(value) for value in (op.x, second, op.z)]))
    decoded = iter(array_pointers([array._view for *_, arrays in steps for array in arrays if array is not None]))
    flattened = []
    for op, extra_args, arrays in steps:
        x, y, z = (None if array is None else next(decoded) for array in arrays)
        dtype: Any = next((pointer.dtype for pointer in (x, z) if pointer is not None), None)
        flattened.append(GridPointers(op.family, op.op_num, op.op_name, dtype, x, y, z, op.dimensions, extra_args))
    return flattened


def _replayed(op: Op, args: Sequence[V]) -> Op:
    """A twin of `op` on `args`, with its results queued."""
    is_limited = isinstance(op, LegacyOp) and op._is_partial
    return op._rebound(args, op._rebound(args, ())._run() if is_limited else op.forward(*args))


class GridOp(Op):
    """A list of ops that run in order. Its inputs are theirs, and its output is that of the last."""

    family = "grid"
    op_type = OpType.GRID
    _is_plain = True

    def __init__(self, *ops: Op | OpDescriptor | Sequence[Op | OpDescriptor]) -> None:
        steps: list[Any] = [step for item in ops for step in (item if isinstance(item, (list, tuple)) else [item])]
        self._ops = [step.op if isinstance(step, OpDescriptor) else _as_op(step) for step in steps]
        self._pointers: list[GridPointers | None] = [None] * len(steps)
        self._check()

    @property
    def queued_ops(self) -> list[OpDescriptor]:
        """The descriptors of the ops, in order."""
        return [OpDescriptor(op) for op in self._ops]

    @property
    def args(self) -> tuple[V, ...]:  # type: ignore[override]
        """The inputs that no earlier op of the grid makes, each once."""
        seen: set[int] = set()
        found = []
        for op in self._ops:
            for value in op.args:
                if not is_literal(value) and id(value) not in seen:
                    seen.add(id(value))
                    found.append(value)
            seen.update(map(id, op._outputs))
        return tuple(found)

    @property
    def _outputs(self) -> Sequence[V]:  # type: ignore[override]
        return self._ops[-1]._outputs if self._ops else ()

    @property
    def outputs(self) -> list[V]:
        """The outputs of the last op."""
        return self._ops[-1].outputs if self._ops else []

    def _require_own_operands(self) -> None:
        raise TypeError(f"the operands of {type(self).__name__} are those of its ops; change one of them instead")

    def init(self, x: Any, y: Any, z: Any, n: int | None) -> None:
        """Raises, since the operands are those of the grid's ops."""
        self._require_own_operands()

    def _set_dimensions(self, dimensions: Axes) -> None:
        """They are those of the grid's one reduction."""
        along = [op for op in self._ops if isinstance(op, ReductionOp)]
        if len(along) == 1:
            along[0]._set_dimensions(dimensions)
        else:
            super()._set_dimensions(dimensions)

    @property
    def n(self) -> int | None:
        """The number of elements that the first op processes."""
        return self._ops[0].n if self._ops else 0

    @property
    def extra_args(self) -> list[Any]:
        """The extra arguments of all the ops, in order."""
        return [value for op in self._ops for value in op.extra_args]

    @property
    def scalar(self) -> Any:
        """That of the first scalar op, or None."""
        return next((op.scalar for op in self._ops if op.scalar is not None), None)

    @property
    def dimensions(self) -> tuple[int, ...] | None:  # type: ignore[override]
        """Those of the last op that has any, or None."""
        return next((op.dimensions for op in reversed(self._ops) if op.dimensions is not None), None)

    def grid_descriptor(self) -> GridDescriptor:
        """The ops flattened for launch, as plain data."""
        pairs = list(zip(self._pointers, self._ops, strict=True))
        decoded = iter(pointers_of([op for given, op in pairs if given is None]))
        return GridDescriptor(tuple(given or next(decoded) for given, _ in pairs))

    def calculate_output_shape(self) -> list[Shape]:
        """That of the last op."""
        return self._ops[-1].calculate_output_shape() if self._ops else []

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """That of the last op."""
        return self._ops[-1].calculate_output_data_types() if self._ops else []

    def exec(self, *dimensions: Any) -> Any:
        """Queue the ops and return the output of the last. An error changes no data.

        Any `dimensions` first become those of the grid's one reduction.
        """
        if dimensions:
            self._take_dimensions(dimensions)
        z = routes.launch_grid(self)
        return super().exec() if z is None else z

    def _check_executable(self) -> None:
        if not self._ops:
            raise ValueError(f"this {type(self).__name__} is empty: it holds no ops to execute")
        for op in self._ops:
            if not routes.is_checked(op):
                op._check_executable()
                op._check_layout()
                routes.remember(op)

    def _check_layout(self) -> None:
        """Done op by op in `_check_executable`, since none may run before all are known to be sound."""

    def _arrays(self) -> list[V]:
        return [value for op in self._ops for value in op._arrays()]

    def _queue(self) -> None:
        for op in self._ops:
            if routes.launch(op) is None:
                op._launch()

    def _returned(self) -> Any:
        return self._ops[-1]._returned()

    def _replay(self, inputs: Sequence[V]) -> list[Op]:
        """Twins of the ops, with their results queued for `inputs`. No array is written to."""
        values = {id(own): given for own, given in zip(self.args, inputs, strict=True)}
        twins = []
        for op in self._ops:
            if isinstance(op, ScalarOp) and id(op.scalar) in values:
                pairwise = object.__new__(op.formula)._rebound((op.x, op.scalar), op._outputs)
                op, pairwise._n = pairwise, op._n
            args = [values.get(id(value), value) for value in op.args]
            twins.append(FreeGridOp(op._replay(args)) if isinstance(op, GridOp) else _replayed(op, args))
            written = op.outputs if op.in_place else op._outputs  # an in-place call has no `_outputs` until it runs
            if isinstance(op, PerElementOp) and op._is_partial:  # the rest of z keeps its values
                rest = values.get(id(written[0]), written[0]) if written else 0
                twins.append(_replayed(Where(), [op._processed(), twins[-1].z, rest]))
            values.update(zip(map(id, written), twins[-1]._outputs, strict=False))
        return twins

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the ops on `inputs` in place of the grid's own, changing neither them nor the ops."""
        return list(self._replay(inputs)[-1]._outputs)

    def _with_results(self) -> Self:
        return self  # `do_diff` replays the ops

    def do_diff(self, grads: list[V]) -> list[V]:
        """The chain rule through the ops, from last to first."""
        return self._diff_at(self.args, grads)

    def _diff_at(self, args: Sequence[V], grads: list[V]) -> list[V]:
        ops = self._ops if any(isinstance(value, Symbol) for value in args) else self._replay(args)
        fresh = itertools.count()
        slots = {id(value): next(fresh) for value in args if not is_literal(value)}
        wanted, steps = dict(slots), []
        for op in ops:
            sources = [slots.get(id(value)) for value in op.args]
            targets = [next(fresh) for _ in op._outputs]  # even for an input that the op gave back as it was
            slots.update(zip(map(id, op._outputs), targets, strict=True))
            steps.append(Step(op, sources, targets))
        seeds = [(slot, as_operand(g)) for slot, g in zip(steps[-1].targets, grads, strict=True) if g is not None]
        found = walk_backward(steps, seeds, set(wanted.values()))
        return [None if is_literal(value) else found.get(wanted[id(value)]) for value in args]

    def diff(self, grads: Sequence[Any]) -> list[V]:
        """The gradient of each input, given that of each output."""
        return self.do_diff(list(grads))

    def dup(self) -> Self:
        """Another grid of the same ops, each with an output of its own."""
        return type(self)(*self._duplicates({}))

    def _duplicates(self, replaced: dict[int, V]) -> list[Op]:
        twins: list[Op] = []
        for op in self._ops:
            if isinstance(op, GridOp):
                twins.append(type(op)(*op._duplicates(replaced)))
                continue
            settings = {name: replaced.get(id(value), value) for name, value in op.properties.items()}
            twins.append(type(op)(*(replaced.get(id(value), value) for value in op.args), **settings))
            if op._outputs:
                replaced.update(zip(map(id, op._outputs), twins[-1].outputs, strict=True))
        return twins

    def _identity(self) -> tuple[Any, ...]:
        return tuple(self._ops)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._ops))})"


class FreeGridOp(GridOp, num=0, name="grid_free"):
    """Any ops, run in the order given: ``FreeGridOp(a, b, c)``."""


def _is_unary(op: Op) -> bool:
    return isinstance(op, (ScalarOp, TransformOp))


class MetaOp(GridOp):
    """A grid of two ops: ``Cls(first, second)``, each an op or an `OpDescriptor`.

    As in ND4J, ``Cls()`` is empty, and so is ``Cls(x, y)`` with two arrays.
    """

    family = "meta"
    op_type = OpType.META
    # The pair of ops that the class holds, in words.
    _holds: ClassVar[str]

    def __init__(self, first: Any = None, second: Any = None) -> None:
        if isinstance(first, Op) and isinstance(second, Op):  # the usual form, spared the general one's flattening
            self._ops, self._pointers = [first, second], [None, None]
            self._check()
        elif all(value is None or isinstance(value, (NDArray, np.ndarray)) for value in (first, second)):
            super().__init__()
        else:
            super().__init__(first, second)

    @staticmethod
    def _accepts(first: Op, second: Op) -> bool:
        raise NotImplementedError

    def _check(self) -> None:
        if self._ops and (len(self._ops) != 2 or not self._accepts(*self._ops)):
            got = " and ".join(f"{type(op).__name__} ({op.family})" for op in self._ops)
            raise TypeError(f"{type(self).__name__} holds {self._holds}, not {got}; FreeGridOp takes any ops")

    def _descriptor(self, position: int) -> OpDescriptor | None:
        return OpDescriptor(self._ops[position]) if self._ops else None

    def _set_pointers(self, position: int, pointers: GridPointers | None) -> None:
        if not self._ops:
            raise ValueError(f"this {type(self).__name__} is empty, so it has no op to point at")
        if pointers is not None and not isinstance(pointers, GridPointers):
            raise TypeError(f"expected GridPointers, not {type(pointers).__name__}")
        self._pointers[position] = pointers

    @property
    def first_op(self) -> Op | None:
        """The op that runs first."""
        return self._ops[0] if self._ops else None

    @property
    def second_op(self) -> Op | None:
        """The op that runs second."""
        return self._ops[1] if self._ops else None

    @property
    def first_op_descriptor(self) -> OpDescriptor | None:
        """The first op with its dimensions."""
        return self._descriptor(0)

    @property
    def second_op_descriptor(self) -> OpDescriptor | None:
        """The second op with its dimensions."""
        return self._descriptor(1)

    @property
    def first_pointers(self) -> GridPointers | None:
        """The first op flattened for launch. Setting it changes what `grid_descriptor` reports, not what runs."""
        return self.grid_descriptor().grid_pointers[0] if self._ops else None

    @first_pointers.setter
    def first_pointers(self, pointers: GridPointers | None) -> None:
        self._set_pointers(0, pointers)

    @property
    def second_pointers(self) -> GridPointers | None:
        """The second op flattened for launch, as `first_pointers`."""
        return self.grid_descriptor().grid_pointers[1] if self._ops else None

    @second_pointers.setter
    def second_pointers(self, pointers: GridPointers | None) -> None:
        self._set_pointers(1, pointers)


class PredicateMetaOp(MetaOp, num=0, name="meta_predicate"):
    """A scalar op or a transform, then any op on its result."""

    _holds = "a scalar op or a transform, then any op"
    _accepts = staticmethod(lambda first, second: first.family in TRANSFORM_FAMILIES)


class PostulateMetaOp(MetaOp, num=1, name="meta_postulate"):
    """A scalar op or a transform paired with a reduction, in either order; the second takes the first's result.

    As in ND4J, pairwise ops and those along rows, such as `SoftMax`, count as transforms.
    """

    _holds = "a scalar op or a transform together with a reduction"

    @staticmethod
    def _accepts(first: Op, second: Op) -> bool:
        if isinstance(first, ReductionOp):
            first, second = second, first
        return first.family in TRANSFORM_FAMILIES and isinstance(second, ReductionOp)


class InvertedPredicateMetaOp(MetaOp, num=3, name="meta_predicate_inverted"):
    """A pairwise op, then a scalar op or a transform on its result."""

    _holds = "a pairwise op, then a scalar op or a transform"
    _accepts = staticmethod(lambda first, second: first.family in ("pairwise", "broadcast") and _is_unary(second))


class ReduceMetaOp(MetaOp, num=4, name="meta_reduce"):
    """A scalar op, then a reduction of its result along `dimensions`."""

    _holds = "a scalar op, then a reduction"
    _accepts = staticmethod(lambda first, second: isinstance(first, ScalarOp) and isinstance(second, ReductionOp))

    def __init__(self, first: Any = None, second: Any = None, dimensions: Axes = None) -> None:
        if dimensions is not None:
            second = OpDescriptor(second.op if isinstance(second, OpDescriptor) else second, dimensions)
        super().__init__(first, second)
