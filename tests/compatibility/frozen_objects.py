"""One object of each kind that pickles, and what to observe of it.

The frozen pickles refer to this module's functions and classes by name, so those must keep their names and results.
"""

import dataclasses
import functools
import lzma
import pickle
from pathlib import Path

import numpy as np

import nd4jpy as nd
from nd4jpy import ops

PICKLES = Path(__file__).parents[1] / "data" / "pickles-0.1.0.xz"
NAMESPACES = ("nd4jpy", "nd4jpy.ops", "nd4jpy.onnx_backend")
X = np.array([[0.5, -1.25, 2.0], [3.0, 0.25, -0.75]])
W = np.array([[0.5, -1.0], [0.25, 2.0], [1.0, 0.0]])
FEEDS = {"x": X, "labels": np.array([1, 0])}


def read_pickles():
    """By section and name, a pickle and what was observed of its object. Reading this imports nothing of ours."""
    return pickle.loads(lzma.decompress(PICKLES.read_bytes()))


def plain(value):
    """`value` in built-in types and ndarrays alone."""
    if isinstance(value, (nd.NDArray, np.ndarray, np.generic)):
        return np.array(value)
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    if isinstance(value, np.dtype):
        return value.name
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise TypeError(f"{type(value).__name__} has no plain form")


@nd.fuse
def decorated(x):
    return np.tanh(x) * 2 + 1


@nd.fuse
def decorated_generator(x):
    yield x * 2 + 1
    yield x * 3 - 1


def scaled(x, factor=2.0):
    """Has a docstring, which travels with the fused function."""
    return np.exp(x) * factor


def loss(w, x, offset=0.0):
    return np.sum(np.tanh(x @ w + offset) ** 2)


def loss_and_logits(w, x):
    return loss(w, x), {"logits": x @ w}


def cubed(x):
    return x**3


class Model:
    def __init__(self):
        self.weights = X[0].copy()

    def __call__(self, x):
        return x * self.weights + 1

    def predict(self, x):
        return x * self.weights - 1

    @nd.fuse
    def method(self, x):
        return x * self.weights + 2

    @staticmethod
    @nd.fuse
    def static(x):
        return x * 4 + 1

    @classmethod
    @nd.fuse
    def of_class(cls, x):
        return x * 5 + 1


def _with_attributes():
    function = nd.fuse(scaled)
    function.unit, function.__name__ = "metres", "renamed"
    return function


FUSED = {
    "by reference": lambda: decorated,
    "by value": lambda: nd.fuse(scaled),
    "with attributes": _with_attributes,
    "partial": lambda: nd.fuse(functools.partial(scaled, factor=X)),
    "in a partial": lambda: functools.partial(nd.fuse(scaled), factor=3.0),
    "ufunc": lambda: nd.fuse(np.exp),
    "callable object": lambda: nd.fuse(Model()),
    "bound method": lambda: nd.fuse(Model().predict),
    "method, bound": lambda: Model().method,
    "static method": lambda: Model.static,
    "class method": lambda: Model.of_class,
}

ARRAYS = {
    **{dtype: lambda dtype=dtype: nd.array(abs(X).astype(dtype)) for dtype in
       ("bool", "uint8", "int32", "int64", "float16", "float32", "float64", "complex128")},
    "Fortran order": lambda: nd.array(np.asfortranarray(X)),
    "view": lambda: nd.array(X)[:, ::-2],
    "queued": lambda: nd.array(X) * 2 + 1,
    "empty": lambda: nd.zeros((0, 3)),
    "no axes": lambda: nd.array(2.5),
    "scalar": lambda: nd.array(X).sum(),
}  # fmt: skip


def _use_array(array):
    result = [np.array(array), array * array, array.shape, array.flags.f_contiguous]
    alias = array
    alias += array  # rebinds a scalar, and writes into an array
    return *result, alias is array


def network():
    sd = nd.SameDiff()
    x, labels = sd.placeholder("x", ["batch", 3], "float64"), sd.placeholder("labels", ["batch"], "int64")
    logits = sd.leaky_relu(x[:, ::-1] @ sd.var("dense/w", W) + sd.constant("b", [1.0, -1.0]), 0.5).rename("logits")
    sd.alias("logits:0", logits)
    sd.loss_variables = sd.loss.sparse_softmax_cross_entropy(labels, logits, name="loss")
    sd.outputs = ["logits:0", "loss"]
    return sd


def _composites():
    sd = nd.SameDiff()
    x = sd.placeholder("x", [None, None], "float64")
    labels, median = sd.placeholder("labels", [None], "int64"), np.median(x, axis=1)
    sd.outputs = [
        median,
        median.op.diff([median])[0],
        np.average(x, axis=1, weights=x * x),
        np.hstack([median, median * 2]),
        np.linalg.inv(x @ x.T),
        sd.loss.mean_squared_error(labels, median),
    ]
    return sd


def _onnx_model():
    import onnx.parser

    return onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["" : 18]>\n'
        "model (double[n, 3] x, int64[2] labels) => (double[a, b] y)"
        "{ one = Constant<value = int64 {1}>() reps = Add(labels, one) y = Tile(x, reps) }"
    )


