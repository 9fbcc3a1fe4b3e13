"""DynamicCustomOp: an op that is found by name and holds lists of arrays and numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from ..._ndarray import NDArray, always_queue, empty
from .._core import registry
from .._core.op import Op, OpType, identity_of
from .._core.operands import Shape, V, as_operand, is_known, replaced, shapes_agree, stands_for_ndarray
from .._core.routes import Copy, Route, bind
from .._core.symbol import Graph, Symbol
from . import builder as builders
from .arguments import ArgumentLists, IntArgs, Setting
from .descriptor import CustomOpDescriptor, name_hash, signed

_ALIASES = {"linear": "identity"}


class DynamicCustomOp(ArgumentLists):
    """An op that is found by name and takes any number of arrays, integers, floats and booleans.

    Make one with its class, ``Cls(*inputs, z=None, **settings)``, or with `builder`. Without outputs the results are
    new arrays. `register` adds an op of your own.
    """

    family = "custom"
    op_type = OpType.CUSTOM
    op_hash: ClassVar[int]
    descriptor: ClassVar[CustomOpDescriptor]
    DynamicCustomOpsBuilder = builders.DynamicCustomOpsBuilder
    SameDiffBuilder = builders.SameDiffBuilder

    # The descriptor's fields, as each op declares them.
    _num_inputs: ClassVar[int] = 1
    _num_outputs: ClassVar[int] = 1
    _num_t_args: ClassVar[int] = 0
    _num_i_args: ClassVar[int] = 0
    _allows_inplace: ClassVar[bool] = False
    _optional_inputs: ClassVar[float] = 0
    # Whether `forward` can give views of its inputs, which `exec` must then copy.
    _gives_views: ClassVar[bool] = True
    # The setting that may follow x as a positional argument, as in Permute(x, dims).
    _listed: ClassVar[str | None] = None
    # Whether z may stand between x and that setting, as in Permute(x, result, *dims).
    _takes_result: ClassVar[bool] = False
    _settings: ClassVar[Mapping[str, Setting]] = {}
    _composed_op: ClassVar[Callable[..., type[DynamicCustomOp]]]  # built on this class, so the package hands it over

    _other_settings: Mapping[str, Any] = {}
    _output_shapes: tuple[tuple[int, ...], ...] = ()

    def __init_subclass__(cls, *, name: str | None = None, **names: Any) -> None:
        cls._settings = {**cls._settings, **{k: v for k, v in vars(cls).items() if isinstance(v, Setting)}}
        if name is not None:
            if name in _ALIASES:
                raise ValueError(f"the name {name!r} is taken: it stands for {_ALIASES[name]!r}")
            cls.op_hash = name_hash(name)
            cls.descriptor = CustomOpDescriptor(
                cls.op_hash, cls._num_inputs, cls._num_outputs, cls._allows_inplace, cls._num_t_args, cls._num_i_args
            )
            names["num"] = signed(cls.op_hash, 32)
        super().__init_subclass__(name=name, **names)

    def __init__(self, *operands: Any, z: Any = None, **settings: Any) -> None:
        if not hasattr(self, "descriptor"):
            raise TypeError("choose a custom op by its class, or with DynamicCustomOp.builder(name)")
        if len(operands) > 2 and type(operands[1]) is not int and self._takes_result:
            operands, z = self._split_result(operands, z)
        operands = self._configure(operands, settings)
        if z is not None:
            self._outputs = tuple(map(self._as_output, z if isinstance(z, (list, tuple)) else [z]))
            operands = replaced(operands, z, self._outputs[0]) if self._outputs else operands
        if not operands or type(operands[0]) is not NDArray:
            self._bind(*self._without_graph(operands))
        elif not bind(self, operands):
            self._bind(*operands)

    def _split_result(self, operands: tuple[Any, ...], z: Any) -> tuple[tuple[Any, ...], Any]:
        """The other operands and z, if the second operand is an array to write into or None in its place."""
        x, result, *rest = operands
        is_array = isinstance(result, (NDArray, np.ndarray)) and result.ndim > 0
        if isinstance(x, Graph) or not (is_array or result is None):
            return operands, z
        if is_array and z is not None:
            raise TypeError(f"{type(self).__name__} got z both by position and by name")
        return (x, *rest), result if is_array else z

    def _configure(self, operands: tuple[Any, ...], settings: dict[str, Any]) -> tuple[Any, ...]:
        """Store the settings, and return the operands that are inputs."""
        if self._listed and operands:
            count = 1 + isinstance(operands[0], Graph)
            if operands[count:] and not isinstance(operands[count], (NDArray, Symbol)):
                if settings.get(self._listed):
                    raise TypeError(f"{type(self).__name__} got {self._listed} twice")
                listed = operands[count:]
                settings[self._listed] = None if len(listed) == 1 and listed[0] is None else listed
                operands = operands[:count]
        if not settings:
            return operands
        for name in settings.keys() - self._settings.keys():
            raise TypeError(f"{type(self).__name__} has no argument {name!r}; it has {list(self._settings) or 'none'}")
        for name, setting in self._settings.items():
            if settings.get(name) is not None:
                setting.write(self, settings[name])
        return operands

    @classmethod
    def _call(cls, *operands: Any, **settings: Any) -> list[V]:
        """The outputs for graph variables or arrays alike. Arrays skip the checks, which NumPy's calls repeat."""
        op = cls.__new__(cls)
        inputs = op._configure(operands, settings)
        if any(isinstance(value, Symbol) for value in inputs):
            op._bind(*inputs)
            return list(op._outputs)
        return op.forward(*map(as_operand, inputs))

    # Finding and adding ops

    @staticmethod
    def by_name(name: str) -> type[DynamicCustomOp]:
        """The custom op class with this name, tried as given and then in lower case."""
        if not isinstance(name, str):
            raise TypeError(f"a custom op's name is a string, not {type(name).__name__}")
        try:
            found: Any = registry.by_name("custom", name)
        except ValueError:
            found = registry.by_name("custom", _ALIASES.get(name.lower(), name.lower()))
        return found

    @staticmethod
    def builder(name: str) -> builders.DynamicCustomOpsBuilder:
        """A builder for the custom op with this name."""
        return builders.DynamicCustomOpsBuilder(DynamicCustomOp.by_name(name))

    @staticmethod
    def same_diff_builder(name: str, same_diff: Graph) -> builders.SameDiffBuilder:
        """A builder whose op becomes a node of `same_diff`, with any array inputs as constants."""
        return builders.SameDiffBuilder(DynamicCustomOp.by_name(name), same_diff)

    @staticmethod
    def register(
        name: str, *, num_inputs: int = 1, num_outputs: int = 1, allows_inplace: bool = False
    ) -> Callable[[Callable[..., Any]], type[DynamicCustomOp]]:
        """A decorator that turns a function composed of existing ops into the class of a custom op.

        The function takes the inputs, then its settings. A setting annotated `int` or `bool`, or with such a default,
        is an integer or boolean argument; any other is a floating-point one. The op fuses and has a gradient.
        """
        if not isinstance(name, str) or not name:
            raise TypeError('register needs the name of the op: @DynamicCustomOp.register("name")')
        return lambda function: DynamicCustomOp._composed_op(name, function, num_inputs, num_outputs, allows_inplace)

    @staticmethod
    def unregister(name: str) -> None:
        """Forget an op that you added, so that its name can be used again."""
        found = DynamicCustomOp.by_name(name)
        if found.__module__.startswith("nd4jpy."):
            raise ValueError(f"{name!r} is a built-in op")
        registry.unregister(found)

    # Checks

    @property
    def properties(self) -> dict[str, Any]:
        """The op's settings, as plain data: ``type(op)(*op.args, **op.properties)`` does the same work."""
        return {
            name: list(setting.read(self)) if isinstance(setting, IntArgs) else getattr(self, name)
            for name, setting in self._settings.items()
        }

    def _setting_names(self) -> Collection[str]:
        return self._settings

    def _with_settings(self, changes: dict[str, Any]) -> Op:
        changed = self._rebound(self.args, ())  # not made afresh, since some arguments may have no name
        for name, value in changes.items():
            if value is None:
                self._settings[name].reset(changed)
        # A class's `_configure` may take a setting that it is not given for one at its default.
        given = {name: value for name, each in self._settings.items() if (value := each.read(self)) is not each.default}
        changed._configure((), {**given, **changes})
        changed._bind(*self.args)
        return changed

    @property
    def extra_args(self) -> list[Any]:
        """The floating-point arguments."""
        return self.t_args

    def _check(self) -> None:
        if self.args:  # an empty op is filled in later
            self._check_counts()

    def _check_bound(self) -> None:
        if type(self).calculate_output_shape is not DynamicCustomOp.calculate_output_shape:  # else it takes a run
            self._check_layout()

    def _check_layout(self) -> None:
        self._check_outputs(self.calculate_output_shape(), self.calculate_output_data_types())

    def _check_counts(self) -> None:
        name, wanted = self.op_name, self.descriptor
        for what, count, least in (
            ("input", len(self.args), max(wanted.num_inputs, 1)),
            ("output", len(self._outputs) or math.inf, wanted.num_outputs),
            ("integer argument", len(self._i_args), wanted.num_i_args),
            ("floating-point argument", len(self._t_args), wanted.num_t_args),
        ):
            if count < least:
                raise ValueError(f"custom op {name!r} needs at least {least} {what}(s), but has {count}")
        if len(self.args) > (most := max(wanted.num_inputs, 1) + self._optional_inputs):
            raise ValueError(f"custom op {name!r} takes at most {most} input(s), but has {len(self.args)}")
        if self.is_inplace_call:
            if not wanted.allows_inplace:
                raise ValueError(f"custom op {name!r} cannot be called in place")
            if not isinstance(self.x, NDArray) or any(z is not self.x for z in self._outputs):
                raise ValueError(f"an in-place call of {name!r} needs an array as its first input, and no other output")

    def _check_outputs(self, shapes: Sequence[Shape], dtypes: Sequence[Any]) -> None:
        self._refit_outputs(shapes, dtypes)
        for what, given in (("outputs", self._outputs), ("output shapes", self._output_shapes)):
            if given and len(given) != len(shapes):
                raise ValueError(f"custom op {self.op_name!r} gives {len(shapes)} output(s), not {len(given)} {what}")
        for stated, shape in zip(self._output_shapes, shapes, strict=False):
            if not shapes_agree(stated, shape):
                raise ValueError(f"custom op {self.op_name!r} gives shape {shape}, not the stated {stated}")
        if not self._rebinds_x():
            for z, shape, dtype in zip(self._targets(), shapes, dtypes, strict=False):
                self._check_output(z, shape, dtype)
        elif stands_for_ndarray(self.x):
            raise ValueError(f"custom op {self.op_name!r} cannot change the shape of a NumPy array; give it an NDArray")

    def _check_executable(self) -> None:
        self._require_arrays("executed by itself; ask the graph for its output")
        self._check_counts()

    def assert_valid_for_execution(self) -> None:
        """Raise if an argument is missing or does not suit the op. `exec` does this too."""
        self._check_executable()
        self._check_layout()

    # Execution

    def _targets(self) -> Sequence[V]:
        return self.args[:1] if self.is_inplace_call else self._outputs

    def _rebinds_x(self) -> bool:
        """Whether this in-place call gives x a new shape, rather than new values."""
        return False

    def _overwrites_x(self) -> bool:
        return self.is_inplace_call or super()._overwrites_x()

    def _aim_at_x(self, in_place: bool) -> None:
        self._change(is_inplace_call=in_place, _outputs=())

    @property
    def outputs(self) -> list[V]:
        """All the outputs."""
        return list(self._targets()) or super().outputs

    def _route(self) -> Route | None:
        return None if self.is_inplace_call or self._output_shapes or self._rebinds_x() else self._short_route()

    def _short_route(self) -> Route | None:
        """The route of an op that writes one result to z or a new array."""
        return Copy(Route()) if self._gives_views else Route()

    def _queue(self) -> None:
        results = self.forward(*self.args)
        self._check_outputs([result.shape for result in results], [result.dtype for result in results])
        targets = self._targets()
        if self._rebinds_x():
            self.x._become(results[0])
        else:
            if self._gives_views and len(targets) != 1:
                results = [result.astype(result.dtype, order="C") for result in results]
            for z, result in zip(targets, results, strict=False):
                self._store(z, result)
        if targets:
            self._outputs = targets
        else:
            self._keep(results)

    def _returned(self) -> Any:
        return super()._returned() if self.descriptor.num_outputs == 1 else list(self._outputs)

    def dup(self) -> Self:
        """Another op with the same inputs and settings, and outputs of its own."""
        twin = self._rebound(self.args, ())
        twin.is_inplace_call, twin._is_twin, twin.num_processed = False, False, 0
        twin._bind(*self.args)
        return twin

    def to_custom_op(self) -> Self:
        """The op itself."""
        return self

    def _with_results(self) -> Self:
        return super()._with_results() if self.args else self

    def _identity(self) -> tuple[Any, ...]:
        operands = tuple(map(identity_of, self.args))
        return operands, self.in_place, self._i_args, self._t_args, self._b_args, repr(self._other_settings)

    # Inference, for ops that state no rule of their own

    def _trial_outputs(self) -> list[NDArray] | None:
        """The results of `forward`, which stay unread and so are not computed; None if a graph knows too little."""
        if any(isinstance(v, Symbol) and not (is_known(v.shape) and v.dtype is not None) for v in self.args):
            return None
        with always_queue():
            stand_ins = (np.ones_like(empty(v.shape, v.dtype)) if isinstance(v, Symbol) else v for v in self.args)
            return self.forward(*stand_ins)

    def calculate_output_shape(self) -> list[Shape]:
        """The shape of each output. In a graph, None stands for an unknown size or rank."""
        trial = self._trial_outputs()
        return [None] * self.descriptor.num_outputs if trial is None else [z.shape for z in trial]

    def calculate_output_data_types(self) -> list[np.dtype | None]:
        """The dtype of each output."""
        trial = self._trial_outputs()
        return [None] * self.descriptor.num_outputs if trial is None else [z.dtype for z in trial]
