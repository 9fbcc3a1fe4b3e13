"""What all ops share: identity, operands, execution on arrays and a place in a graph."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from ..._ndarray import NDArray, always_queue, empty
from . import registry, routes
from .counterparts import Counterparts
from .operands import (
    Axes,
    Shape,
    V,
    as_dimensions,
    as_operand,
    dtype_of,
    float_dtype,
    held_operand,
    in_one_batch,
    is_literal,
    size_of,
)
from .properties import Properties
from .symbol import Graph, Symbol, functions

Reads = Callable[[Sequence[bool], int | None], bool]
Rule = Callable[[Any, list[V]], list[V]]
_RULES = frozenset({"do_diff", "_grad", "_grad_x", "_grad_y"})
# The attributes that hold an op's arrays and what it has done to them. All others are its settings.
_OPERAND_STATE = frozenset({"args", "_outputs", "_owns_outputs", "_has_run", "_wanted", "_is_twin"})


class OpType(enum.Enum):
    """ND4J's kinds of op. Values are ND4J's ordinals up to SHAPE."""

    SCALAR = 0
    TRANSFORM = 1
    PAIRWISE = 2
    SPECIAL = 3
    BROADCAST = 4
    REDUCE = 5
    INDEXREDUCE = 6
    VARIANCE = 7
    REDUCE3 = 8
    GRID = 9
    META = 10
    AGGREGATION = 11
    CUSTOM = 12
    GRADIENT = 13
    SHAPE = 14
    RANDOM = 15


class NoGradientError(NotImplementedError):
    """A gradient was asked of an op that has none."""


def _names(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def _variable_name(value: V) -> str | None:
    return getattr(value, "name", None) if isinstance(value, Symbol) else None


def describe(value: V) -> str:
    """An operand or a setting in a few characters, without reading an array's values."""
    if not isinstance(value, (NDArray, Symbol)):
        return repr(value)
    name = getattr(value, "name", None)
    sizes = "..." if value.shape is None else ", ".join("?" if size is None else str(size) for size in value.shape)
    return f"{'' if name is None else f'{name!r}: '}{value.dtype}[{sizes}]"


def identity_of(value: Any) -> Any:
    """What stands for an operand or a setting when ops are compared."""
    return id(value) if isinstance(value, (NDArray, Symbol)) else repr(value)


def without_graph(operands: Sequence[Any]) -> tuple[Any, ...]:
    """The operands of one of ND4J's graph forms, ``(graph, variable, ...)``, as variables of that graph."""
    if operands and isinstance(operands[0], Graph):
        return tuple(operands[0]._adopt(value) for value in operands[1:])
    return tuple(operands)


def _reading_results(rule: Rule) -> Callable[..., list[V]]:
    """Let a gradient rule read `self.z` even on an op that was never executed."""

    @functools.wraps(rule)
    def do_diff(self: Op, grads: list[V]) -> list[V]:
        op = self if self._is_twin else self._with_results()
        return rule(op, grads) if op._n is None else op._diff_within_n(rule, grads)

    return do_diff


def reads_no_values(wanted: Sequence[bool], place: int | None) -> bool:
    """`_rule_reads` of an op whose gradient depends only on shapes and dtypes."""
    return False


def reads_all_inputs_but_x(wanted: Sequence[bool], place: int | None) -> bool:
    """`_rule_reads` of an op that is linear in x."""
    return place not in (0, None)


def reads_the_other_factor(wanted: Sequence[bool], place: int | None) -> bool:
    """`_rule_reads` of a product."""
    return place is not None and wanted[1 - place]


