"""A graph that has run before skips its ops' Python code, and gives what it gave with it."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy import ops
from nd4jpy._base.peak_memory import peak_memory
from nd4jpy._executioner import counters, tuning
from nd4jpy.ops._custom.indexing import ScatterAdd
from nd4jpy.ops._custom.shapes import ShapeOf

RUNS = 6
rng = np.random.default_rng(0)
WEIGHTS = rng.standard_normal((8, 8))


@pytest.fixture(autouse=True, params=["all queued", "small ops at once"])
def regime(request):
    if request.param == "all queued":
        request.getfixturevalue("engine")


def shape_of(x):
    return ShapeOf(x).z


def attention():
    """With the shape arithmetic that exporters write."""
    sd = nd.SameDiff()
    x = sd.placeholder("x", (None, None, 8))
    target = sd.concat([shape_of(x)[:2] * 1, sd.constant(None, [2, 4])], 0)
    heads = sd.permute(ops.Reshape(x @ sd.constant("w", WEIGHTS), target).z, 0, 2, 1, 3)
    mixed = sd.permute(sd.softmax(heads @ sd.permute(heads, 0, 1, 3, 2), -1) @ heads, 0, 2, 1, 3)
    y = ops.Reshape(mixed, shape_of(x)).z
    return sd, sd.erf(y - y.mean(-1, keepdims=True))


def steps_of(sd):
    return [step for schedule in sd._schedules.values() for step in schedule._steps]


def test_every_run_gives_the_bits_of_a_first_run():
    _, y = attention()
    for shape in [(1, 3, 8), (2, 5, 8), (5, 2, 8), (0, 2, 8), (3, 300, 8)]:
        for run in range(2 * RUNS):
            x = rng.standard_normal(shape)
            x = x if run < RUNS else np.asfortranarray(x)[:, ::-1]
            np.testing.assert_array_equal(y.eval({"x": x}), attention()[1].eval({"x": x}), strict=True)


def test_a_warm_graph_runs_no_forward_and_plans_nothing(monkeypatch):
    sd, y = attention()
    feeds = {"x": rng.standard_normal((40, 60, 8))}
    for _ in range(RUNS):
        expected = y.eval(feeds)
    for cls in {type(op) for op in sd.ops}:
        monkeypatch.setattr(cls, "forward", lambda self, *inputs: pytest.fail(f"{self} ran"))
    counters.reset()
    np.testing.assert_array_equal(y.eval(feeds), expected)
    assert (counters.plans, counters.direct_ops, counters.fallbacks) == (0, 0, 0)


def test_shapes_and_indices_that_are_fed_are_read_each_time():
    sd = nd.SameDiff()
    x, shape, picks = sd.placeholder("x", (6,)), sd.placeholder("s", (2,), int), sd.placeholder("i", (2,), int)
    shaped = ops.Reshape(x + 1, shape).z
    results = [shaped.rename("shaped"), shape_of(shaped).rename("sizes"), sd.gather(x * 2, picks, name="picked")]
    for run in range(4 * RUNS):
        sizes = [(2, 3), (3, 2), (1, 6)][run % 3]
        found = sd.output({"x": np.arange(6.0), "s": sizes, "i": [run % 6, 0]}, results)
        assert found["shaped"].shape == tuple(found["sizes"]) == sizes
        assert found["picked"].tolist() == [run % 6 * 2, 0]
    with pytest.raises(IndexError, match="in 'picked' = gather"):
        sd.output({"x": np.arange(6.0), "s": sizes, "i": [6, 0]}, results)
    with pytest.raises(ValueError, match="in 'shaped' = reshape"):
        sd.output({"x": np.arange(6.0), "s": (4, 2), "i": [0, 0]}, results)


def test_an_op_that_reads_a_fed_index_never_cuts_the_pass_before_it():
    sd, waiting = nd.SameDiff(), []

    class Probe(ShapeOf):
        def forward(self, *inputs):
            waiting.append(nd.get_executioner().queue_length)
            return super().forward(*inputs)

    x = sd.placeholder("x")
    results = [x * x, Probe(sd.gather(sd.constant(None, WEIGHTS), sd.placeholder("i", dtype=int))).z]
    for _ in range(RUNS):
        sd.output({"x": np.ones(20000), "i": np.arange(3)}, results)
    assert waiting[0] > 0 and waiting == waiting[:1] * RUNS


def test_changing_a_result_does_not_change_a_remembered_value():
    sd = nd.SameDiff()
    sizes = shape_of(sd.placeholder("x")) + 1
    for wrap in [np.asarray, nd.array] * RUNS:
        found = sizes.eval({"x": wrap(np.zeros((2, 3)))})
        assert found.tolist() == [3, 4]
        found[...] = 0


@pytest.mark.parametrize("kind", ["var", "constant"])
def test_new_weights_take_effect(kind):
    sd = nd.SameDiff()
    w = getattr(sd, kind)("w", WEIGHTS)
    y, x = sd.placeholder("x") @ w.T, rng.standard_normal((3000, 8))
    for scale in (1, 2, 3):
        w.value = WEIGHTS * scale
        for _ in range(RUNS):
            np.testing.assert_allclose(y.eval({"x": x}), x @ WEIGHTS.T * scale, atol=1e-12)


def test_a_setting_that_is_changed_takes_effect():
    sd = nd.SameDiff()
    op, x = ops.ClipByValue(sd.placeholder("x"), min=0, max=1), np.linspace(-1, 5, 20000)
    for op.max in (1, 2, 3):
        for _ in range(RUNS):
            np.testing.assert_array_equal(op.z.eval({"x": x}), np.clip(x, 0, op.max))


def test_a_users_op_runs_once_each_time_and_on_real_values():
    seen = []

    class Noted(ShapeOf):
        def forward(self, *inputs):
            seen.append(inputs[0].tolist())
            return super().forward(*inputs)

    sd = nd.SameDiff()
    z = Noted(shape_of(sd.placeholder("x"))).z
    for _ in range(RUNS):
        z.eval({"x": np.zeros((2, 3))})
    assert seen == [[2, 3]] * RUNS


def test_random_ops_draw_each_time():
    sd = nd.SameDiff()
    z = ops.UniformDistribution(sd.placeholder("x")).z
    assert len({z.eval({"x": np.zeros(4)}).tobytes() for _ in range(RUNS)}) == RUNS


def test_errstate_acts_on_a_warm_graph():
    sd = nd.SameDiff()
    z = 1.0 / (shape_of(sd.placeholder("x")) - 2)
    for _ in range(RUNS):
        assert z.eval({"x": np.zeros(2)}).tolist() == [np.inf]
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        z.eval({"x": np.zeros(2)})


@pytest.mark.parametrize("limit", [3, 7])
def test_the_queue_may_fill_during_a_replay(limit):
    _, y = attention()
    feeds = {"x": rng.standard_normal((40, 60, 8))}
    for _ in range(RUNS):
        expected = y.eval(feeds)
    before, tuning.max_queued_ops = tuning.max_queued_ops, limit
    try:
        np.testing.assert_allclose(y.eval(feeds), expected, atol=1e-12)
    finally:
        tuning.max_queued_ops = before


def test_what_is_remembered_is_bounded_and_holds_no_feed():
    sd, y = attention()
    references = []
    for length in range(1, 80):
        for _ in range(3):
            x = np.ones((1, length, 8))
            references.append(weakref.ref(x))
            y.eval({"x": x})
    del x
    gc.collect()
    assert 0 < max(len(step.recordings) for step in steps_of(sd)) <= 32
    assert not any(reference() is not None for reference in references)


def test_threads_share_a_graph():
    feeds = [{"x": rng.standard_normal((1 + place % 3, 4 + 90 * (place % 2), 8))} for place in range(60)]
    expected = [attention()[1].eval(each) for each in feeds]
    _, y = attention()
    with ThreadPoolExecutor(4) as pool:
        for found, wanted in zip(pool.map(y.eval, feeds * 3), expected * 3, strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-12)


def test_a_trial_does_not_fill_all_that_a_column_spans():
    sd = nd.SameDiff()
    total = ScatterAdd(sd.placeholder("x", (None,)), sd.placeholder("u", (None,)), np.array([2, 0, 2]), key=["input"]).z
    feeds = {"x": np.zeros((64, 1_000_000))[:, 0], "u": np.ones(3)}
    results, peak = peak_memory(lambda: [total.eval(feeds) for _ in range(4)])
    assert all(result[:3].tolist() == [1, 0, 2] for result in results) and peak < 100 << 20
