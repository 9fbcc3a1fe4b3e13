"""Writes under nd.grad: every name for the memory sees them, as in NumPy, or the code is refused."""

import numpy as np
import pytest
from finite_differences import check_gradients, weighted_loss

import nd4jpy as nd

X = np.random.default_rng(5).uniform(0.2, 1.0, (3, 4))


def in_place_operators(x):
    alias = x
    x *= x
    x += 1
    x /= alias[0]
    x **= 1.5
    return alias


def scalars_are_replaced(x):
    total = first = x[0, 0]
    total += x.sum()
    x[0, 0] = 5
    return total, first, x


def write_into_a_view(x):
    row, column = x[1], x.T[2]
    row *= x[0]
    column[::2] = np.exp(row[:2])
    return x, row, column


def write_under_a_view(x):
    flat, window = x.reshape(-1), x[1:, ::-1][:, 1:]
    before = window * 2
    x[2] = x[0] * x[1]
    flat[5] **= 2
    return before, window, flat


def overlapping_update(x):
    x[1:] += x[:-1]
    x[:, 1:] *= x[:, :-1]
    x[0], x[1] = x[1], x[0]
    return x


def masks_and_indices(x):
    x[x > 0.8] = 0
    x[x < 0.4] *= 3
    x[[0, 2, 0], [1, 1, 1]] = x[1, :3] ** 2
    x[[1, 1]] += x[0]
    return x


def copies_stay_apart(x):
    copies = [x.copy(), x.flatten(), x[[0, 1]], x.astype(float), np.roll(x, 0), np.diff(x, 0), +x, np.tile(x, 1)]
    for each in copies:
        each *= 2
    x += 1
    return [x, *copies]


def fill_a_new_array(x):
    out = np.zeros_like(x, shape=(5,))
    rest = out[1:]
    for i in range(4):
        rest[i] = out[i] * 0.5 + x[:, i].prod()
    counts = np.zeros_like(x, dtype=int)
    counts[0] = 3 * x[0]
    return out, counts * x


def out_arguments(x):
    y = np.ones_like(x)
    np.multiply(x, x, out=y[::-1])
    np.divide(y, np.where(x > 0.5, x, 0), out=y, where=x > 0.5)
    np.clip(x, 0.3, 0.9, out=x)
    np.sum(y, axis=0, out=x[0])
    return x, y


def functions_that_write(x):
    np.add.at(x, ([0, 0, 1], [1, 1, 2]), x[2, :3])
    np.fill_diagonal(x, x[2, 3])
    np.copyto(x[0], x[1] ** 2, where=[True, False, False, True])
    x[2].sort()
    x[:, 3].fill(x[0, 1])
    return x


def functions_that_put(x):
    np.put(x, [-1, 5, 0], x[1, 2:] ** 2)
    np.putmask(x, x > 0.8, x[0] / 2)
    np.put_along_axis(x, np.array([[1], [0], [3]]), x[:, 2:3] * x[0, 0], 1)
    x[1, :2] = [x[2, 2], 3]
    return x


def reads_between_writes(x):
    x[0] = 1
    element, row, whole = x[1, 1], x[2], x * x
    x[1, 1] = element * element
    product = x[2] * x[1]
    x[2] = product[None]
    x[0][1] *= x[2, 3]
    x[1:, 0] = x[0, 1]
    x[...] = x[::-1]
    return x, element, row, whole, product


def an_array_without_axes(x):
    total = np.zeros_like(x, shape=())
    alias = total
    total[...] = x[0, 0] ** 2
    total += x[1, 1]
    total[()] = total * total
    return alias


def views_from_functions(x):
    left, right = np.split(x, 2, axis=1)
    left *= right
    np.flip(x, 0)[0] += 1
    np.expand_dims(x, 0).swapaxes(0, 2)[1] *= 2
    x.ravel()[::5] = 0
    return x, left


def a_buffer_that_is_reused(x):
    buffer, index, total = np.empty((600, 4)), np.zeros(2, int), 0
    for step in (1, 1, 2):
        buffer[:], index[:] = step / 600, step
        total = total + (x[step] * buffer).sum() + np.dot(buffer, x[0]).sum() + (buffer @ x[1]).sum() + x[index].sum()
    buffer[:] = 0
    return total


