"""Each custom op against NumPy: on arrays, in graphs that know less and less, and under differentiation."""

import json

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy import ops
from nd4jpy.ops import _functions as f
from nd4jpy.ops._custom.windows import Fold, Unfold

S = np.s_
MASK = np.array([[True, False, True], [False, False, True]])


def same(name, shapes, *arguments):
    """A function that takes NumPy's arguments."""
    return lambda *x: getattr(f, name)(*x, *arguments), lambda *x: getattr(np, name)(*x, *arguments), shapes


def joined(name, shapes, axis):
    return lambda *x: getattr(f, name)(x, axis), lambda *x: getattr(np, name)(x, axis=axis), shapes


def made(cls, *arguments, **settings):
    def call(*inputs):
        op = cls(*inputs, *arguments, **settings)
        return op.outputs if op.same_diff else op.exec()

    return call


def picked(index):
    return lambda x: f.getitem(x, index), lambda x: x[index], [(2, 3, 4)]


def assigned(index, shape):
    def reference(x, values):
        x = x.copy()
        x[index] = values
        return x

    return lambda x, values: f.setitem(x, index, values), reference, [(2, 3, 4), shape]


def added(index, shape):
    def reference(x, values):
        x = x.copy()
        np.add.at(x, index, values)
        return x

    return lambda x, values: f.scatter_add(x, index, values), reference, [(2, 3, 4), shape]


def product(a, b, flip_a=False, flip_b=False):
    return (
        lambda x, y: f.matmul(x, y, transpose_a=flip_a, transpose_b=flip_b),
        lambda x, y: (x.mT if flip_a and x.ndim > 1 else x) @ (y.mT if flip_b and y.ndim > 1 else y),
        [a, b],
    )


def ints(*values):
    return nd.array(list(values))


