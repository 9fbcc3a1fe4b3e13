"""The walk that turns a model's nodes into the ops of a SameDiff graph."""

from __future__ import annotations

import contextlib
import functools
import math
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.defs import OpSchema

from ..._autodiff.numpy_calls import NotKnownYet
from ..._ndarray import NDArray, adopt
from ..._samediff import SameDiff, SDVariable
from ..._samediff.bodies import all_or_nothing, check_depth
from ...ops._core.op import Op
from ...ops._core.registry import by_onnx_name
from ...ops._custom.shapes import Identity
from ..allowance import Allowance, elements_of
from ..folding import Folder
from ..model_graph import UnsupportedModelError, checked_inputs, possible, refuse_unsupported
from . import control_flow, support
from .dtypes import CODES, DTYPES, TYPE_STRINGS
from .expansion import Expansion
from .operators import DeferredNode, Rule, converted, rules
from .reading import Model, in_order, info_of, initializers_of, name_of, opsets_of, outer_names, reads_of, subgraphs_of
from .sizes import Sizes
from .support import Opsets

Inputs = Sequence[SDVariable | None]
# Constants up to this size are shown to ONNX's shape inference.
_LARGEST_ARGUMENT = 64
_LONGEST_LIST = 2**16
# Deferred nodes whose results are no larger than their inputs times the rank, or whose rules reserve what they make.
_BOUNDED = frozenset(
    """ArgMax ArgMin Compress CumSum Flatten NonZero ReduceMax ReduceMin ReduceProd ReduceSum Reshape Shape Size Slice
    Split Squeeze TopK Unsqueeze""".split()
)
# These operators round their results. On float16 they compute in float32 and hand that to each other, as in
# onnxruntime: processors have no float16 arithmetic, and BLAS no float16 product.
_ROUNDING = frozenset(
    """Acos Acosh Add AffineGrid Asin Asinh Atan Atanh AveragePool BatchNormalization Celu Col2Im Conv ConvTranspose Cos
    Cosh CumProd CumSum DeformConv Det Div Einsum Elu Erf Exp Expm1 GRU Gemm GlobalAveragePool GlobalLpPool GridSample
    GroupNormalization HardSigmoid InstanceNormalization LRN LSTM LayerNormalization LeakyRelu Log Log1p LogSoftmax
    LpNormalization LpPool MatMul Mean Mul Neg PRelu Pow RMSNormalization RNN Reciprocal ReduceL1 ReduceL2 ReduceLogSum
    ReduceLogSumExp ReduceMean ReduceProd ReduceSum ReduceSumSquare Relu Resize Selu Sigmoid Sin Sinh Softmax Softplus
    Softsign Sqrt Sub Sum Tan Tanh""".split()
)


