"""The bodies of branches and loops: small graphs of their own, and how a Python function becomes one.

A function is traced in the graph that it belongs to, so that it can use that graph's variables and methods. What it
added is then cut out into a `Body`. The outer variables that it read become further parameters of the body.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from .._autodiff.numpy_calls.table import values
from .._autodiff.operations import apply
from .._autodiff.tracer import Tracer
from .._fuse.containers import leaves
from .._ndarray import asarray
from ..ops._core.op import Op
from ..ops._core.operands import V, dtype_of, shape_of
from ..ops._custom import keys
from ..ops._custom.indexing import Gather, GetItem
from .schedule import Schedule
from .variable import SDVariable, SymbolicShape

if TYPE_CHECKING:
    from .graph import SameDiff

MAX_DEPTH = 32


class Layout(NamedTuple):
    """What is known of a value before the graph runs."""

    shape: SymbolicShape
    dtype: Any

    @classmethod
    def of(cls, variable: SDVariable) -> Layout:
        """The layout of a variable."""
        return cls(variable.symbolic_shape, variable.dtype)

    def joined(self, other: Layout) -> Layout:
        """What holds for both."""
        same_dtype = self.dtype is not None and other.dtype is not None and self.dtype == other.dtype
        dtype = self.dtype if same_dtype else None
        if self.shape is None or other.shape is None or len(self.shape) != len(other.shape):
            return Layout(None, dtype)
        return Layout(tuple(a if a == b else None for a, b in zip(self.shape, other.shape, strict=True)), dtype)


def check_depth(depth: int) -> None:
    """Raise if a body lies within too many others. Running and tracing recurse once for each."""
    if depth > MAX_DEPTH:
        raise ValueError(f"branches and loops are nested more than {MAX_DEPTH} deep")


class Body:
    """A function of arrays. Its parameters are the placeholders of `graph`, in order."""

    def __init__(self, graph: SameDiff, results: Sequence[SDVariable]) -> None:
        if graph.trainable_variables:
            raise ValueError("a body reads trainable variables through its parameters, and cannot hold any")
        self.graph, self.parameters, self.results = graph, graph.placeholders, list(results)
        self.depth: int = 1 + max((body.depth for op in graph.ops for body in bodies_of(op)), default=0)
        check_depth(self.depth)

    @property
    def _schedule(self) -> Schedule:
        """Made at the first run, since it computes the constant parts. The graph drops it if a constant changes."""
        schedules = self.graph._schedules
        return schedules.get("body") or schedules.setdefault("body", Schedule(self.results, set(self.parameters)))

    def run(self, arguments: Sequence[V]) -> list[V]:
        """Queue the body's ops. Those on traced values are noted on their tapes."""
        feeds = dict(zip(self.parameters, arguments, strict=True))
        return self._schedule.run(feeds, _traced if any(isinstance(each, Tracer) for each in arguments) else None)

    def record(self) -> None:
        """See `Schedule.record`."""
        self._schedule.record()

    def __repr__(self) -> str:
        return f"<{len(self.graph.ops)} ops>"


def _traced(op: Op, inputs: list[V]) -> Sequence[V]:
    """`apply`, with a computed ``x[i]`` as a plain one, whose gradient costs the size of the part and not of all x."""
    x, *positions = inputs
    is_picking = type(op) in (GetItem, Gather) and isinstance(x, Tracer) and positions
    if is_picking and all(shape_of(each) == () and dtype_of(each).kind in "iu" for each in positions):  # type: ignore[union-attr]
        index = op.index(x.shape, tuple(asarray(values(each)) for each in positions))  # type: ignore[attr-defined]
        key, _ = keys.encode(tuple(int(item) if keys.is_array(item) else item for item in index))
        return apply(GetItem(key=key), [x])
    return apply(op, inputs)


def bodies_of(op: Op) -> list[Body]:
    """The bodies among an op's properties."""
    return [leaf for leaf in leaves(op.properties) if isinstance(leaf, Body)]


class Traced(NamedTuple):
    """A function as a body, with the outer variables that its last parameters stand for."""

    body: Body
    captured: list[SDVariable]
    is_bare: bool  # the function returned one value, and not a tuple or a list