CASES = {
    "identity": (made(ops.Identity), lambda x: x, [(2, 3)]),
    "permute": (made(ops.Permute, (2, 0, -2)), lambda x: x.transpose(2, 0, 1), [(2, 3, 4)]),
    "permute by input": (lambda x: f.permute(x, ints(1, 2, 0)), lambda x: x.transpose(1, 2, 0), [(2, 3, 4)]),
    "transpose op": (made(ops.Transpose), np.transpose, [(2, 3, 4)]),
    "transpose": same("transpose", [(2, 3)]),
    "reshape": same("reshape", [(2, 3, 4)], (4, -1)),
    "reshape to a scalar": same("reshape", [(1, 1)], ()),
    "reshape by shape": (lambda x: f.reshape(x, f.flip(f.shape_of(x))), lambda x: x.reshape(3, 2), [(2, 3)]),
    "reshape mixed": (lambda x: f.reshape(x, [-1, f.shape_of(x)[0]]), lambda x: x.reshape(3, 2), [(2, 3)]),
    "expand_dims": same("expand_dims", [(2, 3)], (0, -1)),
    "squeeze": same("squeeze", [(1, 3, 1)]),
    "squeeze one": same("squeeze", [(1, 3, 1)], -1),
    "squeeze none": same("squeeze", [(1, 3)], ()),
    "broadcast_to": same("broadcast_to", [(3, 1)], (2, 3, 4)),
    "flip": same("flip", [(2, 3)]),
    "flip one": same("flip", [(2, 3)], -1),
    "roll": same("roll", [(2, 3)], 2),
    "roll axes": same("roll", [(3, 4)], (1, -1), (0, 1)),
    "tile": same("tile", [(2, 3)], (2, 1, 3)),
    "tile short": same("tile", [(2, 3)], 2),
    "tile none": same("tile", [(2, 3)], (0, 2)),
    "cumsum": same("cumsum", [(2, 3)]),
    "cumsum axis": same("cumsum", [(2, 3)], -1),
    "cumsum exclusive reverse": (
        lambda x: f.cumsum(x, 1, exclusive=True, reverse=True),
        lambda x: x @ np.tril(np.ones((3, 3)), -1),
        [(2, 3)],
    ),
    **{f"pad {m}": same("pad", [(2, 3)], ((1, 5), (2, 0)), m) for m in ("reflect", "symmetric", "edge", "wrap")},
    "pad constant": (
        lambda x: f.pad(x, (1, 2), constant_values=7),
        lambda x: np.pad(x, (1, 2), constant_values=7),
        [(2, 3)],
    ),
    "pad each axis": same("pad", [(2, 3)], [[1], [2]]),
    "pad op": (made(ops.Pad, [[1, 0], [0, 2]], mode="edge"), lambda x: np.pad(x, [[1, 0], [0, 2]], "edge"), [(2, 3)]),
    "concat": joined("concat", [(2, 3), (2, 0), (2, 1)], -1),
    "concat flat": joined("concat", [(2, 3), (4,)], None),
    "stack": joined("stack", [(2, 3), (2, 3)], -1),
    "unstack": (lambda x: f.unstack(x, 1, 3), lambda x: list(x.T), [(2, 3)]),
    "split": same("split", [(2, 6)], 3, 1),
    "split at": same("split", [(6, 2)], [1, 4, 9], -2),
    "split sizes": (made(ops.Split, num=3, sizes=[1, -1, 2]), lambda x: np.split(x, [1, 4]), [(6,)]),
    "slice": (made(ops.Slice, [0, 1], [1, -1]), lambda x: x[:1, 1:], [(2, 3)]),
    "slice by inputs": (lambda x: made(ops.Slice, ints(1, 0), [1, 2])(x), lambda x: x[1:, :2], [(2, 3)]),
    "gather": (lambda x: f.gather(x, [[2, 0], [-1, 2]], 1), lambda x: x[:, [[2, 0], [-1, 2]]], [(2, 3, 2)]),
    "gather one": (lambda x: f.gather(x, 1, -1), lambda x: x[:, 1], [(2, 3)]),
    "get basic": picked(S[1, ::-2, None, ...]),
    "get element": picked(S[1, -1, 0]),
    "get repeats": picked(S[[0, 0, 1], 1:]),
    "get apart": picked(S[[[0], [1]], :, [3, 3, 0]]),
    "get int apart": picked(S[0, :, [1, 1]]),
    "get across ellipsis": picked(S[:, [0, 1], ..., [2, 2]]),
    "get mask": picked(S[MASK, 1:3]),
    "get mask and ints": picked(S[MASK, [0, 0, 3]]),
    "get true": picked(S[True, 0]),
    "get nothing": picked(S[[], :]),
    "set basic": assigned(S[:, 1], (4,)),
    "set extra axes": assigned(S[0, 1], (1, 1, 4)),
    "set repeats": assigned(S[[0, 1, 0], 2], (3, 4)),
    "set mask": assigned(MASK, ()),
    "add basic": added(S[:, 1:], (4,)),
    "add repeats": added(S[[0, 1, 0], 2], (3, 1)),
    "add": (made(ops.Add), np.add, [(2, 1), (3,)]),
    "subtract": (made(ops.Subtract), np.subtract, [(2, 3), ()]),
    "multiply": (made(ops.Multiply), np.multiply, [(3,), (2, 3)]),
    "divide": (made(ops.Divide), np.divide, [(2, 3), (2, 1)]),
    "reverse subtract": (made(ops.ReverseSubtract), lambda x, y: y - x, [(2, 3), (3,)]),
    "reverse divide": (made(ops.ReverseDivide), lambda x, y: y / x, [(2, 3), (3,)]),
    "matmul": product((2, 3), (3, 4)),
    "matmul vectors": product((3,), (3,)),
    "matmul vector left": product((3,), (2, 3, 4), flip_a=True),
    "matmul vector right": product((2, 4, 3), (3,), flip_b=True),
    "matmul layer": product((2, 4, 3), (3, 2)),
    "matmul layer transposed": product((2, 4, 3), (2, 3), flip_b=True),
    "matmul batches": product((2, 1, 3, 2), (2, 4, 3), True, True),
    "matmul transposed": product((3, 2), (3, 4), flip_a=True),
    "im2col": (
        made(Unfold, kh=2, kw=1, sh=1, sw=2, ph=0, pw=0, dh=1, dw=1),
        lambda x: np.stack([x[:, :, None, :2, ::2], x[:, :, None, 1:, ::2]], 2),
        [(1, 2, 3, 3)],
    ),
    "col2im": (
        made(Fold, sh=1, sw=1, ph=0, pw=0, h=1, w=3, dh=1, dw=1),
        lambda x: (x.reshape(4) @ [[1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1]]).reshape(1, 1, 1, 3),
        [(1, 1, 1, 2, 1, 2)],
    ),
}
each_case = pytest.mark.parametrize(("ours", "reference", "shapes"), CASES.values(), ids=CASES)
KNOWLEDGE = {"all": lambda shape: shape, "rank": lambda shape: (None,) * len(shape), "nothing": lambda shape: None}
each_knowledge = pytest.mark.parametrize("known", KNOWLEDGE)