class Importer:
    """Builds the graph of one model. Tensors keep their names, and initializers become constants."""

    def __init__(self, model: Model, inputs: Mapping[str, tuple[Any, Any]] | None = None) -> None:
        self._model = model
        self._fed = checked_inputs(inputs)
        self._sd = SameDiff()
        self._allowance = Allowance()
        self._fixed = Folder(self._allowance, _deferred_cost)
        self._expansion = Expansion(model)
        self._unrounded: ChainMap[SDVariable, SDVariable] = ChainMap()  # the float32 forms of float16 values
        self._named_constants: set[SDVariable] = set()
        self._sizes = Sizes(self._fixed)
        self._main_names = {*model.initializers, *(name for node in model.graph.node for name in node.output)}
        self._depth = 0  # of subgraphs
        self._ignores_shapes = False

    def run(self, outputs: Iterable[str] | None = None) -> SameDiff:
        """Import the whole model, or what `outputs` need."""
        model, sd = self._model, self._sd
        declared = {value.name: info_of(value) for value in model.graph.output}
        wanted = list(declared) if outputs is None else [outputs] if isinstance(outputs, str) else list(outputs)
        if not wanted:
            raise ValueError("the model has no outputs" if outputs is None else "outputs must name at least one tensor")
        nodes = support.needed_nodes(model, wanted, outputs is not None or bool(self._fed), self._fed)
        survey = support.Survey(model)
        self._expansion.check(survey.graph(nodes, wanted, self._fed))
        refuse_unsupported(survey.missing)

        scope = self._sources({*wanted, *(name for node in nodes for name in reads_of(node))})
        placeholders = {name: scope[name] for name in self._fed}
        for node in nodes:
            try:
                with self._allowance.in_force():
                    self._define(node, scope, model.opsets)
            except NotImplementedError as error:
                raise UnsupportedModelError({f"{support.operator_of(node)} ({error})": name_of(node)}) from None
            except (ValueError, TypeError, LookupError, ArithmeticError) as error:
                place = f"the {support.operator_of(node)} node {name_of(node)!r}"
                raise ValueError(f"cannot import {place}: {error}") from error
            for name in filter(None, node.output):
                scope[name] = placeholders[name] if name in placeholders else self._named(scope[name], name)
        for name in wanted:
            if scope[name].op is not None and name in declared and (shape := declared[name].shape) is not None:
                # Declared sizes are often left over from before a model's inputs were made dynamic.
                scope[name]._refine([size if isinstance(size, str) else None for size in shape], None)
        sd.outputs = wanted
        return sd

    def _named(self, variable: SDVariable, name: str) -> SDVariable:
        """The variable of a node's output. It is no other tensor's, so that feeding one changes no other."""
        if not variable._name_is_generated or variable in self._named_constants:
            source, variable = variable, Identity(variable).z
            self._sizes.copy(source, variable)
            if source in self._fixed:
                self._fixed.add(variable)
        if variable.op is not None:
            return self._sd._name(variable, name)
        # A constant's own name stays a generated one, so that only initializers count as weights.
        self._named_constants.add(variable)
        return self._sd.alias(name, variable)

    def _sources(self, used: set[str]) -> dict[str, SDVariable]:
        model, scope = self._model, {}
        # The model's inputs keep their order, by which the backend takes them.
        own = {value.name: value for value in model.inputs}
        for name in own | dict(self._fed):
            if name in self._fed:
                shape, dtype = self._fed[name]
                scope[name] = self._sd.placeholder(name, shape, np.dtype(dtype))
                continue
            value = own[name]
            info, dtype = info_of(value), DTYPES.get(value.type.tensor_type.elem_type)
            if dtype is not None:
                scope[info.name] = self._sd.placeholder(info.name, info.shape, dtype)
            elif info.name in used:
                raise ValueError(f"the input {info.name!r} has no element type")
        # Before IR version 4 every initializer was listed as an input. Since then, listing one invites feeding it.
        feedable = {value.name for value in model.graph.input} if model.proto.ir_version >= 4 else set()
        for name, tensor in model.initializers.items():
            if name not in scope and (name in used or name in feedable):
                scope[name] = self._initializer(name, tensor, name not in feedable)
        return scope

    def _initializer(self, name: str, tensor: Any, is_fixed: bool) -> SDVariable:
        variable = self._sd._store(name, "constant", adopt(self._model.array(tensor)))
        self._allowance.grant(_held(tensor))
        if is_fixed:
            self._fixed.add(variable)
        return variable

    def _as_variable(self, value: Any) -> SDVariable:
        if isinstance(value, SDVariable):
            return value
        variable = self._sd._store(None, "constant", value if isinstance(value, NDArray) else adopt(np.asarray(value)))
        self._fixed.add(variable)
        return variable

    # Nodes

    def _define(self, node: onnx.NodeProto, scope: dict[str, Any], opsets: Opsets) -> None:
        """Import a node, and add its outputs to `scope`."""
        results = self._results(node, scope, opsets)
        for position, name in enumerate(node.output):
            if name:
                if position >= len(results) or results[position] is None:
                    raise NotImplementedError(f"with its output {position}")
                scope[name] = possible(results[position])

    def _results(self, node: onnx.NodeProto, scope: Mapping[str, Any], opsets: Opsets) -> Inputs:
        inputs = [scope[name] if name else None for name in node.input]
        if (function := support.local_function(self._model, node)) is not None:
            return self._call(function, node, inputs, opsets, {each.name: each for each in function.attribute_proto})
        schema: Any = support.schema_of(node, opsets)
        support.check_node(schema, node)
        if (operator := control_flow.operators.get(support.operator_of(node))) is not None:
            walk = functools.partial(self._subgraph, scope, opsets)
            site = control_flow.Site(self._sd, walk, self._fixed, schema.since_version)
            return operator(site, *inputs, **{each.name: self._model.attribute(each) for each in node.attribute})
        dtypes = _output_dtypes(schema, node, inputs)
        defaults = {name: each.default_value for name, each in schema.attributes.items() if each.default_value.type}
        if not support.is_built_in(node):
            function = support.standard_function(schema, node, opsets, list(map(_type_of, inputs)))
            if function is None or not support.can_import(self._model, function, opsets):
                raise NotImplementedError("with these inputs")
            return self._call(function, node, inputs, opsets, defaults)

        given = {each.name: each for each in node.attribute}
        attributes = {name: self._model.attribute(each) for name, each in (defaults | given).items()}
        if node.op_type not in _ROUNDING or not any(each is not None and each.dtype == np.float16 for each in inputs):
            return self._built_in(schema, node, inputs, attributes, dtypes)
        inputs = [each if each is None or each.dtype != np.float16 else self._widened(each) for each in inputs]
        results = self._built_in(schema, node, inputs, attributes, _output_dtypes(schema, node, inputs))
        return [self._narrowed(z) if dtype == "float16" else z for z, dtype in zip(results, dtypes, strict=False)]

    def _cast(self, variable: SDVariable, dtype: Any) -> SDVariable:
        result = variable.astype(dtype)
        if variable in self._fixed:
            self._fixed.add(result)
        return result

    def _widened(self, variable: SDVariable) -> SDVariable:
        if variable not in self._unrounded:
            self._unrounded[variable] = self._cast(variable, np.float32)
        elif variable.op is not None and variable.op.x is self._unrounded[variable]:
            variable._is_folded = True  # its reader goes round it
        return self._unrounded[variable]

    def _narrowed(self, variable: SDVariable) -> SDVariable:
        self._unrounded[result := self._cast(variable, np.float16)] = variable
        return result

    def _built_in(
        self, schema: OpSchema, node: onnx.NodeProto, inputs: Inputs, attributes: Any, dtypes: list[Any]
    ) -> list[SDVariable]:
        if (rule := rules.get(support.operator_of(node))) is not None:
            results = self._apply(rule, schema, node, inputs, attributes, dtypes)
        else:
            cls = by_onnx_name[node.op_type]
            for name in attributes.keys() - cls.onnx_attributes.keys():
                raise NotImplementedError(f"with the attribute {name!r}")
            results = converted(cls.init_from_onnx(inputs, attributes).outputs, dtypes)
        variables = [self._as_variable(result) for result in results]
        if all(each is None or each in self._fixed for each in inputs):
            for variable in variables:
                self._fixed.add(variable)
        return variables

    def _apply(
        self, rule: Rule, schema: OpSchema, node: onnx.NodeProto, inputs: Inputs, attributes: Any, dtypes: list[Any]
    ) -> list[Any]:
        """Write the rule's ops now if enough is known, and otherwise one node that does so when the graph runs."""
        settings = attributes | rule.context(schema.since_version, node.output)
        operands: dict[str, SDVariable] = {}
        for name, variable in rule.named(inputs).items():
            is_plain = name in rule.known or (name in rule.scalars and variable.shape == ())
            if is_plain and (variable.size or 0) > _LONGEST_LIST:
                raise ValueError(f"its input {name!r} lists axes or sizes, so it cannot have {variable.size} elements")
            value = self._fixed.value_of(variable) if is_plain else None
            if value is None:
                operands[name] = variable
            else:
                settings[name] = value.tolist()
                self._fixed.mark_folded(variable)
        self._sizes.simplify(rule, operands, settings)
        try:
            if any(name in operands for name in rule.known):
                raise NotKnownYet
            results = converted(rule.call(operands, settings), dtypes)
        except NotKnownYet:
            if not operands:  # as for a long Range: a node joins a graph through its operands
                operands = rule.named(inputs)
                settings = {name: value for name, value in settings.items() if name not in operands}
            results = DeferredNode(
                *operands.values(),
                num_outputs=len(node.output),
                operator=rule.operator,
                names=list(operands),
                settings=settings,
                dtypes=dtypes,
            ).outputs
            self._infer(schema, node, inputs, results)
        return self._sizes.follow(rule, operands, settings, results)

    def _infer(self, schema: OpSchema, node: onnx.NodeProto, inputs: Inputs, results: Sequence[SDVariable]) -> None:
        """Learn from ONNX's inference what can be known of a deferred node's outputs."""
        present = {name: variable for name, variable in zip(node.input, inputs, strict=True) if variable is not None}
        small = {name: each for name, each in present.items() if (each.size or 0) in range(1, _LARGEST_ARGUMENT + 1)}
        arguments = {name: self._fixed.value_of(each) for name, each in small.items() if each.dtype.kind == "i"}
        data = {name: onnx.numpy_helper.from_array(value) for name, value in arguments.items() if value is not None}
        types = {name: _type_of(variable) for name, variable in present.items()}
        # A node that inference refuses is either beyond it, or fails with a message of our own when it runs.
        with contextlib.suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError):
            found = onnx.shape_inference.infer_node_outputs(schema, node, types, data)
            for name, result in zip(node.output, results, strict=True):
                if name in found:
                    shape = info_of(onnx.helper.make_value_info(name, found[name])).shape
                    result._refine(shape, DTYPES.get(found[name].tensor_type.elem_type))

    def _call(
        self,
        function: onnx.FunctionProto,
        node: onnx.NodeProto,
        inputs: Inputs,
        opsets: Opsets,
        defaults: Mapping[str, onnx.AttributeProto],
    ) -> Inputs:
        """Import a function's body in place of the node that calls it."""
        if len(inputs) > len(function.input) or len(node.output) > len(function.output):
            raise ValueError(f"the function {function.name!r} has fewer inputs or outputs than the node")
        scope: dict[str, Any] = dict.fromkeys(function.input) | dict(zip(function.input, inputs, strict=False))
        attributes = {**defaults, **{each.name: each for each in node.attribute}}
        opsets = {**opsets, **opsets_of(function)}
        with self._expansion.inside(node):
            for inner in in_order(function.node, scope):
                self._expansion.add(bound := _bound(inner, attributes, scope))
                self._define(bound, scope, opsets)
        return [scope.get(name) for name in function.output]

    # Subgraphs

    def _subgraph(
        self, outer: Mapping[str, Any], opsets: Opsets, graph: onnx.GraphProto, arguments: Sequence[SDVariable]
    ) -> list[SDVariable]:
        """Import a branch or a loop's body. It may never run, so an error of its operands' shapes waits for a run."""
        if len(graph.input) != len(arguments):
            raise ValueError(f"the subgraph {graph.name!r} takes {len(graph.input)} input(s), not {len(arguments)}")
        scope = {name: outer[name] for name in outer_names(graph)}
        scope.update(zip((value.name for value in graph.input), arguments, strict=True))
        try:
            with all_or_nothing(self._sd), self._nested(self._ignores_shapes):
                return self._walk(graph, dict(scope), opsets)
        except ValueError:
            if self._ignores_shapes:
                raise
        with self._nested(ignores_shapes=True):
            return self._walk(graph, {name: self._shapeless(value) for name, value in scope.items()}, opsets)

    @contextlib.contextmanager
    def _nested(self, ignores_shapes: bool) -> Iterator[None]:
        check_depth(self._depth + 1)
        before = self._depth, self._unrounded, self._ignores_shapes
        # What is made inside moves into a body, so it may not be remembered afterwards.
        self._depth, self._unrounded, self._ignores_shapes = before[0] + 1, before[1].new_child(), ignores_shapes
        try:
            yield
        finally:
            self._depth, self._unrounded, self._ignores_shapes = before

    def _shapeless(self, variable: SDVariable | None) -> SDVariable | None:
        if variable is None or variable in self._fixed:
            return variable
        copy = Identity(variable).z
        copy._shape = copy._sizes = None
        return copy

    def _walk(self, graph: onnx.GraphProto, scope: dict[str, Any], opsets: Opsets) -> list[SDVariable]:
        for name, tensor in initializers_of(graph).items():
            if name not in scope:
                scope[name] = self._initializer(self._unused(name), tensor, is_fixed=True)
        for node in in_order(graph.node, scope):
            self._expansion.add(node)
            try:
                self._define(node, scope, opsets)
            except (ValueError, TypeError, LookupError, ArithmeticError) as error:
                raise ValueError(f"in its {support.operator_of(node)} node {name_of(node)!r}: {error}") from error
            for name in filter(None, node.output):
                if scope[name].op is not None and scope[name]._name_is_generated:
                    scope[name].rename(self._unused(name))
        if any(scope[value.name] is None for value in graph.output):
            raise ValueError(f"an output of the subgraph {graph.name!r} is an optional input that was left out")
        return [scope[value.name] for value in graph.output]

    def _unused(self, name: str) -> str:
        """A name for a tensor of a subgraph. Other subgraphs, and the main graph, may have one of the same name."""
        while name in self._sd or name in self._main_names:
            name = f"{name}_{len(self._sd._variables)}"
        return name