def _tensorflow_graph():
    from google.protobuf.text_format import Parse
    from tensorboard.compat.proto.graph_pb2 import GraphDef

    def node(name, op, *inputs, key="T", dtype="DT_DOUBLE"):
        listed = " ".join(f"input: '{each}'" for each in inputs)
        return f"node {{ name: '{name}' op: '{op}' {listed} attr {{ key: '{key}' value {{ type: {dtype} }} }} }}"

    nodes = [
        node("x", "Placeholder", key="dtype"),
        node("labels", "Placeholder", key="dtype", dtype="DT_INT64"),
        node("turned", "Transpose", "x", "labels"),
        node("rows", "Gather", "x", "labels", key="Tparams"),
        node("gamma", "Lgamma", "x"),
    ]
    return nd.SameDiff.from_tensorflow(Parse("\n".join(nodes), GraphDef()))


def _run(sd):
    return sd.output({each.name: FEEDS[each.name] for each in sd.placeholders})


def _train(sd):
    return _run(sd), sd.calculate_gradients(FEEDS), sd.fit(FEEDS, nd.Sgd(0.1), epochs=2).loss


def _use_variable(variable):
    # A variable from a 0.1.0 pickle is a copy of its graph's, so the work is asked of the graph.
    doubled = (variable.same_diff[variable.name] * 2).eval(FEEDS)
    return variable.name, variable.kind, variable.symbolic_shape, variable.dtype, variable.op is None, doubled


def _after_steps(updater, weights):
    for _ in range(2):
        updater.update(weights, {"w": weights["w"] * 0.5})
    return updater


def _use_updater(updater):
    weights = {"w": nd.array(W)}
    _after_steps(updater, weights)
    return weights, updater.learning_rate, updater.weight_decay


def use_op(op):
    results = op.forward(*op.args) if isinstance(op, ops.Constant) else op.exec()  # that one has no kernel
    return op.family, op.op_name, op.op_num, op.properties, results


def _chain():
    first = ops.Tanh(nd.array(X))
    return ops.PostulateMetaOp(first, ops.Sum(first.z, dimensions=[1]))


def _executed():
    op = ops.AddOp(nd.array(X), nd.array(X * 3))
    op.exec()
    return op


def _in_place():
    x = nd.array(X)
    return ops.ScalarAdd(x, scalar=2, z=x)


def _builder():
    return ops.DynamicCustomOp.builder("cumsum").add_inputs(nd.array(X)).add_integer_arguments(0, 0, 1)


def _queued_grid():
    x = nd.array(X)
    with nd.batch():
        result = ops.Exp(ops.AddOp(x, x).exec()).exec()
        descriptor = nd.get_executioner().grid_descriptor()
    del result
    return descriptor


def _cut_and_fallback(x):
    y = np.exp(x) * 2
    return np.sort(y) if y.sum() > 0 else y


# An explanation names its function's file.
_cut_and_fallback.__code__ = _cut_and_fallback.__code__.replace(co_filename="example.py")


def _differs(x):
    return x * 2, type(x) is np.ndarray


