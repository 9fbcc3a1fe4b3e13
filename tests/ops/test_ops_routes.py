"""An op whose checks are remembered does just what one that is checked in full does."""

import pickle

import numpy as np
import pytest

import nd4jpy as nd
from benchmarks.cases.legacy_ops import ELEMENTWISE, REDUCTIONS, extra_args, keys_of
from nd4jpy import ops
from nd4jpy._executioner import flush, queue_length
from nd4jpy.ops._core import routes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

VALUES = np.array([[0.5, 2.0, 3.0], [1.0, 0.25, 2.0]])
INPUTS = {
    "float64": lambda: nd.array(VALUES),
    "float32, transposed": lambda: nd.array(VALUES.T, np.float32, order="C").T,
    "float16": lambda: nd.array(VALUES, np.float16),
    "int8": lambda: nd.array(VALUES, np.int8),
    "bool": lambda: nd.array(VALUES > 1),
    "complex": lambda: nd.array(VALUES + 1j),
    "three axes": lambda: nd.array(np.arange(12.0).reshape(2, 3, 2), order="F"),
    "vector": lambda: nd.array(VALUES.ravel())[::-1],
    "broadcast": lambda: np.broadcast_to(nd.array(VALUES[0]), (2, 3)),
    "empty": lambda: nd.array(np.zeros((0, 3))),
    "scalar": lambda: nd.array(VALUES).sum(),
}
OUTPUTS = {
    "none": lambda x, result: None,
    "x": lambda x, result: x,
    "alike": lambda x, result: nd.array(np.zeros(result.shape, result.dtype)),
    "wider, with another axis": lambda x, result: nd.array(np.zeros((1, *result.shape), complex)),
}


def outcome(make, new_x, new_z):
    """All that a caller can see of two executions."""
    try:
        x = new_x()
        op = make(x, z=new_z(x, make(x, z=None).exec()))
        seen = []
        for _ in range(2):
            z = op.exec()
            assert z is op.z and (z.flags.writeable or z is x)
            seen.append((z.shape, z.dtype, z.ordering, str(z.tolist()), str(x.tolist()), op.num_processed))
        return seen
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        return type(error), str(error)


def assert_as_when_checked_in_full(cls, make, monkeypatch):
    cases = [(x, z) for x in INPUTS for z in OUTPUTS]
    found = [{(x, z): outcome(make, INPUTS[x], OUTPUTS[z]) for x, z in cases} for _ in range(2)]
    monkeypatch.setattr(cls, "_is_plain", False)
    assert found == [{(x, z): outcome(make, INPUTS[x], OUTPUTS[z]) for x, z in cases}] * 2


def settings_of(family, num):
    if family == "scalar":
        return [{"scalar": scalar} for scalar in (2, 0.5, 1000)]
    extras = {"extra_args": extra_args(family, num)}
    if family in REDUCTIONS:
        return [extras | more for more in ({}, {"dimensions": [-1]}, {"dimensions": [1, 0], "keepdims": True})]
    return [extras, extras | {"dimensions": [1]}] if family == "broadcast" else [extras]


@pytest.mark.parametrize(("family", "num"), keys_of(ELEMENTWISE) + keys_of(REDUCTIONS))
def test_a_numbered_op(family, num, monkeypatch):
    cls = ops.by_num(family, num)
    for settings in settings_of(family, num):

        def make(x, z, settings=settings):
            if family not in ("pairwise", "broadcast", "reduce3"):
                return cls(x, z=z, **settings)
            y = np.flip(x) if x.ndim else x
            return cls(x, y[0] if family == "broadcast" and y.ndim and y.size else y, z=z, **settings)

        with monkeypatch.context() as patch:
            assert_as_when_checked_in_full(cls, make, patch)


@pytest.mark.parametrize(
    ("cls", "more"),
    [
        (ops.Identity, lambda x: ()),
        (ops.Permute, lambda x: ()),
        (ops.Permute, lambda x: ([0, 1],)),
        (ops.Add, lambda x: (x,)),
        (ops.ReverseDivide, lambda x: (2,)),
        (ops.MatMul, lambda x: (x.T,)),
        (ops.RSubOp, lambda x: (2.5,)),
        (ops.SoftMax, lambda x: ()),
        (ops.CopyOp, lambda x: ()),
        (ops.Reshape, lambda x: ([3, -1],)),
        (ops.Reshape, lambda x: ([2, 3],)),
        (ops.Reshape, lambda x: ([1],)),
        (ops.Reshape, lambda x: (nd.array(x.shape[::-1]),)),
        (ops.ExpandDims, lambda x: ([-1],)),
        (ops.Squeeze, lambda x: ()),
        (ops.BroadcastTo, lambda x: ([1, 2, 3],)),
        (ops.Flip, lambda x: ()),
        (ops.Tile, lambda x: ([2],)),
        (ops.Slice, lambda x: ([1] * x.ndim, [-1] * x.ndim)),
        (ops.CumSum, lambda x: ()),
        (ops.Stack, lambda x: (x,)),
    ],
)
def test_other_ops(cls, more, monkeypatch):
    assert_as_when_checked_in_full(cls, lambda x, z: cls(x, *more(x), z=z), monkeypatch)