def listed(result):
    return list(result) if isinstance(result, (list, tuple)) else [result]


def sample(shapes, seed=0):
    generator = np.random.default_rng(seed)
    return [np.asarray(generator.uniform(0.5, 1.5, shape)) for shape in shapes]


def in_graph(ours, shapes, known):
    sd = nd.SameDiff()
    inputs = [sd.placeholder(f"x{i}", KNOWLEDGE[known](shape)) for i, shape in enumerate(shapes)]
    return sd, inputs, listed(ours(*inputs))


def run(sd, values, variables):
    names = [variable.name for variable in variables]
    results = sd.output({f"x{i}": value for i, value in enumerate(values)}, names)
    return [results[name] for name in names]


def symbolic_gradients(sd, loss, inputs):
    """Walks the graph with each op's own rule, so the rules see only the shapes that the graph knows."""
    totals = {id(loss): f.ones_like(loss)}
    for op in reversed(list(sd.ops)):
        if any(id(z) in totals for z in op.outputs):
            grads = op.diff([totals[id(z)] if id(z) in totals else f.zeros_like(z) for z in op.outputs])
            for arg, grad in zip(op.args, grads, strict=True):
                if grad is not None:
                    totals[id(arg)] = totals[id(arg)] + grad if id(arg) in totals else grad
    return [totals[id(x)] for x in inputs]


def cubed(outputs):
    return sum((z * z * z).sum() for z in listed(outputs))


def slope(function, values, directions, step=1e-5):
    ahead, behind = ([x + s * d for x, d in zip(values, directions, strict=True)] for s in (step, -step))
    return (function(ahead) - function(behind)) / (2 * step)


def dot(first, second):
    return sum((a * b).sum() for a, b in zip(first, second, strict=True))


@each_case
def test_arrays(engine, ours, reference, shapes):
    values = sample(shapes)
    inputs = [nd.array(value, order="F") for value in values]
    for got, expected in zip(listed(ours(*inputs)), listed(reference(*values)), strict=True):
        assert isinstance(got, nd.NDArray)
        np.testing.assert_allclose(got.numpy(), np.asarray(expected), rtol=1e-13, strict=True)
    for after, before in zip(inputs, values, strict=True):
        np.testing.assert_array_equal(after.numpy(), before)


@each_case
@each_knowledge
def test_inference(ours, reference, shapes, known):
    values = sample(shapes)
    sd, _, outputs = in_graph(ours, shapes, known)
    for variable, got, expected in zip(outputs, run(sd, values, outputs), listed(reference(*values)), strict=True):
        np.testing.assert_allclose(got, np.asarray(expected), rtol=1e-13, strict=True)
        assert variable.dtype == got.dtype
        if variable.shape is not None:
            assert all(size in (None, actual) for size, actual in zip(variable.shape, got.shape, strict=True))
        if known == "all" and all(op.op_name != "shape_of" and len(op.args) == 1 for op in sd.ops):
            assert variable.shape == got.shape
    for op in list(sd.ops):
        assert type(op)(*op.args, **json.loads(json.dumps(op.properties))).properties == op.properties


@each_case
@each_knowledge
def test_first_and_second_gradients_in_a_graph(ours, reference, shapes, known):
    values, directions = sample(shapes), sample(shapes, 1)
    sd, inputs, outputs = in_graph(ours, shapes, known)
    first = symbolic_gradients(sd, cubed(outputs), inputs)
    second = symbolic_gradients(sd, dot(first, directions), inputs)
    assert [grad.shape for grad in run(sd, values, first)] == shapes
    expected = slope(lambda at: cubed(reference(*at)), values, directions)
    assert dot(run(sd, values, first), directions) == pytest.approx(expected, rel=1e-6)
    others = sample(shapes, 2)
    expected = slope(lambda at: dot(run(sd, at, first), directions), values, others)
    assert dot(run(sd, values, second), others) == pytest.approx(expected, rel=1e-6)


@each_case
def test_gradients_at_run_time(engine, ours, reference, shapes):
    values, directions = sample(shapes), sample(shapes, 1)
    sd, inputs, outputs = in_graph(ours, shapes, "rank")
    feeds = {x.name: value for x, value in zip(inputs, values, strict=True)}
    grads = sd.calculate_gradients(feeds, list(feeds), loss=cubed(outputs))
    expected = slope(lambda at: cubed(reference(*at)), values, directions)
    assert dot(grads.values(), directions) == pytest.approx(expected, rel=1e-6)