def _held(tensor: Any) -> int:
    """The elements that the model stores for an initializer which has been read."""
    return math.prod(getattr(tensor, "values", tensor).dims)


def _deferred_cost(op: Op, inputs: list[Any]) -> float | None:
    """What folding a deferred node costs, since it cannot tell the shapes of its results."""
    if not isinstance(op, DeferredNode):
        return None
    shapes = [getattr(value, "shape", ()) for value in inputs]
    return sum(map(elements_of, shapes)) * (1 + len(shapes[0])) if op.onnx_name in _BOUNDED else np.inf


def _bound(node: onnx.NodeProto, attributes: Mapping[str, Any], scope: Mapping[str, Any]) -> onnx.NodeProto:
    """A node of a function's body with the caller's attributes filled in, and without the inputs that it left out."""
    bound = onnx.NodeProto()
    bound.CopyFrom(node)
    _bind(bound, attributes, scope)
    return bound


def _bind(node: onnx.NodeProto, attributes: Mapping[str, Any], scope: Mapping[str, Any]) -> None:
    node.input[:] = ["" if name in scope and scope[name] is None else name for name in node.input]
    for graph in subgraphs_of(node):
        for inner in graph.node:
            _bind(inner, attributes, scope)
    for position, attribute in reversed(list(enumerate(node.attribute))):
        if attribute.ref_attr_name in attributes:
            name = attribute.name
            attribute.CopyFrom(attributes[attribute.ref_attr_name])
            attribute.name = name
        elif attribute.ref_attr_name:
            del node.attribute[position]


def _type_of(variable: SDVariable | None) -> onnx.TypeProto:
    if variable is None:
        return onnx.TypeProto()
    return onnx.helper.make_tensor_type_proto(CODES.get(variable.dtype, 0), variable.shape)


def _output_dtypes(schema: OpSchema, node: onnx.NodeProto, inputs: Inputs) -> list[str | None]:
    """The dtype of each output where the schema settles it. Inputs that NumPy would promote are refused."""
    bound: dict[str, np.dtype] = {}
    formals = schema.inputs
    for position, variable in enumerate(inputs):
        if variable is not None:
            formal = support.formal_at(formals, position)
            first = bound.setdefault(formal.type_str, variable.dtype)
            if variable.dtype != first:
                raise ValueError(f"its inputs must be of one type, not {first} and {variable.dtype}")
    dtypes = []
    for position in range(len(node.output)):
        formal = support.formal_at(schema.outputs, position)
        allowed = list(support.allowed_types(schema, formal))
        only = next((dtype for dtype, spelling in TYPE_STRINGS.items() if allowed == [spelling]), None)
        dtype = bound.get(formal.type_str, only)
        dtypes.append(None if dtype is None else dtype.name)
    return dtypes
