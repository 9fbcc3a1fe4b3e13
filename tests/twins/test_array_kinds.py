"""Memory maps, subclasses, nd4jpy's own arrays and many selections, inside a followed call."""

import tracemalloc

import numpy as np
import pytest
from agreement import assert_same

import nd4jpy as nd

X = np.linspace(1, 2, 50_000)


@pytest.fixture
def path(tmp_path):
    X.tofile(tmp_path / "values")
    return tmp_path / "values"


def test_two_maps_of_one_file_are_aliases(path, stats):
    def f(writer, reader):
        before = reader * 2
        writer[5] = 100
        writer += 1
        return before[5], (reader * 1)[5]

    assert nd.fuse(f)(np.memmap(path, float, "r+"), np.memmap(path, float, "r")) == (X[5] * 2, 101)
    assert stats.passes >= 2


def test_views_and_copies_of_a_memory_map_keep_its_class(path, engine):
    def f(a):
        results = a.copy(), a.astype("f4"), np.zeros_like(a), a.flatten(), np.flip(a), np.reshape(a, (-1, 10)), a * 2
        return [type(each) for each in results]

    assert nd.fuse(f)(np.memmap(path, float, "r")) == f(np.memmap(path, float, "r"))


@pytest.mark.parametrize("function", [np.fliplr, np.transpose])
def test_numpys_view_functions_may_call_a_subclass_that_reads(function, engine):
    class Copying(np.ndarray):
        def __getitem__(self, key):
            return np.asarray(self)[key].copy()

        def transpose(self, *axes):
            return np.asarray(self).T.copy()

    def f(x):
        return function((x * 2).reshape(-1, 10).view(Copying))

    assert_same(nd.fuse(f)(X), f(X))


def test_an_op_object_writes_into_a_pending_ndarray_in_the_same_pass(stats):
    def f(x):
        z = np.zeros(len(x))
        nd.get_executioner().exec(nd.ops.ScalarMultiplication(x + 1, z=z, scalar=2.0))
        return z

    nd.get_executioner(), nd.ops.ScalarMultiplication  # noqa: B018
    assert_same(nd.fuse(f)(X), (X + 1) * 2)
    assert stats.passes == 1


def test_a_complex_number_takes_a_float64_for_a_float(engine):
    def f(x):
        return 1j * (x * 2).max(), (x * 2).max() * 1j

    assert_same(nd.fuse(f)(X), f(X))


def test_a_class_need_not_be_hashable(engine):
    class Unhashable(type):
        def __eq__(cls, other):
            return cls is other

    class Holder(metaclass=Unhashable):
        pass

    def f(x):
        doubled, holder = x * 2, Holder()
        holder.doubled = doubled
        return holder.doubled

    assert_same(nd.fuse(f)(X), X * 2)


def test_recursion_may_go_nearly_as_deep_as_plainly(engine):
    def descend(depth, x):
        return descend(depth - 1, x + 1) if depth else x

    assert_same(nd.fuse(descend)(850, X[:9]), descend(850, X[:9]))


def test_many_live_selections_do_not_each_keep_a_copy_of_their_source():
    x = np.linspace(0, 1, 1_000_000)
    tracemalloc.start()
    try:
        groups = nd.fuse(lambda: [x[x > 0.999] for _ in range(60)])()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_same(groups, [x[x > 0.999]] * 60)
    assert peak < 10 * x.nbytes


@pytest.mark.parametrize("model", [np.ones(()), np.ones(3), np.ones((2, 3)).T], ids=["0-d", "1-d", "2-d"])
@pytest.mark.parametrize("order", "CFAK")
def test_an_array_like_another_takes_a_new_shape_in_numpys_order(model, order, engine):
    def f(a):
        return np.ones_like(a, shape=(5, 6, 2), order=order), np.zeros_like(a, shape=(4, 5), order=order)

    assert_same(nd.fuse(f)(model), f(model))