def test_selected_shapes_match_numpy():
    generator = np.random.default_rng(0)
    entries = [
        0,
        -1,
        5,
        None,
        ...,
        S[:],
        S[1:],
        S[::-2],
        [0, 1],
        [[0], [1]],
        [0, 0, 1],
        MASK,
        MASK[0],
        True,
        np.array(1),
    ]
    x, valid = np.zeros((2, 3, 3, 2)), 0
    for _ in range(600):
        index = tuple(entries[i] for i in generator.integers(len(entries), size=generator.integers(5)))
        key, inputs = ops._custom.keys.encode(index)
        build = ops.DynamicCustomOp.by_name("get_item")
        try:
            expected = x[index].shape
        except IndexError:
            with pytest.raises(IndexError):
                build(x, *inputs, key=key).exec()
        else:
            valid += 1
            assert build(x, *inputs, key=key).calculate_output_shape() == [expected], index
    assert valid > 200


def test_known_sizes_survive_unknown_ones():
    sd = nd.SameDiff()
    x, w = sd.placeholder("x", (None, 3, 4)), sd.placeholder("w", (4, 5))
    rows = sd.placeholder("rows", (7,), np.int64)
    assert nd.matmul(x, w).shape == (None, 3, 5)
    assert nd.concat([x, x], -1).shape == (None, 3, 8)
    assert nd.stack([x, sd.placeholder("y", (2, None, 4))]).shape == (2, 2, 3, 4)
    assert nd.gather(x, rows, 1).shape == (None, 7, 4)
    assert x[:, 1:, rows].shape == (None, 2, 7)
    assert x[x > 0].shape == (None,)
    assert nd.pad(nd.tile(x, 2), 1).shape == (None, 5, 10)
    assert nd.moveaxis(x, 0, -1).shape == (3, 4, None)
    assert nd.swapaxes(x, 0, 1).shape == (3, None, 4)


def test_slice_bounds_and_masks_can_be_variables():
    sd = nd.SameDiff()
    x, count = sd.placeholder("x", (None,)), sd.placeholder("count", (), np.int64)
    head = x[:count]
    head[head > 1].rename("large")
    assert sd.output({"x": [3.0, 1.0, 2.0, 9.0], "count": 3}, ["large"])["large"].tolist() == [3, 2]


def test_functions_give_views_and_fuse(stats):
    x = nd.zeros((2, 3))
    nd.permute(nd.reshape(x, (3, 2)), 1, 0)[1, 0] = 5
    assert x.tolist() == [[0, 5, 0], [0, 0, 0]]
    stats.reset()
    result = ops.Multiply(ops.Add(x, 1).exec(), nd.array([1.0, 2.0, 3.0])).exec()
    assert result.tolist() == [[1, 12, 3], [1, 2, 3]]
    assert (stats.passes, stats.fallbacks) == (1, 0)


@pytest.mark.parametrize(
    ("build", "error", "cause"),
    [
        (lambda x: nd.reshape(x, (4, -1)), ValueError, "cannot reshape"),
        (lambda x: nd.squeeze(x, 0), ValueError, "squeeze"),
        (lambda x: nd.broadcast_to(x, (3,)), ValueError, "broadcast|dimensions"),
        (lambda x: nd.concat([x, nd.transpose(x)]), ValueError, "join|match"),
        (lambda x: nd.concat([x, x], 2), np.exceptions.AxisError, "axis 2"),
        (lambda x: nd.split(x, 2, 1), ValueError, "equal parts"),
        (lambda x: ops.Split(x, num=2, sizes=[1, 2]), ValueError, r"parts of \[1, 2\]"),
        (lambda x: ops.Slice(x, [1, 0], [2, 1]), ValueError, "leaves the shape"),
        (lambda x: nd.gather(x, [0.5]), TypeError, "integer indices"),
        (lambda x: nd.tile(x, -1), ValueError, "negative"),
        (lambda x: nd.pad(x, -1), ValueError, "negative"),
        (lambda x: nd.matmul(x, x), ValueError, "matmul"),
        (lambda x: f.getitem(x, 2), IndexError, "out of bounds"),
        (lambda x: f.getitem(x, 0.5), IndexError, "index must be"),
        (lambda x: f.setitem(x, 0, [1.0, 2.0]), ValueError, "broadcast"),
    ],
)
def test_mistakes_are_raised_at_their_line(engine, build, error, cause):
    for x in (nd.ones((2, 3)), nd.SameDiff().placeholder("x", (2, 3))):
        with pytest.raises(error, match=cause):
            build(x)