@pytest.mark.parametrize("queued", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        *(in_place_operators, scalars_are_replaced, write_into_a_view, write_under_a_view, overlapping_update),
        *(masks_and_indices, copies_stay_apart, fill_a_new_array, out_arguments, functions_that_write),
        *(functions_that_put, reads_between_writes, an_array_without_axes, views_from_functions),
        a_buffer_that_is_reused,
    ],
)
def test_writes_mean_what_they_do_in_numpy(function, queued, request):
    if queued:
        request.getfixturevalue("engine")
    check_gradients(weighted_loss(function), [X], weighted_loss(lambda x: function(x.copy())))


def random_program(seed, x):
    rng, names = np.random.default_rng(seed), [x]
    for _ in range(10):
        a, b = (names[rng.integers(len(names))] for _ in range(2))
        start = int(rng.integers(len(a)))
        match rng.integers(9):
            case 0:
                names.append(a[start :: int(rng.choice([1, -1, 2]))])
            case 1:
                names.append(a.T)
            case 2:
                names.append(a[start] if a.ndim > 1 else a[:, None])
            case 3:
                names.append(np.tanh(a) * b.mean())
            case 4:
                a *= np.cos(b.sum())
            case 5:
                a[start] = b.mean() ** 2
            case 6:
                a[start:] += np.sin(a[::-1][start:])
            case 7:
                x[start % 3] = x[2 - start % 3] * x[0, start % 4]
            case 8:
                x[1, start % 4] *= x[2, 1]
    return names


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_of_views_and_writes(seed):
    loss = weighted_loss(lambda x: random_program(seed, x))
    check_gradients(loss, [X], lambda x: loss(x.copy()))


def test_an_operand_of_an_nd_function_may_change_afterwards(engine):
    def f(x):
        plain, lazy = np.full(4, 2.0), nd.array(np.full(4, 3.0))
        y = nd.multiply(x, plain) * lazy
        plain[:], lazy[:] = 0, 0
        return y.sum()

    value, gradient = nd.value_and_grad(f)(np.ones(4))
    assert (value, gradient.tolist()) == (24, [6] * 4)


@pytest.mark.parametrize("kind", [np.array, nd.array, lambda a: nd.asarray(a.copy())], ids=["numpy", "own", "wrapped"])
@pytest.mark.parametrize("product", [np.matmul, lambda a, x: (a * x).sum(1)], ids=["matmul", "multiply"])
def test_another_argument_may_be_changed_after_its_use(kind, product):
    def f(x, a):
        first = product(a, x)
        a *= 2
        second = product(a, x)
        np.asarray(a)[:] = 0
        return first.sum() + second.sum()

    matrix = np.random.default_rng(0).normal(size=(150, 150))
    np.testing.assert_allclose(nd.grad(f)(np.ones(150), given := kind(matrix)), 3 * matrix.sum(0))
    assert not given.any()


@pytest.mark.parametrize("kind", [np.array, nd.array])
def test_one_array_may_be_two_arguments(kind):
    def f(x, y):
        squares = x * x
        y += 1
        return squares.sum()

    both = kind(X)
    np.testing.assert_allclose(nd.grad(f)(both, both), 2 * X)


def test_a_traced_value_cannot_be_added_into_an_ndarray_of_ours():
    with pytest.raises(nd.LostGradientError, match="plain array"):
        nd.grad(lambda x: nd.zeros(x.shape).__iadd__(x))(X)


@pytest.mark.parametrize("take", [lambda x: x[:, :2].reshape(-1), np.diagonal, lambda x: np.einsum("ij->ji", x)])
def test_writes_are_refused_where_sharing_is_unknown(take):
    def write_the_result(x):
        take(x)[0] = 0

    def write_the_source(x):
        taken = take(x)
        x[0] = 0
        return taken.sum()

    for function in (write_the_result, write_the_source):
        with pytest.raises(nd.LostGradientError, match="shares memory"):
            nd.grad(function)(X)


def test_bad_writes_fail_as_in_numpy():
    with pytest.raises(ValueError, match="read-only"):
        nd.grad(lambda x: np.broadcast_to(x, (2, 3, 4)).fill(0))(X)
    with pytest.raises(ValueError, match="broadcast"):
        nd.grad(lambda x: x[0].__iadd__(x))(X)
    with pytest.raises(TypeError, match="same_kind"):
        nd.grad(lambda x: np.zeros_like(x, dtype=int).__iadd__(x))(X)