class Op(Counterparts, Properties):
    """An operation together with its operands.

    Given arrays, an op does nothing until `exec`. Given a graph variable, it joins that graph at once.
    A subclass sets its own attributes, ends its constructor with `_bind`, and defines `properties`, `forward`,
    the two `calculate_output_*` methods and, if it has a gradient, `do_diff`.
    """

    family: ClassVar[str]
    op_type: ClassVar[OpType]
    op_num: ClassVar[int]
    pass_through: ClassVar[bool] = False
    is_exec_special: ClassVar[bool] = False
    _imports: ClassVar[bool] = True
    # Its checks and its `_route` depend only on its outline, so that `routes` can remember them.
    _is_plain: ClassVar[bool] = False
    # What `forward` queues depends only on the inputs and on attributes that are replaced, not changed in place.
    _is_replayable: ClassVar[bool] = True
    # The inputs whose values `forward` is known to read, such as indices. This only spares a trial that would fail.
    _read_inputs: ClassVar[slice] = slice(0)
    _as_custom_op: ClassVar[Callable[[Op], Op]]  # built on this class, so the package hands it over

    args: tuple[V, ...] = ()
    dimensions: tuple[int, ...] | None = None
    num_processed: int = 0
    _outputs: Sequence[V] = ()
    # Whether the op made its outputs itself, and whether they hold results.
    _owns_outputs: bool = False
    _has_run: bool = False
    _wanted: Sequence[bool] | None = None
    _is_twin: bool = False
    _n: int | None = None  # of a numbered op that was given one
    _given_graph: Graph | None = None  # of an op that was given a graph and no variables

    def __init_subclass__(
        cls,
        *,
        num: int | None = None,
        name: str | None = None,
        onnx: str | tuple[str, ...] = (),
        tf: str | tuple[str, ...] = (),
        imports: bool = True,
        placeholder_num: bool = False,
    ) -> None:
        """Register a class that gives a `name`; one that does not is a base for others.

        `imports=False` marks `onnx` and `tf` as counterparts only: another class reads those operators in.
        """
        if not cls.__module__.startswith("nd4jpy."):  # a user's class may change any step of execution
            cls._is_plain = False
        if "do_diff" in vars(cls):
            cls.do_diff = _reading_results(cls.do_diff)  # type: ignore[method-assign]
        if name is None:
            if num is not None:
                raise TypeError(f"{cls.__name__} has a num, so it needs a name too")
            return
        if num is None:
            raise TypeError(f"{cls.__name__} has a name, so it needs a num too")
        cls.op_num, cls.op_name = num, name
        cls.onnx_names, cls.tensorflow_names = _names(onnx), _names(tf)
        registry.register(cls, numbered=not placeholder_num, imports=imports and cls._imports)

    @classmethod
    def _routed_ufunc(cls) -> np.ufunc | None:
        """The ufunc whose calls on graph values become this op."""
        return None

    def _without_graph(self, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        """`without_graph`, remembering a graph that comes alone."""
        if len(operands) == 1 and isinstance(operands[0], Graph):
            self._given_graph = operands[0]
        return without_graph(operands)

    def _bind(self, *operands: Any) -> None:
        """Take the operands, and join their graph if one of them is in a graph."""
        if routes.bind(self, operands):
            return
        self.args = tuple(map(held_operand, operands))
        self._check()
        for value in self.args:
            if isinstance(value, Symbol):
                if self._outputs:
                    raise ValueError(f"{type(self).__name__} takes no output array in a graph, which makes its own")
                self._outputs = value._record(self)
                return
        if self.args:
            self._check_bound()
            routes.remember(self)

    def _check_bound(self) -> None:
        """`_check_layout`, unless that would take as long as queueing the op."""
        self._check_layout()

    def _check(self) -> None:
        """Raise if a setting or the number of inputs is wrong. Runs when they are bound and again before execution."""

    def _checks_numbers(self) -> bool:
        """Whether `_check` reads the values of extra args, which an outline leaves out."""
        return False

    def _route(self) -> routes.Route | None:
        """How to queue every op that has the outline of this sound one; None if that takes `_queue`."""
        return None

    def _forward_ufunc(self) -> np.ufunc | None:
        """The ufunc that `forward` calls on the inputs as they are, if that is all it does when one is an array."""
        return None

    # What a subclass defines

    def forward(self, *inputs: V) -> list[NDArray]:
        """Queue the op on `inputs` in place of its own operands, changing neither them nor the op."""
        raise NotImplementedError(f"{type(self).__name__} cannot be executed")

    def calculate_output_shape(self) -> list[Shape]:
        """The shape of each output. In a graph, None stands for an unknown size or rank."""
        raise NotImplementedError

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtype of each output."""
        raise NotImplementedError

    def do_diff(self, grads: list[V]) -> list[V]:
        """The gradient of each input, given that of each output.

        None stands for an input that has no gradient by nature. A gradient may still have the broadcast shape
        and promoted dtype of the output; `diff` returns gradients shaped like the inputs.
        """
        raise NoGradientError(f"{type(self).__name__} ({self.family} op {self.op_name!r}) has no gradient")

    # Given which inputs' gradients are wanted, whether `do_diff` reads the values of the input at a place, or for
    # None those of the outputs. Unset, it may read them all. Ask `_reads`, which knows when a subclass can inherit it.
    _rule_reads: ClassVar[staticmethod[[Sequence[bool], int | None], bool] | None] = None

    @classmethod
    def _reads(cls) -> Reads | None:
        """`_rule_reads`, unless the rule may have changed since it was declared."""
        for base in cls.__mro__:
            if "_rule_reads" in vars(base):
                return cls._rule_reads
            # A user's class may change any method that the rule calls.
            if not base.__module__.startswith("nd4jpy.") or not _RULES.isdisjoint(vars(base)):
                break
        return None

    # Operands and outputs

    @property
    def f(self) -> Any:
        """The functions, such as `exp` and `sum`, that work on arrays and graph variables alike."""
        return functions()

    @property
    def x(self) -> V:
        """The first input, or None."""
        return self.args[0] if self.args else None

    @x.setter
    def x(self, value: Any) -> None:
        self._set_input(0, value)

    @property
    def y(self) -> V:
        """The second input, or None."""
        return self.args[1] if len(self.args) > 1 else None

    @y.setter
    def y(self, value: Any) -> None:
        self._set_input(1, value)

    @property
    def z(self) -> V:
        """The first output. Unless one was given, it is a new array, whose values are undefined until `exec`."""
        if not self._outputs and (z := routes.new_output(self)) is not None:
            return z
        outputs = self.outputs
        return outputs[0] if outputs else None

    @z.setter
    def z(self, value: Any) -> None:
        self._require_own_operands()
        self._outputs = () if value is None else (self._as_output(value), *self._outputs[1:])
        self._owns_outputs, self.num_processed = False, 0

    @property
    def outputs(self) -> list[V]:
        """All the outputs."""
        if not self._outputs and self.args and not self._in_graph:
            layouts = zip(self.calculate_output_shape(), self.calculate_output_data_types(), strict=True)
            self._outputs = [self._new_output(shape, dtype) for shape, dtype in layouts]
            self._owns_outputs, self._has_run = True, False
        return list(self._outputs)

    @property
    def in_place(self) -> bool:
        """Whether the result is written over x. Setting it to False gives a new array; a graph ignores it."""
        return self._overwrites_x()

    @in_place.setter
    def in_place(self, value: bool) -> None:
        if self._in_graph or bool(value) == self.in_place:
            return
        self._require_own_operands()
        if value and not isinstance(self.x, NDArray):
            raise ValueError(f"{type(self).__name__} needs an array as x before it can work in place")
        if value:
            twin = self._rebound(self.args, ())
            twin._aim_at_x(True)
            twin._check()
            twin._check_layout()
        self._aim_at_x(bool(value))

    def _overwrites_x(self) -> bool:
        return bool(self._outputs) and self._outputs[0] is self.x

    def _aim_at_x(self, in_place: bool) -> None:
        self.z = self.x if in_place else None

    @property
    def n(self) -> int | None:
        """The number of elements to process. None in a graph that does not know it yet."""
        return size_of(self.x) if self.args else 0

    @property
    def scalar(self) -> Any:
        """The second operand of a scalar op, and None for any other."""
        return None

    @property
    def extra_args(self) -> list[Any]:
        """The numbers that the op takes besides its operands, in ND4J's order."""
        return []

    @property
    def extra_args_buffer(self) -> np.ndarray:
        """The extra arguments as a kernel sees them: an array of x's float type."""
        dtype = dtype_of(self.x) if self.args else None
        return np.array(self.extra_args, np.float64 if dtype is None else float_dtype(dtype))

    def _new_output(self, shape: Any, dtype: Any) -> NDArray:
        return empty(shape, dtype)

    def _as_output(self, value: Any) -> NDArray:
        if type(value) is NDArray:
            return value
        if not isinstance(value, (NDArray, np.ndarray)):
            raise TypeError(f"z of {type(self).__name__} must be an array to write into, not {type(value).__name__}")
        return held_operand(value)

    def _refit_outputs(self, shapes: Sequence[Shape], dtypes: Sequence[Any]) -> None:
        """Let the outputs that the op made itself follow a change to its operands or settings."""
        layouts = list(zip(shapes, dtypes, strict=True))
        if not self._owns_outputs or [(z.shape, z.dtype) for z in self._outputs] == layouts:
            return
        if self._has_run or len(layouts) != len(self._outputs):
            self._forget_outputs()
            return
        for z, layout in zip(self._outputs, layouts, strict=True):
            z._become(self._new_output(*layout))  # a later op may hold this very array as its input

    def _forget_outputs(self) -> None:
        if self._owns_outputs:
            self._outputs, self._owns_outputs, self._has_run = (), False, False

    def _set_input(self, position: int, value: Any) -> None:
        self._require_own_operands()
        if isinstance(value, Symbol):
            raise TypeError(f"give graph variables to the constructor of {type(self).__name__}")
        if position > len(self.args):
            raise ValueError(f"set x of {type(self).__name__} before y")
        if value is None:
            self.args = self.args[:position]
        else:
            self.args = (*self.args[:position], held_operand(value), *self.args[position + 1 :])
        self.num_processed = 0

    # Changing settings

    def _with_settings(self, changes: dict[str, Any]) -> Op:
        """A checked op on the same inputs with these settings changed, and no outputs."""
        return type(self)(*self.args, **{**self.properties, **changes})

    def _change_settings(self, changes: dict[str, Any]) -> None:
        self._require_arrays("changed")
        changed = self._with_settings(changes)
        if self._owns_outputs:
            self._refit_outputs(changed.calculate_output_shape(), changed.calculate_output_data_types())
        vars(self).update({name: value for name, value in vars(changed).items() if name not in _OPERAND_STATE})
        self.num_processed = 0  # z no longer holds the results that a gradient would read

    def _set_dimensions(self, dimensions: Axes) -> None:
        """Make the op run along `dimensions`. If it cannot, raise and leave it as it was."""
        if as_dimensions(dimensions) != self.dimensions:
            raise TypeError(f"{type(self).__name__} does not run along dimensions")

    # Execution

    @property
    def _in_graph(self) -> bool:
        for value in self.args:  # noqa: SIM110  (every op asks this several times, and any() is thrice as slow)
            if isinstance(value, Symbol):
                return True
        return False

    def _require_arrays(self, action: str) -> None:
        if self._in_graph:
            raise TypeError(f"this {type(self).__name__} is a node of a graph, so it cannot be {action}")

    def _require_own_operands(self) -> None:
        self._require_arrays("given other operands")

    def _check_output(self, z: NDArray, shape: Any, dtype: Any) -> None:
        name = type(self).__name__
        if z.shape != shape and [size for size in z.shape if size != 1] != [size for size in shape if size != 1]:
            raise ValueError(f"{name} gives shape {shape}, but z has shape {z.shape}")
        if z.dtype != dtype and not np.can_cast(dtype, z.dtype, "same_kind"):
            raise TypeError(f"{name} gives {dtype}, which z of dtype {z.dtype} cannot hold")
        if not z.flags.writeable:
            raise ValueError(f"z of {name} is read-only")

    def _fits_z(self) -> bool:
        """Whether there is one output, and it has the very shape and dtype of the result."""
        shapes, dtypes = [z.shape for z in self._outputs], [z.dtype for z in self._outputs]
        return bool(shapes) and shapes == self.calculate_output_shape() and dtypes == self.calculate_output_data_types()

    def _check_executable(self) -> None:
        self._require_arrays("executed by itself; ask the graph for its output")
        self._check()

    def _check_layout(self) -> None:
        """Raise unless the shapes and dtypes of the inputs suit the op, and the outputs can take its results."""
        try:
            shapes, dtypes = self.calculate_output_shape(), self.calculate_output_data_types()
        except ValueError as error:
            if type(error) is not ValueError or type(self).__name__ in str(error):
                raise
            raise ValueError(f"{type(self).__name__}: {error}") from None
        if self._outputs:
            self._refit_outputs(shapes, dtypes)
            for z, shape, dtype in zip(self._outputs, shapes, dtypes, strict=False):
                self._check_output(z, shape, dtype)

    def _run(self) -> list[NDArray]:
        return self.forward(*self.args)

    def _store(self, z: NDArray, result: NDArray) -> None:
        z[...] = result if result.shape == z.shape else result.reshape(z.shape)

    def _queue(self) -> None:
        """Queue the work and the writes. Its temporaries die on return, so that a flush gives them no memory."""
        results = self._run()
        if self._outputs:
            for z, result in zip(self._outputs, results, strict=True):
                self._store(z, result)
        else:
            self._keep(results)

    def _keep(self, results: list[NDArray]) -> None:
        self._outputs = [routes.as_output(result, self.args) for result in results]
        self._owns_outputs = True

    def _take_dimensions(self, given: tuple[Any, ...]) -> None:
        """`_set_dimensions` from the arguments of `exec`: integers, one sequence of them, or None for no change."""
        if (dimensions := given[0] if len(given) == 1 else given) is not None:
            self._set_dimensions(dimensions)

    def exec(self, *dimensions: Any) -> Any:
        """Queue the op and return its output, or a list if it has several. An error changes no data.

        Any `dimensions` first become the op's own, as in the executioner's `exec`.
        """
        if dimensions:
            self._take_dimensions(dimensions)
        if (z := routes.launch(self)) is not None:
            return z
        self._check_executable()
        if self._outputs:  # without any, there is no data to protect and the run finds its own faults
            self._check_bound()
            routes.remember(self)
        with always_queue():
            in_one_batch(self._arrays(), self._launch)
        return self._returned()

    def _arrays(self) -> Sequence[V]:
        return *self.args, *self._outputs

    def _count_processed(self) -> int:
        return self.n or 0

    def _launch(self) -> None:
        count = self._count_processed()
        self._queue()
        self._has_run = True
        self.num_processed += count

    def _value(self) -> V:
        """The result for a function to give: a node in a graph, and otherwise queued, with no output kept."""
        return self.z if self._in_graph else in_one_batch(self.args, self.forward, *self.args)[0]

    def _returned(self) -> Any:
        return self._outputs[0] if len(self._outputs) == 1 else list(self._outputs)

    # Graphs

    @property
    def same_diff(self) -> Any:
        """The graph that the op belongs to, or None."""
        graphs = (getattr(value, "same_diff", None) for value in self.args if isinstance(value, Symbol))
        return next(graphs, self._given_graph)

    @property
    def arg(self) -> V:
        """The first argument, or None."""
        return self.x

    @property
    def arg_names(self) -> list[str]:
        """The names of the arguments that are graph variables."""
        return [name for name in map(_variable_name, self.args) if name is not None]

    @property
    def larg(self) -> V:
        """The left argument."""
        if not self.args:
            raise ValueError(f"this {type(self).__name__} has no arguments")
        return self.args[0]

    @property
    def rarg(self) -> V:
        """The right argument of an op that has two."""
        if len(self.args) != 2:
            raise ValueError(f"rarg needs two arguments, and this {type(self).__name__} has {len(self.args)}")
        return self.args[1]

    @property
    def output_variables(self) -> list[V]:
        """The op's outputs in its graph; empty for an op on arrays."""
        return [value for value in self._outputs if isinstance(value, Symbol)]

    @property
    def output_variable(self) -> V:
        """The op's first output in its graph; None for an op on arrays."""
        return next(iter(self.output_variables), None)

    @property
    def output_variables_names(self) -> list[str]:
        """The names of the op's outputs in its graph."""
        return [name for name in map(_variable_name, self._outputs) if name is not None]

    x_vertex_id = property(lambda self: _variable_name(self.x), doc="The name of x in a graph, or None.")
    y_vertex_id = property(lambda self: _variable_name(self.y), doc="The name of y in a graph, or None.")
    z_vertex_id = property(lambda self: _variable_name(self.output_variable), doc="The name of z in a graph, or None.")

    @property
    def has_placeholder_inputs(self) -> bool:
        """Whether one of the arguments is a placeholder."""
        return any(isinstance(value, Symbol) and getattr(value, "is_placeholder", False) for value in self.args)

    def _wants(self, position: int) -> bool:
        """Whether `do_diff` need compute the gradient of this input."""
        return not is_literal(self.args[position]) if self._wanted is None else self._wanted[position]

    @property
    def num_outputs(self) -> int:
        """The number of outputs."""
        return len(self._outputs) or (len(self.calculate_output_data_types()) if self.args else 0)

    def _rebound(self, args: Sequence[V], outputs: Sequence[V], wanted: Sequence[bool] | None = None) -> Self:
        """A twin over other values, for `do_diff`. Nothing is checked, run or recorded."""
        twin = object.__new__(type(self))
        twin.__dict__.update(
            self.__dict__, args=tuple(args), _outputs=outputs, _owns_outputs=False, _wanted=wanted, _is_twin=True
        )
        return twin

    def _with_results(self) -> Self:
        """The op itself if its outputs hold its results, and otherwise a twin whose outputs do."""
        if self._in_graph:
            return self
        if not self.num_processed:
            return self._rebound(self.args, self.forward(*self.args), self._wanted)
        if any(z is value for z in self._outputs for value in self.args):
            raise ValueError(f"this {type(self).__name__} has overwritten an input, so its gradient cannot be found")
        return self

    def _diff_within_n(self, rule: Rule, grads: list[V]) -> list[V]:
        """The gradients of an op that may leave elements out, from a `rule` that knows nothing of that."""
        return rule(self, grads)

    def diff(self, grads: Sequence[Any]) -> list[V]:
        """`do_diff`, with each gradient summed back to its input's shape and cast to its dtype."""
        found = self.do_diff([None if grad is None else as_operand(grad) for grad in grads])
        return [
            None if grad is None or is_literal(value) else self._fitted(grad, value)
            for grad, value in zip(found, self.args, strict=True)
        ]

    def _fitted(self, grad: V, value: V) -> V:
        dtype = dtype_of(value)
        grad = self.f.sum_like(grad, value)
        return self.f.cast(grad, dtype) if dtype is not None and dtype.kind == "f" and grad.dtype != dtype else grad

    @staticmethod
    def get_op_type(op: Op) -> OpType:
        """The kind of `op` by the operands that it has, where `op_type` gives that of its class."""
        if not isinstance(op, Op):
            raise TypeError(f"expected an op, not {type(op).__name__}")
        if op.family in ("transform", "pairwise"):
            return OpType.PAIRWISE if op.y is not None else OpType.SPECIAL if op.is_exec_special else OpType.TRANSFORM
        if op.family in ("reduce", "reduce3", "summary_stats"):
            return OpType.REDUCE if op.y is None else OpType.REDUCE3
        return op.op_type

    def dup(self) -> Self:
        """Another op with the same inputs and settings, and outputs of its own."""
        return type(self)(*self.args, **self.properties)

    def to_custom_op(self) -> Op:
        """This op as a `DynamicCustomOp` with the same inputs, output and meaning."""
        return Op._as_custom_op(self)

    # Ops are equal when they would do the same work on the very same arrays.

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Op) or type(other) is not type(self):
            return NotImplemented
        return self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash((type(self), self._identity()))

    def _identity(self) -> tuple[Any, ...]:
        operands = tuple(map(identity_of, self.args))
        return operands, self.in_place, tuple((key, identity_of(value)) for key, value in self.properties.items())

    def __repr__(self) -> str:
        parts = [describe(value) for value in self.args]
        parts += [f"{key}={describe(value)}" for key, value in self.properties.items()]
        return f"{type(self).__name__}({', '.join(parts + ['z=x'] * self.in_place)})"
