"""The buffer protocol, DLPack, pickle and copy, on values that are still queued."""

import copy
import pickle

import numpy as np
import pytest

import nd4jpy as nd

pytestmark = pytest.mark.usefixtures("engine")

VALUES = np.arange(12.0).reshape(3, 4)
each_layout = pytest.mark.parametrize(
    "view", [lambda a: a, lambda a: a.T, lambda a: a[::2, 1::2], lambda a: a[:0], lambda a: a[1, 2, ...]]
)


@each_layout
@pytest.mark.parametrize("export", [lambda a: np.asarray(memoryview(a)), np.from_dlpack])
def test_an_export_shares_memory_both_ways(view, export):
    array = view(nd.array(VALUES) * 2)
    exported = export(array)
    np.testing.assert_array_equal(exported, view(VALUES * 2), strict=True)
    array.addi(1)
    np.testing.assert_array_equal(exported, view(VALUES * 2 + 1))
    if exported.flags.writeable:  # older NumPy takes DLPack as read-only
        before = array.neg()
        exported[...] = 0
        np.testing.assert_array_equal(before, -view(VALUES * 2 + 1))
        assert not array.any()


def test_a_read_only_array_gives_a_read_only_buffer():
    assert memoryview(np.broadcast_to(nd.ones(2), (2, 2))).readonly


def pickled(version):
    return lambda array: pickle.loads(pickle.dumps(array, version))


@each_layout
@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, pickled(2), pickled(5)])
def test_a_clone_has_the_values_and_memory_of_its_own(view, clone):
    array = view(nd.array(VALUES, np.float32) * 2)
    twin = clone(array)
    array.assign(0)
    assert type(twin) is nd.NDArray and twin.ordering == array.ordering
    np.testing.assert_array_equal(twin.addi(1).numpy(), view(np.float32(VALUES) * 2 + 1), strict=True)


@pytest.mark.parametrize(
    "dtype",
    [
        "V8",
        [("a", "<i4"), ("b", "V4")],
        [(("title", "a"), "<i8")],
        {"names": ["a"], "formats": ["<i2"], "offsets": [2], "itemsize": 8},
        {"names": ["a", "b"], "formats": ["<i4", "<i4"], "offsets": [4, 0]},
        "M8[s]",
        ">i8",
        "S8",
    ],
)
@pytest.mark.parametrize("convert", [np.array, np.asarray])
def test_any_dtype_comes_back_to_numpy_as_it_was(convert, dtype):
    values = np.arange(1, 13).view(dtype)
    np.testing.assert_array_equal(convert(nd.array(values)), values, strict=True)