def _raised(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return error
    raise AssertionError("nothing was raised")


def _unsupported_model():
    model = _onnx_model()
    model.graph.node[-1].op_type = "StringNormalizer"
    return nd.SameDiff.from_onnx(model)


def _attributes(*names):
    """Observes these attributes. A dot reaches into each item, so that new fields do not count as a change."""

    def reach(value, path):
        if not path:
            return value
        if isinstance(value, tuple):
            return [reach(item, path) for item in value]
        return None if value is None else reach(getattr(value, path[0]), path[1:])

    return lambda value: {name: reach(value, name.split(".")) for name in names}


_POINTERS = """family op_num op_name dtype dimensions extra_args x.dtype x.shape x.strides y.order z.length
    z.element_stride""".split()
_EXPLANATION = """bytes_moved small_ops passes.ops passes.elements cuts.reason cuts.line fallbacks.name
    fallbacks.file""".split()
_COMPARISON = "largest_difference where problems numpy_seconds fused_seconds".split()
_LARGE = np.linspace(0, 1, 200_000)

# By name: how to make the object, and how to use it.
OBJECTS = {
    **{f"NDArray, {name}": (make, _use_array) for name, make in ARRAYS.items()},
    **{
        f"fused, {name}": (make, lambda f: (f(X), getattr(f, "__name__", None), getattr(f, "unit", None)))
        for name, make in FUSED.items()
    },
    "fused generator": (lambda: decorated_generator, lambda f: list(f(X))),
    "grad": (lambda: nd.grad(loss), lambda f: (f(W, X, offset=0.5), f.__name__, f.__wrapped__ is loss)),
    "grad, several arguments": (lambda: nd.grad(loss, (0, 1)), lambda f: f(W, X)),
    "grad, with aux": (lambda: nd.grad(loss_and_logits, has_aux=True), lambda f: f(W, X)),
    "grad of grad": (lambda: nd.grad(nd.grad(cubed)), lambda f: f(1.5)),
    "grad of fused": (lambda: nd.grad(nd.fuse(loss)), lambda f: f(W, X)),
    "grad of partial": (lambda: nd.grad(functools.partial(loss, x=X)), lambda f: f(W)),
    "grad, fused": (lambda: nd.fuse(nd.grad(loss)), lambda f: f(W, X)),
    "value_and_grad": (lambda: nd.value_and_grad(loss, 1), lambda f: f(W, X)),
    "value_and_grad, with aux": (lambda: nd.value_and_grad(loss_and_logits, has_aux=True), lambda f: f(W, X)),
    "op, executed": (_executed, lambda op: (op.num_processed, np.array(op.z), use_op(op), op.diff([X]))),
    "op, in place": (_in_place, lambda op: (op.in_place, use_op(op), op.x)),
    "op, without operands": (ops.Exp, lambda op: (setattr(op, "x", X), use_op(op))),
    "op, with a condition": (lambda: ops.MatchCondition(nd.array(X), condition=nd.Conditions.less_than(1)), use_op),
    "op as a custom op": (lambda: ops.ScalarAdd(nd.array(X), scalar=2).to_custom_op(), use_op),
    "meta op as a custom op": (lambda: _chain().to_custom_op(), lambda op: (op.op_name, op.exec())),
    "custom op, built": (lambda: _builder().build(), use_op),
    "custom op builder": (_builder, lambda builder: use_op(builder.build())),
    "CustomOpDescriptor": (
        lambda: ops.DynamicCustomOp.by_name("concat").descriptor,
        _attributes("hash", "num_inputs", "num_outputs", "allows_inplace", "num_t_args", "num_i_args"),
    ),
    "OpDescriptor": (lambda: ops.OpDescriptor(ops.Sum(nd.array(X)), [0]), lambda d: (d.dimensions, use_op(d.op))),
    "OpType": (lambda: ops.OpType.REDUCE3, lambda kind: kind is ops.OpType.REDUCE3),
    "GridPointers": (lambda: _chain().second_pointers, _attributes(*_POINTERS)),
    "GridDescriptor": (_queued_grid, _attributes("grid_depth", *(f"grid_pointers.{name}" for name in _POINTERS))),
    "executioner": (nd.get_executioner, lambda executioner: executioner.exec(ops.Exp(X))),
    "Condition": (lambda: nd.Conditions.abs_greater_than(1), lambda condition: nd.array(X).cond(condition)),
    "Condition, with eps": (lambda: nd.Conditions.eps_equals(0.4, 0.2), lambda condition: condition(X)),
    "SameDiff": (network, _train),
    "SameDiff, composites": (_composites, _run),
    "SameDiff, from ONNX": (lambda: nd.SameDiff.from_onnx(_onnx_model()), _run),
    "SameDiff, from TensorFlow": (_tensorflow_graph, _run),
    "SameDiff's losses": (lambda: network().loss, lambda losses: losses.mean_squared_error(X, X * 2).eval()),
    "SDVariable, placeholder": (lambda: network()["x"], _use_variable),
    "SDVariable, variable": (lambda: network()["dense/w"], _use_variable),
    "SDVariable, constant": (lambda: network()["b"], _use_variable),
    "SDVariable, computed": (lambda: network()["logits"], _use_variable),
    "Sgd": (lambda: nd.Sgd(0.1), _use_updater),
    "Sgd, in use": (
        lambda: _after_steps(nd.Sgd(0.1, 0.9, nesterov=True, weight_decay=0.01), {"w": W.copy()}),
        _use_updater,
    ),
    "Adam": (nd.Adam, _use_updater),
    "Adam, in use": (
        lambda: _after_steps(nd.Adam(0.1, 0.8, 0.9, 1e-3, weight_decay=0.01), {"w": nd.array(W)}),
        _use_updater,
    ),
    "History": (
        lambda: network().fit(FEEDS, nd.Adam(), epochs=2, validation=FEEDS),
        _attributes("loss", "validation_loss"),
    ),
    "Explanation": (
        lambda: nd.explain(_cut_and_fallback, _LARGE),
        lambda found: (_attributes(*_EXPLANATION)(found), found.fallbacks[0].name in repr(found)),
    ),
    "Comparison": (
        lambda: nd.check(scaled, _LARGE),
        lambda found: (bool(found), _attributes(*_COMPARISON)(found), "agrees" in repr(found)),
    ),
    "Comparison, with problems": (
        lambda: nd.check(_differs, _LARGE),
        lambda found: (bool(found), _attributes(*_COMPARISON)(found), "DIFFERS" in repr(found)),
    ),
    "LostGradientError": (lambda: _raised(nd.grad(np.spacing), 1.0), str),
    "NoGradientError": (lambda: ops.NoGradientError("it has no gradient"), str),
    "NoOpNameError": (lambda: ops.NoOpNameError("it has no such name"), str),
    "UnsupportedModelError": (lambda: _raised(_unsupported_model), _attributes("operators")),
}
