import math

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy import ops

N = 40_000


def normal_cdf(x):
    return 0.5 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))


def truncated_cdf(x):
    return (normal_cdf((x - 10) / 2) - normal_cdf(-2)) / (1 - 2 * normal_cdf(-2))


@pytest.fixture(autouse=True)
def seeded():
    nd.get_random().set_seed(7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("num", "extra_args", "cdf"),
    [
        (0, None, lambda x: x),
        (0, [-2, 6], lambda x: (x + 2) / 8),
        (6, [3, 2], lambda x: normal_cdf((x - 3) / 2)),
        (10, [1, 0.5], lambda x: normal_cdf((np.log(x) - 1) / 0.5)),
        (11, [10, 2], truncated_cdf),
        (13, [4], lambda x: 1 - np.exp(-4 * x)),
    ],
)
def test_continuous_distributions(num, extra_args, cdf, dtype):
    z = np.zeros((2, N), dtype)[:, ::2]
    ops.by_num("random", num)(z=z, extra_args=extra_args).exec()
    levels = cdf(np.sort(z.ravel().astype(float)))
    assert 0 <= levels[0] and levels[-1] <= 1
    assert np.abs(levels - np.arange(N) / N).max() < 2 / math.sqrt(N)  # Kolmogorov-Smirnov, p < 0.001
    assert abs(np.corrcoef(z)[0, 1]) < 0.03


