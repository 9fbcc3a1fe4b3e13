"""An op object that is replayed from a recording does just what its Python code would."""

import gc
import weakref

import numpy as np
import pytest

import nd4jpy as nd
from benchmarks.cases.legacy_ops import ELEMENTWISE, REDUCTIONS, extra_args, keys_of
from nd4jpy import ops
from nd4jpy._executioner import flush, queue_length

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

RUNS = 6  # enough for the checks to be remembered, then the inputs seen, then recorded, then replayed
LAYOUTS = {
    "dense": lambda values: nd.array(values)[1:4, :4].copy(),
    "strided": lambda values: nd.array(values, np.float32)[4:1:-1, ::2],
    "integers": lambda values: nd.array(values * 2, np.int32).T[:3, 1:5],
    "queued": lambda values: ops.Negative(nd.array(values[:3, :4])).exec(),
}


def outcome(make, x, y):
    try:
        z = make(x, y).exec()
    except (TypeError, ValueError, OverflowError) as error:
        return type(error), str(error)
    return z.shape, z.strides, z.dtype, z.flags.writeable, np.array(z).tobytes()


@pytest.mark.parametrize(("family", "num"), keys_of(ELEMENTWISE) + keys_of(REDUCTIONS))
def test_a_numbered_op_follows_new_values_and_layouts(family, num, monkeypatch):
    cls = ops.by_num(family, num)
    settings = {"scalar": 2} if family == "scalar" else {"extra_args": extra_args(family, num)}

    def make(x, y):
        if family == "broadcast":
            return cls(x, y[1], dimensions=[1])
        return cls(x, y, **settings) if family in ("pairwise", "reduce3") else cls(x, **settings)

    def outcomes():
        values = np.random.default_rng(0).uniform(-2, 2, (RUNS, 2, 5, 8))
        values[-1, :, 2, 2] = 0, 1e30
        return [outcome(make, layout(x), layout(y)) for x, y in values for layout in LAYOUTS.values()]

    found = outcomes()
    monkeypatch.setattr(cls, "_is_plain", False)
    assert found == outcomes()


def test_the_code_stops_running_and_the_queue_shows_no_trial(monkeypatch):
    x, lengths = nd.array(np.arange(14.0).reshape(7, 2)), []
    for _ in range(RUNS):
        flush()
        z = ops.LogSoftMax(x).exec()
        lengths.append(queue_length())
    assert len(set(lengths)) == 1
    monkeypatch.setattr(ops.LogSoftMax, "forward", lambda self, x: pytest.fail("it was not replayed"))
    assert ops.LogSoftMax(x).exec().tolist() == z.tolist()


def test_other_numbers_are_not_replayed():
    x = nd.array([-3.0, 0.5, 3.0])
    clip, fill = ops.ClipByValue(x, min=0.0, max=0.0), ops.ScalarSet(x, scalar=0.0)
    for number in [1.0, 2.0, 0.0, -0.0, 1, *np.linspace(0, 3, 20).tolist(), 1.0]:
        clip.max = fill.scalar = number
        for _ in range(RUNS):
            assert clip.exec().tolist() == np.clip([-3.0, 0.5, 3.0], 0, number).tolist()
            assert np.array(fill.exec()).tobytes() == np.full(3, number, float).tobytes()


def test_code_that_reads_values_goes_on_running():
    base = nd.array([2, 3])
    for _ in range(RUNS):
        assert ops.PowDerivative(base, extra_args=[3]).exec().tolist() == [12, 27]
        assert ops.PairwisePow(base, nd.array([2, 1])).exec().tolist() == [4, 3]
    with pytest.raises(ValueError, match="negative integer powers"):
        ops.PairwisePow(base, nd.array([2, -1])).exec()


@pytest.mark.parametrize("cls", [ops.IsMax, ops.Ones, ops.Reverse, ops.Identity, ops.Norm2])
def test_each_result_has_memory_of_its_own(cls):
    x = nd.array([[1.0, 3.0], [2.0, 0.0]])
    results = [cls(x).exec() for _ in range(RUNS)]
    expected = results[0].tolist()
    for z in results:
        assert z.tolist() == expected
        z[...] = 9
    assert x.tolist() == [[1, 3], [2, 0]]


def test_a_recording_holds_no_array_of_the_users():
    references = []
    for _ in range(RUNS):
        x = nd.array(np.arange(11.0))
        references += [weakref.ref(x), weakref.ref(ops.FirstIndex(x, extra_args=[3, 0, 3]).exec())]
    del x
    flush()
    gc.collect()
    assert not any(reference() is not None for reference in references)
