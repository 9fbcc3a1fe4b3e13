"""A mask is used at once, on the whole arrays, or to compact first, by its size and density."""

import gc
import random
import tracemalloc

import numpy as np
import pytest
from conftest import tuned

import nd4jpy as nd
from nd4jpy._executioner import counters, tuning

LARGE = 1 << 21


def uniform(n, seed=0):
    return np.random.default_rng(seed).random(n)


def on_ndarrays(function):
    def run(*arrays):
        ours = [nd.array(each) for each in arrays]
        result = function(*ours)
        for each, changed in zip(arrays, ours, strict=True):
            each[...] = changed.numpy()
        return [np.asarray(each) for each in result]

    return run


def costly_update(x, mask):
    x[mask] = np.exp(np.sin(x[mask])) + 1
    return [x]


def costly_update_by_a_new_mask(x, limit):
    x = x * 2
    mask = x < 2 * limit
    x[mask] = np.exp(np.sin(x[mask])) + 1
    return [x]


def costly_call_with_where(x, limit):
    return [np.sin(x, out=x, where=x < limit)]


def elements_computed(function, *arguments):
    """The sizes of the passes that take a sine, once the answer is known to be NumPy's."""
    copies = [[np.copy(each) for each in arguments] for _ in range(3)]
    np.testing.assert_allclose(nd.fuse(function)(*copies[0]), function(*copies[1]), rtol=1e-14)
    return [each.elements for each in nd.explain(function, *copies[2]).passes if "sin" in each.ops]