@pytest.mark.parametrize(
    ("make", "chances"),
    [
        (lambda: ops.BernoulliDistribution(shape=N, prob=0.3), {0: 0.7, 1: 0.3}),
        (lambda: ops.BernoulliDistribution(np.full(N, 0.9)), {0: 0.1, 1: 0.9}),
        (lambda: ops.BinomialDistribution(shape=N, trials=2, probability=0.5), {0: 0.25, 1: 0.5, 2: 0.25}),
        (lambda: ops.BinomialDistribution(y=[1, 0.2, 0.5], z=np.zeros(N), trials=3), {1: 0.4, 2: 0.5, 3: 0.1}),
        (lambda: ops.BinomialDistributionEx(y=np.tile([0, 1.0], N // 2), trials=5), {0: 0.5, 5: 0.5}),
        (lambda: ops.Choice([5.0, 6, 7, 8], [0, 0.25, 0.25, 0.1], shape=N), {6: 0.25, 7: 0.25, 8: 0.5}),
        (lambda: ops.DropOut(np.full(N, 3.0), extra_args=[0.8, N]), {0: 0.2, 3: 0.8}),
        (lambda: ops.by_num("transform", 43)(np.full(N, 3.0), p=0.8), {0: 0.2, 3: 0.8}),
        (lambda: ops.DropOutInverted(np.full(N, 3.0), p=0.25), {0: 0.75, 12: 0.25}),
        (lambda: ops.by_num("transform", 44)(np.full(N, 3.0), extra_args=[0.25, N]), {0: 0.75, 12: 0.25}),
        (lambda: ops.AlphaDropOut(np.full(N, 3.0), extra_args=[0.6, 2, 1, -1]), {-1: 0.4, 7: 0.6}),
        (lambda: ops.ProbabilisticMerge(np.zeros(N), np.ones(N), probability=0.1), {0: 0.9, 1: 0.1}),
    ],
)
def test_discrete_distributions(make, chances):
    op = make()
    values, counts = np.unique(op.exec().numpy(), return_counts=True)
    assert dict(zip(values.tolist(), counts / N, strict=True)) == pytest.approx(chances, abs=0.01)
    assert op.num_processed == N


def test_a_mean_for_each_element():
    means = np.array([0.0, 100.0, -50.0])
    z = ops.TruncatedNormalDistribution(y=means, z=np.zeros((500, 3))).exec().numpy()
    assert 1.5 < np.abs(z - means).max() <= 2


def test_uniform_never_reaches_its_end():
    assert ops.UniformDistribution(shape=N, dtype=np.float16).exec().numpy().max() < 1
    assert (
        ops.UniformDistribution(shape=N, dtype=np.float32, **{"from": 2**23, "to": 2**23 + 4}).exec().max() < 2**23 + 4
    )


def test_linspace():
    assert ops.Linspace(z=nd.ones(4), n=3, from_=2, to=3).exec().tolist() == [2, 2.5, 3, 1]
    assert ops.Linspace(from_=1, to=3, n=5).exec().tolist() == [1, 1.5, 2, 2.5, 3]
    assert ops.Linspace(z=nd.zeros(1), extra_args=[4, 9]).exec().tolist() == [4]
    assert ops.Linspace(z=nd.zeros((2, 2), order="F"), extra_args=[0, 3]).exec().tolist() == [[0, 1], [2, 3]]


def test_the_stream_ignores_threads_fusion_and_layout():
    def program(threads, read_each_step, order):
        nd.set_num_threads(threads)
        nd.get_random().set_seed(3)
        noise = ops.GaussianDistribution(shape=(500, 400)).exec().copy(order=order)
        if read_each_step:
            noise.numpy()
        return (ops.DropOutInverted(noise * 2, p=0.5).exec() + nd.rand(400)).numpy()

    before = nd.get_num_threads()
    try:
        np.testing.assert_array_equal(program(1, True, "C"), program(3, False, "F"))
    finally:
        nd.set_num_threads(before)


def test_each_execution_draws_afresh_unless_seeded():
    op, fixed = ops.UniformDistribution(shape=4), ops.UniformDistribution(shape=4, seed=1)
    assert op.exec().tolist() != op.exec().tolist()
    assert fixed.exec().tolist() == fixed.exec().tolist() == fixed.dup().exec().tolist()


def test_in_place_empty_nan_and_n(engine):
    x = nd.array([np.nan] * 50 + [1.0] * 50, np.float32)
    assert ops.DropOut(x, z=x, p=0.0, n=50).exec() is x
    assert x.tolist() == [0] * 50 + [1] * 50
    assert ops.BernoulliDistribution(x, z=x, prob=1.0).exec().tolist() == [1] * 100
    assert ops.DropOut(nd.zeros((0, 3)), p=0.5).exec().shape == (0, 3)
    assert ops.TruncatedNormalDistribution(shape=(0, 3)).exec().shape == (0, 3)


def test_the_gradient_sees_the_same_draws_even_at_zero():
    x = np.zeros(200)
    op = ops.AlphaDropOut(x, p=0.5, a=2, b=0, alpha_prime=1)
    kept = op.exec().numpy() == 0
    np.testing.assert_array_equal(op.diff([np.ones(200)])[0].numpy(), 2 * kept)

    def loss(x):
        return ops.DropOutInverted(x, p=0.5).z.sum()

    value, grad = nd.value_and_grad(loss)(np.arange(200.0))
    assert set(grad.tolist()) == {0, 2} and value == grad @ np.arange(200.0)


def test_a_graph_draws_at_every_run():
    sd = nd.SameDiff()
    ops.DropOut(sd.constant("ones", np.ones(100)), p=0.5).z.rename("dropped")
    ops.GaussianDistribution(sd, shape=3).z.rename("noise")
    ops.BernoulliDistribution(sd, shape=100, prob=0.5).z.rename("coins")
    first, second = (sd.output({}, ["dropped", "noise", "coins"]) for _ in range(2))
    assert all((first[name] != second[name]).any() for name in first)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda z: ops.DropOut(z, z=z), "missing the extra arg 'p'"),
        (lambda z: ops.DropOut(z, z=z, p=1.5), "p from 0 to 1"),
        (lambda z: ops.GaussianDistribution(z=z, stddev=-1), "stddev"),
        (lambda z: ops.GaussianDistribution(y=np.ones(3), z=z), "shape"),
        (lambda z: ops.ExponentialDistribution(z=z, lambda_=0), "rate above 0"),
        (lambda z: ops.BernoulliDistribution([0.5, np.nan], z=z), "probabilities from 0 to 1"),
        (lambda z: ops.BinomialDistribution(y=[0.5], z=z, trials=2), "for each trial"),
        (lambda z: ops.Choice([1.0, 2.0], [1.0], z=z), "one probability for each"),
        (lambda z: ops.ProbabilisticMerge(z, np.ones(3), z=z, probability=0.5), "one shape"),
        (lambda z: ops.UniformDistribution(z=z, n=3), "outside the length"),
        (lambda z: ops.UniformDistribution(), "needs z, a shape"),
    ],
)
def test_bad_arguments_change_nothing(make, cause):
    z = nd.array([1.0, 2.0])
    with pytest.raises(ValueError, match=cause):
        make(z).exec()
    assert z.tolist() == [1, 2]
