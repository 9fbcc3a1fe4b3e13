"""A mistake raises at its line and names the values; the arrays and the ops queued around it are unharmed."""

import numpy as np
import pytest

import nd4jpy as nd
from nd4jpy._executioner import queue_length

AxisError = np.exceptions.AxisError

# Each gets a (30, 40) float64 array.
NUMPYS_MISTAKES = [
    (lambda a: a + a.T, ValueError, r"\(30,40\) \(40,30\)"),
    (lambda a: np.add(a, 1, out=a[1:]), ValueError, r"\(29,40\)"),
    (lambda a: a[0].__iadd__(a), ValueError, r"\(40,\).*\(30,40\)"),
    (lambda a: a.__setitem__(np.s_[:, :3], a), ValueError, r"\(30,40\).*\(30,3\)"),
    (lambda a: np.where(a > 0, a.T, 0), ValueError, r"\(40,30\)"),
    (lambda a: a @ a, ValueError, "30 is different from 40"),
    (lambda a: a.reshape(7, -1), ValueError, "size 1200"),
    (lambda a: np.concatenate([a, a.T]), ValueError, "size 40.*size 30"),
    (lambda a: np.broadcast_to(a, (3, 3)), ValueError, r"\(3,3\)"),
    (lambda a: a.sum(out=np.empty(3), axis=0), ValueError, ""),
    (lambda a: a[:0].max(), ValueError, "zero-size"),
    (lambda a: bool(a > 0), ValueError, "ambiguous"),
    (lambda a: a & a, TypeError, "bitwise_and"),
    (lambda a: a.__imul__(1j), TypeError, "complex128.*float64"),
    (lambda a: a.astype("int32").__itruediv__(2), TypeError, "float64.*int32"),
    (lambda a: a.astype("float7"), TypeError, "float7"),
    (lambda a: a.astype("float32", casting="safe"), TypeError, "float64.*float32"),
    (lambda a: a + "one", TypeError, "add"),
    (lambda a: a.astype("uint8") + 300, OverflowError, "300.*uint8"),
    (lambda a: a.astype("int32") ** (a.astype("int32") - 5), ValueError, "negative"),
    (lambda a: a.__setitem__(0, "text"), ValueError, "text"),
    (lambda a: np.broadcast_to(a, (2, 30, 40)).__iadd__(1), ValueError, "read-only"),
    (lambda a: a.sum(axis=2), AxisError, "axis 2 .* dimension 2"),
    (lambda a: a.argmax(axis=-3), AxisError, "axis -3"),
    (lambda a: a.cumsum(axis=5), AxisError, "axis 5"),
    (lambda a: a.mean(axis=(0, 0)), ValueError, "axis"),
    (lambda a: a.max(axis=0.5), TypeError, "float"),
    (lambda a: a.transpose(0, 2), AxisError, "axis 2"),
    (lambda a: a[30], IndexError, "index 30 .* axis 0 with size 30"),
    (lambda a: a.__setitem__((0, -41), 1), IndexError, "index -41 .* axis 1 with size 40"),
    (lambda a: a[0, 0, 0], IndexError, "3 were indexed"),
    (lambda a: a[1.5], IndexError, "only integers"),
    (lambda a: a[2**70], IndexError, ""),
    (lambda a: a[::0], ValueError, "zero"),
    (lambda a: a[a.T > 0], IndexError, "30.*40"),
    (lambda a: a[[0, 99]], IndexError, "index 99"),
    (lambda a: a[0][a.astype("int64") + 39], IndexError, "size 40"),
    (lambda a: np.take(a, a.astype("int64") + 1199), IndexError, "size 1200"),
    (lambda a: a.__setitem__(a > 0, [1, 2]), ValueError, "2 input values"),
    (lambda a: np.broadcast_to(a, (10**12, 30, 40)) + 1, MemoryError, r"1000000000000, 30, 40"),
    (lambda a: np.broadcast_to(a, (10**12, 30, 40)).copy(), MemoryError, r"1000000000000, 30, 40"),
    (lambda a: np.broadcast_to(a, (10**12, 30, 40)).cumsum(0), MemoryError, r"1000000000000, 30, 40"),
    (lambda a: np.broadcast_to(a, (10**12, 30, 40)).sum(2), MemoryError, r"1000000000000, 30"),
    (lambda a: np.broadcast_to(a[0, :1], (2**40, 1)) + np.broadcast_to(a[0, :1], 2**40), ValueError, "too (big|large)"),
]

OUR_MISTAKES = [
    (lambda a: nd.ops.by_num("transform", 987), ValueError, "transform.*987|987.*transform"),
    (lambda a: nd.ops.by_num("transfrom", 1), ValueError, "transfrom"),
    (lambda a: nd.get_executioner().exec(a), TypeError, "NDArray"),
    (lambda a: nd.get_executioner().exec(nd.ops.Sum(a, dimensions=[4])), AxisError, "4"),
    (lambda a: a.add(a.T), ValueError, r"30, ?40.*40, ?30"),
    (lambda a: a.permute(1, 1), ValueError, "axis"),
    (lambda a: nd.zeros((3, -1)), ValueError, "negative"),
    (lambda a: nd.empty(10**15), MemoryError, "1000000000000000"),
    (lambda a: nd.zeros(10**15), MemoryError, "1000000000000000"),
    (lambda a: nd.array([[1], [2, 3]]), ValueError, "inhomogeneous"),
    (lambda a: nd.set_num_threads(0), ValueError, "0"),
    (lambda a: nd.set_num_threads(-2), ValueError, "-2"),
    (lambda a: nd.set_num_threads(1.5), TypeError, "float|1.5"),
    (lambda a: nd.set_pool_limit(-1), ValueError, "-1"),
]


def numbered(mistakes):
    return pytest.mark.parametrize(("mistake", "kind", "words"), mistakes, ids=map(str, range(len(mistakes))))


def table():
    return np.arange(1200.0).reshape(30, 40) % 5


def survives(a, mistake, kind, words):
    a += 1
    doubled = a * 2
    with pytest.raises(kind, match=words or None):
        mistake(a)
    a *= 3
    return doubled + a


@numbered(NUMPYS_MISTAKES + OUR_MISTAKES)
def test_a_mistake_with_an_ndarray_of_ours(mistake, kind, words, engine):
    a, threads = nd.array(table()), nd.get_num_threads()
    assert survives(a, mistake, kind, words).tolist() == ((table() + 1) * 5).tolist()
    assert a.tolist() == ((table() + 1) * 3).tolist() and queue_length() == 0 and nd.get_num_threads() == threads


@numbered(NUMPYS_MISTAKES)
def test_a_mistake_in_a_fused_function(mistake, kind, words, engine):
    ours, numpys = table(), table()
    assert (nd.fuse(survives)(ours, mistake, kind, words) == survives(numpys, mistake, kind, words)).all()
    with pytest.raises(kind):
        nd.fuse(lambda a: mistake(a.__isub__(2)))(ours)
    assert (ours == numpys - 2).all(), "the write before the mistake has landed"