@pytest.mark.parametrize("function", [costly_update, costly_update_by_a_new_mask, costly_call_with_where])
def test_a_costly_formula_is_computed_everywhere_only_under_a_dense_mask(function):
    x = uniform(LARGE // 2)
    for share, expected in ((0.001, []), (0.7, [x.size])):
        assert elements_computed(function, x, x < share if function is costly_update else share) == expected


def test_a_compacted_selection_still_fuses():
    x = uniform(LARGE // 2)
    assert elements_computed(costly_update, x, x < 0.03) == [np.count_nonzero(x < 0.03)]


def test_a_sparse_mask_compacts_first_in_the_engine(engine):
    x = uniform(4000)
    assert elements_computed(costly_update_by_a_new_mask, x, 0.01) == [np.count_nonzero(x < 0.01)]
    assert elements_computed(costly_update_by_a_new_mask, x, 0.9) == [x.size]


def test_a_modest_array_is_indexed_without_a_pass():
    def double(x, mask):
        x[mask] *= 2

    x = uniform(20_000)
    expected = np.where(x < 0.5, x * 2, x)
    counters.reset()
    with tuned(quick_size=x.size):  # so that the product is not queued either
        nd.fuse(double)(x, x < 0.5)
    assert (counters.passes, counters.fallbacks) == (0, 0)
    np.testing.assert_array_equal(x, expected)


def test_a_large_temporary_gets_no_memory_for_being_masked():
    def positive_total(x):
        y = x - 0.5
        return y[y > 0].sum()

    x = uniform(LARGE // 2)
    assert nd.fuse(positive_total)(x) == pytest.approx(positive_total(x), rel=1e-13)
    explanation = nd.explain(positive_total, x)
    assert len(explanation.passes) == 1 and explanation.passes[0].bytes_written < 100


def band(x, k):
    return (x > k / 50) & (x < k / 50 + 0.001)


SMALL_SELECTIONS = {
    "of an argument": lambda x, k: x[band(x, k)],
    "of a temporary": lambda x, k: (x + k)[band(x, k)],
    "with ops on it": lambda x, k: (x + k)[band(x, k)] * 2,
    "a view of one": lambda x, k: (x + k)[band(x, k)][::2],
    "complex": lambda x, k: (x + 1j * k)[band(x, k)],
    "rows": lambda x, k: (x + k).reshape(-1, 4)[band(x[::4], k)],
    "a column": lambda x, k: (x + k).reshape(-1, 4)[band(x[::4], k), 1],
    "by positions": lambda x, k: (x + k)[np.arange(0, x.size, 1000)],
}


@pytest.mark.parametrize("runner", [nd.fuse, on_ndarrays])
@pytest.mark.parametrize("select", SMALL_SELECTIONS.values(), ids=SMALL_SELECTIONS)
def test_small_selections_do_not_keep_their_sources(select, runner):
    def bands(x):
        return [select(x, k) for k in range(50)]

    x = uniform(400_000)
    with tuned(max_retained_bytes=8 * x.nbytes):
        nd.release_pool()
        tracemalloc.start()
        try:
            actual = runner(bands)(x)
            gc.collect()
            kept, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert kept < x.nbytes and peak < 16 * x.nbytes
    for ours, theirs in zip(actual, bands(x), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


STATEMENTS = [
    "m = a < {share}", "n = b < {share}", "m = ~m", "n = m", "m[::3] = False", "m &= n", "a += 1", "b *= 0.5",
    "a = a * 0.5", "b = a", "b = a[::-1]", "b = b - a", "a[m] = 0.25", "b[n] = a[7]", "a[m] *= 0.5", "a[m] += b[m]",
    "b[m] = np.sqrt(abs(a[m])) / 3", "a[n] = b[n]", "a[a < {share}] = b[a < {share}] * 2", "s = a[m]",
    "s = b[m] - a[m]", "s = (a + 1)[n]", "s = s * 2", "s += 1", "s = s[s < {share}]", "s = np.where(s > 0.5, s, -s)",
    "s = np.clip(s, 0.1, 0.8)", "s = s.astype(np.float32)", "s = s[::2]", "s[:1] = 9", "s[s > 0.5] = 1", "t = s",
    "t = s + 1", "t = a[m]", "t *= 3", "s = a[m]; a += 1; b[m] = s", "s = a[m]; m = m[::-1].copy(); a[m] = s",
    "kept.append(s)", "s = a[m] ** 2; t = s + b[m]; a[m] = t", "s = b[m]; m[...] = m[::-1].copy(); a[m] = s",
    "kept.append(np.asarray(len(t)))", "kept.append(np.asarray((a[m] > 0.5).sum()))",
    "kept.append(np.asarray(np.count_nonzero(s)))", "s = a.reshape(-1, 4)[m[::4]].ravel()",
    "a.reshape(-1, 4)[m[::4].copy(), 1] *= 2",
    # NumPy 2.0.0 does not notice that the values overlap their target, and reads some that it has overwritten.
    "a.reshape(-1, 4)[n[::4].copy()] = b[:4]" + ".copy()" * (np.__version__ == "2.0.0"),
    "np.add(a, b, out=a, where=m)", "np.copyto(b, 0.5, where=n)", "s = np.sin(a[m]) * 0 + a[m]",
    "a[m] = np.sin(b[m]) * 0 + b[m] / 2",
]  # fmt: skip


def program(seed):
    """Its ops are exact, so it must give NumPy's bits. A sine that is multiplied by zero only adds cost."""
    rng = random.Random(seed)
    lines = ["m, n, kept = a < {share}, b < {share}, []", "s = t = a[:8].copy()", *rng.choices(STATEMENTS, k=12)]
    lines = [line.format(share=rng.choice([0, 0.001, 0.05, 0.5, 0.5, 0.98, 9])) for line in lines]
    body = "\n    ".join([*lines, f"return [{', '.join(rng.sample('abmst', 3))}, *kept]"])
    return f"def run(a, b):\n    {body}"


@pytest.mark.parametrize("runner", [nd.fuse, on_ndarrays])
@pytest.mark.parametrize(("size", "seeds"), [(400, 300), (20_000, 100), (300_000, 30), (LARGE, 4)])
def test_random_programs_give_numpys_bits(size, seeds, runner):
    inputs = uniform(size, 1), uniform(size, 2)
    with tuned(small_size=0 if size < 1000 else tuning.small_size):
        for seed in range(size, size + seeds):
            namespace = {"np": np}
            exec(source := program(seed), namespace)
            ours, theirs = ([each.copy() for each in inputs] for _ in range(2))
            actual, expected = runner(namespace["run"])(*ours), namespace["run"](*theirs)
            for first, second in zip(actual + ours, expected + theirs, strict=True):
                assert first.dtype == second.dtype and np.array_equal(first, second), source