@pytest.mark.parametrize(
    ("cls", "more", "settings"),
    [
        (ops.Concat, lambda x: (), {}),
        (ops.Concat, lambda x: (x + 1, x[..., :1]), {"axis": -1}),
        (ops.Concat, lambda x: (x[:1].copy(), x.copy()), {}),
        (ops.Concat, lambda x: (x.astype(np.complex64),), {"axis": 1}),
        (ops.CumSum, lambda x: (), {"exclusive": True, "axis": -1}),
        (ops.CumSum, lambda x: (), {"axis": -1}),
        (ops.CumSum, lambda x: (), {"reverse": True}),
        (ops.Roll, lambda x: (), {"shift": 2}),
    ],
)
def test_ops_with_settings(cls, more, settings, monkeypatch):
    assert_as_when_checked_in_full(cls, lambda x, z: cls(x, *more(x), z=z, **settings), monkeypatch)


def twice(x, z):
    op = ops.ScalarAdd(x, scalar=1, z=z)
    return ops.FreeGridOp(op, op)


GRIDS = {
    "then a sum": lambda x, z: ops.PostulateMetaOp(s := ops.ScalarMultiplication(x, scalar=2), ops.Sum(s.z, z=z)),
    "after a mean": lambda x, z: ops.PostulateMetaOp(s := ops.Mean(x), ops.ScalarSubtraction(x, scalar=s.z, z=z)),
    "elementwise": lambda x, z: ops.InvertedPredicateMetaOp(s := ops.AddOp(x, x), ops.Abs(s.z, z=z)),
    "custom": lambda x, z: ops.FreeGridOp(s := ops.Permute(x), t := ops.Permute(s.z), ops.Add(t.z, x, z=z)),
    "one op twice": twice,
}


@pytest.mark.parametrize("name", GRIDS)
def test_a_grid(name, monkeypatch):
    found = [{(x, z): outcome(GRIDS[name], INPUTS[x], OUTPUTS[z]) for x in INPUTS for z in OUTPUTS} for _ in range(2)]
    monkeypatch.setattr(routes, "launch_grid", lambda grid: None)
    monkeypatch.setattr(routes, "new_output", lambda op: None)
    assert found == [{(x, z): outcome(GRIDS[name], INPUTS[x], OUTPUTS[z]) for x in INPUTS for z in OUTPUTS}] * 2


def test_a_remembered_grid_changes_nothing_if_its_last_op_is_unsound(monkeypatch):
    x, z = nd.array(VALUES), nd.array(VALUES)
    grid = ops.PredicateMetaOp(ops.ScalarAdd(x, scalar=1.0, z=x), ops.Negative(x, z=z))
    grid.exec()
    with monkeypatch.context() as patch:
        patch.setattr(ops.GridOp, "_check_executable", lambda self: pytest.fail("it was checked again"))
        grid.exec()
    z.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        grid.exec()
    assert x.tolist() == (VALUES + 2).tolist()


def test_a_kind_of_op_is_checked_once(monkeypatch):
    x = nd.array(VALUES)
    ops.AddOp(x, x, z=x).exec()
    monkeypatch.setattr(ops.AddOp, "_check_layout", lambda self: pytest.fail("it was checked again"))
    y = nd.array(VALUES)
    assert ops.AddOp(y, x, z=y).exec().tolist() == (3 * VALUES).tolist()


def test_what_differs_from_a_sound_op_is_still_refused():
    x, z = nd.array(VALUES), nd.array(VALUES)
    op = ops.SetRange(x, z=z, min=0, max=1)
    op.exec()
    with pytest.raises(ValueError, match="empty"):
        ops.SetRange(x, z=z, min=2, max=1)
    op.min = 2
    with pytest.raises(ValueError, match="empty"):
        op.exec()
    op.min, z.flags.writeable = 0, False
    with pytest.raises(ValueError, match="read-only"):
        op.exec()
    z.flags.writeable, z.shape = True, (3, 2)
    with pytest.raises(ValueError, match="z has shape"):
        op.exec()


def test_axes_in_an_array_are_read_each_time():
    x = nd.array(VALUES)
    assert [ops.Permute(x, nd.array(axes)).exec().shape for axes in ([0, 1], [1, 0])] == [(2, 3), (3, 2)]


def test_a_users_class_is_always_checked_and_run_by_its_own_methods():
    calls = []

    class Logged(ops.Tanh):
        def _check(self):
            calls.append("check")

        def forward(self, *inputs):
            calls.append("forward")
            return super().forward(*inputs)

    for _ in range(3):
        Logged(nd.array(VALUES)).exec()
    assert calls == ["check", "check", "forward"] * 3


def test_views_and_queued_readers_of_z_see_each_run_in_order():
    x = nd.array(VALUES)
    op = ops.Sum(x, dimensions=[0])
    op.exec(), op.exec()
    earlier = ops.Negative(op.z).exec()
    x += 1
    view = op.exec()[1:]
    x += 1
    op.exec()
    assert (earlier.tolist(), view.tolist()) == ([-1.5, -2.25, -5], [6.25, 9])


def test_errstate_acts_on_a_remembered_op():
    x = nd.array([-1.0])
    ops.Log(x).exec()
    with np.errstate(invalid="raise"), pytest.raises(FloatingPointError):
        ops.Log(x).exec()


def test_a_remembered_op_is_queued_and_pickles():
    x = nd.array(VALUES)
    for _ in range(2):
        flush()
        op = ops.ScalarAdd(x, scalar=1.0)
        op.exec()
        assert queue_length() == 1
    assert pickle.loads(pickle.dumps(op)).exec().tolist() == (VALUES + 1).tolist()


def test_a_function_with_a_kernel_runs_at_once_on_a_small_array():
    x = nd.array(VALUES)
    flush()
    result = nd.sigmoid(x)
    assert queue_length() == 0
    np.testing.assert_allclose(result, 1 / (1 + np.exp(-VALUES)))
