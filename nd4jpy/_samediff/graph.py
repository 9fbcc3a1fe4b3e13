"""SameDiff: a graph of named variables and the ops between them."""

from __future__ import annotations

import copy
import difflib
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any

import numpy as np

from .._ndarray import NDArray, array
from ..ops._core.op import Op
from ..ops._core.operands import is_literal
from ..ops._core.symbol import Graph, Symbol, functions
from . import drawing, running, saving, training
from .array_methods import ArrayMethods
from .control_flow import ControlFlow
from .data_sets import DataSetFeeder
from .layer_methods import LayerMethods
from .loss_methods import LossMethods
from .losses import Losses
from .schedule import Schedule, add_place, is_repeatable
from .updaters import Updater
from .variable import Kind, SDVariable, as_symbolic_shape

# Schedules hold folded constants, so only the most recently used are kept.
_MAX_SCHEDULES = 16

Name = str | SDVariable
Names = Name | Iterable[Name]
Feeds = Mapping[Any, Any] | None
File = str | os.PathLike[str] | IO[bytes]


class SameDiff(LayerMethods, ArrayMethods, LossMethods, ControlFlow, Graph):
    """A differentiable graph. Make placeholders, variables and constants, then combine them as if they were arrays.

    The function of each op is also a method that can name its result: ``sd.tanh(x, name="h")``.

    `data_set_mapping` says which placeholders take a data set's arrays, and is saved with the graph. It is None, or a
    dict from "features", "labels", "features_masks" and "labels_masks" to lists of their names.
    """

    def __init__(self) -> None:
        self.data_set_mapping: dict[str, list[str]] | None = None
        self._training_pass: training.TrainingPass | None = None  # that of the latest `fit`, for its recordings
        self._variables: list[SDVariable] = []
        self._ops: list[Op] = []
        self._positions: dict[int, int] = {}  # by id, since ops compare by content
        self._by_name: dict[str, SDVariable] = {}
        self._name_counts: dict[str, int] = {}
        self._outputs: list[Name] = []
        self._losses: list[SDVariable] = []
        self._schedules: dict[Any, Schedule] = {}
        # While a file is loaded, the next op's output shapes and dtypes. Inferring them could cost what a file claims.
        self._declared: list[tuple[Any, Any]] | None = None

    # Making variables

    def placeholder(self, name: str, shape: Any = None, dtype: Any = np.float64) -> SDVariable:
        """A value that is fed at each run, and cast to `dtype` unless that is None.

        In `shape`, None or -1 is an unknown size, and a string names a size that all feeds must agree on.
        Without a shape, any rank will do.
        """
        dtype = None if dtype is None else np.dtype(dtype)
        if dtype is not None and dtype.kind not in "biufc":
            raise TypeError(f"the placeholder {name!r} must hold numbers, not {dtype}")
        return self._add(SDVariable(self, "placeholder", as_symbolic_shape(shape, name), dtype), name, "placeholder")

    def var(self, name: str | None, value: Any, dtype: Any = None) -> SDVariable:
        """A trainable variable that starts as a copy of `value`, which must be floating-point."""
        return self._store(name, "variable", self._copied(name, value, dtype))

    def constant(self, name: str | None, value: Any, dtype: Any = None) -> SDVariable:
        """A fixed copy of `value`."""
        return self._store(name, "constant", self._copied(name, value, dtype))

    @staticmethod
    def _copied(name: Any, value: Any, dtype: Any) -> NDArray:
        if name is not None and not isinstance(name, str):
            raise TypeError(f"a variable's name must be a string, not {type(name).__name__}; for variance use x.var()")
        if np.asarray(value).dtype.kind not in "biufc":
            raise TypeError(f"the value of {name!r} must be an array of numbers, not {type(value).__name__}")
        return array(np.asarray(value), dtype)

    def _store(self, name: str | None, kind: Kind, value: NDArray) -> SDVariable:
        """Add a variable or a constant that takes `value` over."""
        if kind == "variable" and value.dtype.kind != "f":
            raise TypeError(f"the trainable variable {name!r} must be floating-point, not {value.dtype}")
        variable = SDVariable(self, kind, value.shape, value.dtype)
        variable._value = value
        return self._add(variable, name, kind)

    def _add(self, variable: SDVariable, name: str | None, stem: str) -> SDVariable:
        if name is None:
            self._generate_name(variable, stem)
        else:
            self._claim(name, variable)
            variable._name, variable._name_is_generated = name, False
        self._variables.append(variable)
        return variable

    def _adopt(self, value: Any) -> SDVariable:
        return self._own(value) if isinstance(value, Symbol) else self.constant(None, value)

    def _own(self, symbol: Any) -> SDVariable:
        if not isinstance(symbol, SDVariable):
            raise TypeError("a value traced by nd.grad cannot join a graph; feed it to a placeholder")
        if symbol.same_diff is not self:
            raise ValueError(f"the variable {symbol.name!r} belongs to another graph")
        return symbol

    def _add_op(self, op: Op) -> list[SDVariable]:
        """Add an op and return its outputs. If the operands do not suit it, the graph stays as it was."""
        variables = [self._own(value) for value in op.args if isinstance(value, Symbol)]
        try:
            layouts = self._declared
            if layouts is None:
                layouts = list(zip(op.calculate_output_shape(), op.calculate_output_data_types(), strict=True))
        except (ValueError, TypeError, IndexError) as error:
            add_place(error, f"in {op.op_name} of {', '.join(repr(variable.name) for variable in variables)}")
            raise
        op.args = tuple(value if is_literal(value) else self._adopt(value) for value in op.args)
        self._positions[id(op)] = len(self._ops)
        self._ops.append(op)
        return [self._add(SDVariable(self, "array", shape, dtype, op), None, op.op_name) for shape, dtype in layouts]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or name not in functions().__all__:
            raise AttributeError(f"SameDiff has no attribute {name!r}")
        function = getattr(functions(), name)

        @functools.wraps(function)
        def method(*args: Any, name: str | None = None, **kwargs: Any) -> Any:
            if name is not None:
                self._check_free(name)
            flat = [
                item for arg in (*args, *kwargs.values()) for item in (arg if type(arg) in (list, tuple) else [arg])
            ]
            if not [self._own(item) for item in flat if isinstance(item, Symbol)] and args:
                several = type(args[0]) in (list, tuple) and function.__name__ in ("concat", "stack")
                args = ([*map(self._adopt, args[0])] if several else self._adopt(args[0]), *args[1:])
            result = function(*args, **kwargs)
            if name is not None:
                for index, variable in enumerate(result if isinstance(result, (list, tuple)) else [result]):
                    self._name(variable, f"{name}:{index}" if index else name)
            return result

        return method

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *functions().__all__})

    @property
    def loss(self) -> Losses:
        """The usual losses, such as ``sd.loss.softmax_cross_entropy(labels, logits)``."""
        return Losses(self)

    # Names

    def __getitem__(self, name: Name) -> SDVariable:
        """The variable of that name or alias."""
        if isinstance(name, Symbol):
            return self._own(name)
        if not isinstance(name, str):
            raise TypeError(f"a variable is given by itself or by its name, not by {type(name).__name__}")
        if name not in self._by_name:
            near = difflib.get_close_matches(name, self._by_name)
            hint = f"; did you mean {' or '.join(map(repr, near))}?" if near else ""
            raise KeyError(f"the graph has no variable named {name!r}{hint}")
        return self._by_name[name]

    def __contains__(self, name: object) -> bool:
        return name.same_diff is self if isinstance(name, SDVariable) else name in self._by_name

    def alias(self, name: str, variable: Name) -> SDVariable:
        """Give `variable` a further name, and return it."""
        variable = self[variable]
        self._claim(name, variable)
        if name == variable.name:
            variable._name_is_generated = False
        return variable

    def _name(self, variable: SDVariable, name: str) -> SDVariable:
        """Make `name` find `variable`, keeping any name that it was given before."""
        return variable.rename(name) if variable._name_is_generated else self.alias(name, variable)

    def _rename(self, variable: SDVariable, name: str) -> None:
        self._claim(name, variable)
        if name != variable.name:
            del self._by_name[variable.name]
        variable._name, variable._name_is_generated = name, False

    def _check_free(self, name: str, claimant: SDVariable | None = None) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a variable's name must be a non-empty string, not {name!r}")
        holder = self._by_name.get(name)
        if holder is not None and holder is not claimant and not (holder._name_is_generated and holder.name == name):
            raise ValueError(f"the graph already has a variable named {name!r}")

    def _claim(self, name: str, variable: SDVariable) -> None:
        """Point `name` at `variable`. A generated name gives way, so that no chosen name can clash with one."""
        self._check_free(name, variable)
        holder = self._by_name.get(name, variable)
        self._by_name[name] = variable
        if holder is not variable:
            self._generate_name(holder, name)

    def _generate_name(self, variable: SDVariable, stem: str) -> None:
        name = stem
        while name in self._by_name:
            self._name_counts[stem] = self._name_counts.get(stem, 0) + 1
            name = f"{stem}_{self._name_counts[stem]}"
        variable._name = name
        self._by_name[name] = variable

    def _resolve(self, names: Names) -> dict[str, SDVariable]:
        """The variables, each under the name by which it was asked for."""
        listed = [names] if isinstance(names, (str, Symbol)) else names
        return {name if isinstance(name, str) else self[name].name: self[name] for name in listed}

    # Contents

    @property
    def variables(self) -> list[SDVariable]:
        """Every variable, in the order they were made."""
        return list(self._variables)

    @property
    def placeholders(self) -> list[SDVariable]:
        """The variables that must be fed."""
        return [variable for variable in self._variables if variable.is_placeholder]

    @property
    def trainable_variables(self) -> list[SDVariable]:
        """The variables that `fit` changes."""
        return [variable for variable in self._variables if variable.kind == "variable"]

    @property
    def variable_map(self) -> dict[str, SDVariable]:
        """Every variable by its name."""
        return {variable.name: variable for variable in self._variables}

    @property
    def num_elements(self) -> int:
        """The number of elements in all the variables whose shapes are known, computed ones included."""
        return sum(variable.size or 0 for variable in self._variables)

    @property
    def memory_for_graph(self) -> int:
        """The bytes that those elements would take if all were kept at once."""
        return sum((each.size or 0) * each.dtype.itemsize for each in self._variables if each.dtype is not None)

    @property
    def ops(self) -> list[Op]:
        """Every op, each after those that it reads."""
        return list(self._ops)

    @property
    def outputs(self) -> list[str]:
        """The names that `output` computes by default. Unless set, those of the results that no op reads."""
        if self._outputs:
            return [name if isinstance(name, str) else name.name for name in self._outputs]
        read = {value for op in self._ops for value in op.args if isinstance(value, SDVariable)}
        return [variable.name for variable in self._variables if variable.op is not None and variable not in read]

    @outputs.setter
    def outputs(self, names: Names) -> None:
        # An alias is kept as it was spelled; a variable is kept as itself, so that it may be renamed.
        self._outputs = [variable if variable.name == name else name for name, variable in self._resolve(names).items()]

    @property
    def loss_variables(self) -> list[SDVariable]:
        """The scalars whose sum `calculate_gradients` and `fit` use when they are not given a loss."""
        return list(self._losses)

    @loss_variables.setter
    def loss_variables(self, names: Names) -> None:
        self._losses = running.checked_losses(self._resolve(names).values())

    def convert_to_variables(self, names: Names | None = None) -> list[SDVariable]:
        """Make constants trainable, and return them. By default, all named floating-point ones of rank 1 or more.

        That leaves out those which an importer read as settings, such as the scales of a resize.
        """
        if names is None:
            names = [
                variable
                for variable in self._variables
                if variable.kind == "constant" and variable.dtype.kind == "f"
                if variable.shape and not variable._name_is_generated and not variable._is_folded
            ]
        return self._convert(names, "variable")

    def convert_to_constants(self, names: Names | None = None) -> list[SDVariable]:
        """Freeze trainable variables, by default all of them, and return them."""
        return self._convert(self.trainable_variables if names is None else names, "constant")

    def _convert(self, names: Names, kind: Kind) -> list[SDVariable]:
        chosen = list(self._resolve(names).values())
        for variable in chosen:
            variable._require_stored()
            if kind == "variable" and variable.dtype.kind != "f":
                raise TypeError(f"{variable.name!r} is {variable.dtype}, and only floating-point values can be trained")
            if kind == "variable":
                variable._require_unfolded("trained")
        for variable in chosen:
            if kind == "variable" and variable.kind == "constant":
                variable._value = variable._value.copy()  # training writes in place, and a constant may share memory
            variable._kind = kind
        self._schedules.clear()
        return chosen

    def _constant_value(self, variable: SDVariable) -> np.ndarray | None:
        """The value of a variable that depends on constants alone, or else None."""
        seen, pending = {variable}, [variable]
        while pending:
            op = (source := pending.pop()).op
            if source.kind != "constant" and (op is None or not is_repeatable(op)):
                return None
            fresh = {value for value in op.args if isinstance(value, SDVariable)} - seen if op else set()
            seen |= fresh
            pending += fresh
        return np.array(np.asarray(Schedule([variable], ()).run({})[0]))

    def _schedule(
        self, targets: Iterable[SDVariable], fed: Iterable[SDVariable], watched: Iterable[SDVariable] = ()
    ) -> Schedule:
        targets, fed, watched = tuple(targets), frozenset(fed), frozenset(watched)
        key = (tuple(map(id, targets)), frozenset(map(id, fed)), frozenset(map(id, watched)))  # == would add an op
        schedule = self._schedules.pop(key, None) or Schedule(targets, fed, watched)
        self._schedules[key] = schedule
        for oldest in list(self._schedules)[:-_MAX_SCHEDULES]:
            self._schedules.pop(oldest, None)
        return schedule

    # Running

    def output(self, feeds: Feeds = None, names: Names | None = None) -> dict[str, Any]:
        """Compute the variables `names`, by default `outputs`, and return them by name. Only what they need is run.

        `feeds` maps placeholders, or their names, to arrays; feeding any other variable overrides it for this call.
        The results are new NumPy arrays, or NDArrays if one of the feeds is an NDArray.
        """
        return running.output(self, feeds, self._resolve(self.outputs if names is None else names))

    def calculate_gradients(
        self, feeds: Feeds = None, names: Names | None = None, *, loss: Names | None = None
    ) -> dict[str, Any]:
        """The gradient of `loss` for each of `names`, by name. Arrays come and go as in `output`.

        `names` may be any floating-point variables, and are by default the trainable ones.
        `loss` is a scalar, or several to be added, and is by default `loss_variables`.
        """
        wanted = self._resolve(self.trainable_variables if names is None else names)
        return running.calculate_gradients(self, feeds, wanted, self._losses_of(loss))

    def _losses_of(self, loss: Names | None) -> list[SDVariable]:
        losses = self._losses if loss is None else running.checked_losses(self._resolve(loss).values())
        if not losses:
            raise ValueError("the graph has no loss: pass loss=..., or set loss_variables")
        return losses

    def fit(
        self,
        data: Any,
        updater: Updater,
        *,
        loss: Names | None = None,
        epochs: int = 1,
        batch_size: int | None = 32,
        shuffle: bool = True,
        seed: int | np.random.Generator | None = None,
        validation: Any = None,
        progress: bool | None = None,
        data_set_mapping: Mapping[str, Any] | None = None,
    ) -> training.History:
        """Train the variables in place with `updater`, such as ``nd.Adam()``, and return the losses of each epoch.

        `data` is feeds or a data set, whose rows are cut into batches (`batch_size=None` makes one), or an iterable of
        ready batches. The loss on `validation` is computed after each epoch. Progress shows if stderr is a terminal.
        A `data_set_mapping` replaces the graph's own for this call. `seed` fixes the rows' order and the dropout.
        """
        losses, generator = self._losses_of(loss), np.random.default_rng(seed)
        feeder = DataSetFeeder(self, losses, data_set_mapping)
        batches = training.Batches(self, data, feeder, batch_size, generator if shuffle else None)
        step = training.Step(self, updater, losses, None if seed is None else generator)
        return training.fit(self, batches, step, epochs, feeder(validation), progress)

    # Showing, saving and exchanging

    def summary(self) -> str:
        """A table of the variables, with each one's kind, dtype, shape and op."""
        return drawing.summary(self)

    def to_dot(self) -> str:
        """The graph in Graphviz's DOT language."""
        return drawing.to_dot(self)

    def __repr__(self) -> str:
        return f"<SameDiff with {len(self._variables)} variables and {len(self._ops)} ops>"

    def save(self, file: File) -> None:
        """Write the graph and its values to a path, all at once or not at all, or to an open binary file."""
        saving.save(self, file)

    @classmethod
    def load(cls, file: File) -> SameDiff:
        """Read what `save` wrote. No code in the file is run; a damaged or newer file raises ValueError."""
        return saving.load(cls(), file)

    def dup(self) -> SameDiff:
        """An independent graph with the same names and values."""
        return copy.deepcopy(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the file format, because following the links of a deep graph would overflow the stack.
        return saving.from_bytes, (type(self), saving.to_bytes(self))

    @staticmethod
    def from_onnx(
        source: Any,
        *,
        inputs: Mapping[str, tuple[Any, Any]] | None = None,
        outputs: Iterable[str] | None = None,
        external_data_dir: str | os.PathLike[str] | None = None,
    ) -> SameDiff:
        """Import an ONNX model from a path, bytes, a binary file or a ModelProto. Needs the `onnx` extra.

        With `outputs`, only what those tensors need is imported. `inputs` maps tensors to a (shape, dtype), and makes
        them placeholders. External data is read from the model's folder, or from `external_data_dir`.
        """
        from .._formats.onnx import import_model

        return import_model(source, inputs=inputs, outputs=outputs, external_data_dir=external_data_dir)

    @staticmethod
    def from_tensorflow(
        source: Any, *, inputs: Mapping[str, tuple[Any, Any]] | None = None, outputs: Iterable[str] | None = None
    ) -> SameDiff:
        """Import a frozen TensorFlow graph, binary or text, from a path, bytes or a GraphDef.

        Tensors are named `name` or `name:1`. With `outputs`, only what they need is imported. `inputs` maps tensors
        to a (shape, dtype), and makes them placeholders. Needs the `tensorflow` extra.
        """
        from .._formats.tensorflow import import_graph

        return import_graph(source, inputs=inputs, outputs=outputs)

    @staticmethod
    def from_flat_file(file: Any) -> SameDiff:
        """Import a graph that ND4J saved, from a path or a binary file. Needs the `flatbuffers` extra."""
        from .._formats.flat import import_flat_graph

        return import_flat_graph(file)

    def to_onnx(self, file: File | None = None, *, outputs: Names | None = None) -> Any:
        """The graph as an ONNX ModelProto that computes `outputs`, also written to `file`. Needs the `onnx` extra."""
        from .._formats.onnx import export_model

        return export_model(self, file, outputs=outputs)