class Additions:
    """All that has joined a graph since this was made."""

    def __init__(self, sd: SameDiff) -> None:
        self._sd = sd
        self._first_variable, self._first_op = len(sd._variables), len(sd._ops)
        self._alias_count = len(sd._by_name) - len(sd._variables)

    def variables(self) -> list[SDVariable]:
        """The new variables."""
        return self._sd._variables[self._first_variable :]

    def aliases(self) -> dict[str, SDVariable]:
        """The graph's aliases, if any of them is new. Looking costs the size of the whole graph."""
        sd = self._sd
        if len(sd._by_name) - len(sd._variables) == self._alias_count:
            return {}
        return {name: variable for name, variable in sd._by_name.items() if name != variable.name}

    def cut(self, variables: Iterable[SDVariable]) -> tuple[SameDiff, list[Op]]:
        """Take out the new ops and these new variables, which then belong to an empty graph. Returns it and the ops."""
        sd, gone, new_home = self._sd, set(variables), type(self._sd)()
        for name in [name for name, variable in self.aliases().items() if variable in gone]:
            del sd._by_name[name]
        for variable in gone:
            del sd._by_name[variable.name]
            variable._same_diff = new_home
        sd._variables[self._first_variable :] = [each for each in self.variables() if each not in gone]
        sd._losses = [loss for loss in sd._losses if loss not in gone]
        sd._outputs = [output for output in sd._outputs if output in sd]
        ops, sd._ops[self._first_op :] = sd._ops[self._first_op :], []
        for op in ops:
            del sd._positions[id(op)]
        return new_home, ops

    def undo(self) -> None:
        """Leave the graph as it was."""
        self.cut(self.variables())


@contextmanager
def all_or_nothing(sd: SameDiff) -> Iterator[None]:
    """After an error, the graph is as it was."""
    additions = Additions(sd)
    try:
        yield
    except BaseException:
        additions.undo()
        raise


def trace(sd: SameDiff, function: Callable[..., Any], layouts: Sequence[Layout], role: str) -> Traced:
    """Call `function` on new variables of these layouts, and make a body of what it adds to the graph."""
    if not callable(function):
        raise TypeError(f"{role} must be a function, not {type(function).__name__}")
    check_depth(sd._open_bodies + 1)
    additions = Additions(sd)
    parameters = [sd._add(SDVariable(sd, "placeholder", *layout), None, "parameter") for layout in layouts]
    sd._open_bodies += 1
    try:
        returned = function(*parameters)
    finally:
        sd._open_bodies -= 1
    is_bare = not isinstance(returned, (tuple, list))
    listed = [returned] if is_bare else returned
    if not listed or any(each is None for each in listed):
        raise TypeError(f"{role} must return a variable, or a tuple or list of them, not {returned!r}")
    results = [sd._adopt(each) for each in listed]

    # Placeholders, weights and named constants are the outer graph's, so that they can be fed, trained and changed.
    aliased = set(additions.aliases().values())
    own = dict.fromkeys(parameters) | {
        each: None
        for each in additions.variables()
        if each.op is not None or (each.kind == "constant" and each._name_is_generated and each not in aliased)
    }
    graph, ops = additions.cut(own)
    return _assembled(graph, parameters, _needed(ops, results), results, is_bare)


def _needed(ops: list[Op], results: list[SDVariable]) -> list[Op]:
    read, kept = set(results), []
    for op in reversed(ops):
        if not read.isdisjoint(op._outputs):
            kept.append(op)
            read.update(value for value in op.args if isinstance(value, SDVariable))
    return kept[::-1]


def _assembled(
    graph: SameDiff, parameters: list[SDVariable], ops: list[Op], results: list[SDVariable], is_bare: bool
) -> Traced:
    """Fill the empty `graph`, with a placeholder for each variable of another graph that the ops or results read."""
    inner: dict[SDVariable, SDVariable] = {}
    captured: list[SDVariable] = []

    def admitted(variable: SDVariable) -> SDVariable:
        if variable not in inner:
            local = variable
            if variable.same_diff is not graph:
                local = SDVariable(graph, "placeholder", *Layout.of(variable))
                captured.append(variable)
            is_chosen = not variable._name_is_generated and variable.name not in graph
            inner[variable] = graph._add(local, variable.name if is_chosen else None, variable.name)
        return inner[variable]

    for parameter in parameters:
        admitted(parameter)
    for op in ops:
        op.args = tuple(admitted(value) if isinstance(value, SDVariable) else value for value in op.args)
        graph._positions[id(op)] = len(graph._ops)
        graph._ops.append(op)
        for output in op._outputs:
            admitted(output)
    return Traced(Body(graph, [admitted(result) for result in results]), captured, is_bare)
