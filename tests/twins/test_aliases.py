"""Memory and containers that have a second name stay in step, under `nd.fuse` and `nd.grad`."""

import collections
import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import following
import numpy as np
import pytest
from following import each_line, each_size, function_of

import nd4jpy as nd

N = 120_000


def agree(scenario):
    """`scenario(fuse)` gives equal results of one type, whether `fuse` is `nd.fuse` or does nothing."""
    want, got = scenario(lambda function: function), scenario(nd.fuse)
    assert type(got) is type(want), f"a {type(got).__name__}, where NumPy gives a {type(want).__name__}"
    assert np.shape(got) == np.shape(want), f"shape {np.shape(got)}, where NumPy gives {np.shape(want)}"
    assert np.array_equal(got, want), f"{np.ravel(got)[:4]}..., where NumPy gives {np.ravel(want)[:4]}..."


def test_isinstance_in_numpy():
    """NumPy's own code sees an argument as an ndarray, so polyval evaluates every polynomial at every point."""
    coefficients = np.arange(2.0 * N).reshape(2, N)
    agree(lambda fuse: fuse(lambda x, c: np.polynomial.polynomial.polyval(x[:1], c))(np.ones(N), coefficients))


def test_isinstance_in_scipy():
    """SciPy sees `output=` as an ndarray, so `label` fills it and returns only the count."""
    ndimage = pytest.importorskip("scipy.ndimage")

    def count_regions(image, labels):
        return ndimage.label(image > 0, output=labels)

    agree(lambda fuse: fuse(count_regions)(np.arange(N) % 3, np.zeros(N, np.int32)))


def test_isinstance_in_numpy_testing():
    """np.testing.assert_equal accepts two equal arrays."""
    compare = nd.fuse(lambda x, factor: np.testing.assert_equal(x + x, x * factor))
    compare(np.ones(N), 2)
    with pytest.raises(AssertionError):
        compare(np.ones(N), 3)


def test_dict_changed_by_a_callback():
    """The body sees what a callback has put into a dict argument."""

    def descend(state, callback):
        for _ in range(3):
            state["w"] -= state["rate"]
            callback()
        return state["w"]

    def scenario(fuse):
        state = {"w": np.zeros(N), "rate": 8.0}
        return fuse(descend)(state, lambda: state.update(rate=state["rate"] / 2))

    agree(scenario)


def test_list_shared_with_an_object():
    """An object that holds a list argument sees what the body appends to it."""

    def record(frames, log):
        frames.append(frames[0] + 1)
        return len(log.frames)

    def scenario(fuse):
        frames = [np.ones(N)]
        return fuse(record)(frames, SimpleNamespace(frames=frames))

    agree(scenario)


def test_frombuffer_of_an_argument():
    """An array made by np.frombuffer sees later writes to the argument."""

    def bump(x):
        alias = np.frombuffer(x)
        x += 1
        return alias.sum()

    agree(lambda fuse: fuse(bump)(np.ones(N)))


def test_generator_yields_its_state():
    """A dict that a generator has yielded still holds the generator's own array when it resumes."""

    def doubling(x):
        state = {"field": x}
        for _ in range(3):
            x *= 2
            state["total"] = state["field"].sum()
            yield state

    agree(lambda fuse: [state["total"] for state in fuse(doubling)(np.ones(N))])


def test_generator_is_sent_a_view():
    """A view of an argument that is sent to a generator shows the generator's writes."""

    def watch(x):
        window = yield
        x += 1
        yield window.sum()

    def scenario(fuse):
        x = np.ones(N)
        watcher = fuse(watch)(x)
        next(watcher)
        return watcher.send(x[:5])

    agree(scenario)


def test_generator_expression_returned():
    """A generator expression that a fused function returns gives real ndarrays."""
    agree(lambda fuse: next(fuse(lambda x: (x * k for k in (2, 3)))(np.ones(N))))


def test_scratch_reused_in_grad():
    """nd.grad reads a scratch argument as it was at each use, although a closure refills it."""
    scratch = np.empty(N)

    def refill(value):
        scratch[:] = value

    def loss(w, batch):
        total = 0.0
        for value in (1.0, 2.0, 4.0):
            refill(value)
            total = total + np.sum(w * batch)
        return total

    gradient = nd.grad(loss)(np.ones(N), scratch)
    assert np.all(gradient == 7), f"a slope of {gradient[0]}, not 7"


def test_shuffle_passed_in():
    """Shuffling rows in place keeps every row, under whatever name the body knows `shuffle`."""

    def epoch(rows, reorder):
        reorder(rows)
        return rows[:, 0] * 1

    agree(lambda fuse: fuse(epoch)(np.arange(N).reshape(-1, 100), np.random.default_rng(0).shuffle))


def test_torch_asarray():
    """torch.asarray gives a tensor of the argument's shape, dtype and values."""
    torch = pytest.importorskip("torch")

    agree(lambda fuse: fuse(lambda x: torch.asarray(x).numpy())(np.ones((400, 300))))


def test_thread_reads_an_overlapping_argument():
    """A worker thread that is handed one argument sees earlier writes through another that overlaps it."""

    def update(whole, part):
        whole += 1
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda values: float(values.sum()), part).result()

    def scenario(fuse):
        x = np.ones(2 * N)
        return fuse(update)(x, x[:N])

    agree(scenario)


def test_thread_stores_a_result():
    """What a worker thread computes from an argument and stores in an object is a real ndarray afterwards."""

    def in_background(job, x):
        worker = threading.Thread(target=lambda: setattr(job, "result", x * 2))
        worker.start()
        worker.join()

    def scenario(fuse):
        job = SimpleNamespace()
        fuse(in_background)(job, np.ones(N))
        return job.result

    agree(scenario)


def test_empty_mask_on_a_plain_array():
    """An empty mask is still a mask when it indexes an array that the body has made."""

    def flagged(x):
        none = x[:, :0]
        return np.zeros(none.shape)[none > 0]

    agree(lambda fuse: fuse(flagged)(np.ones((400, 300))))


ALIASES = {
    "memoryview": "memoryview(x)", "data": "x.data", "flat": "x.flat", "frombuffer": "np.frombuffer(x)",
    "ctypes": "(ctypes.c_double * len(x)).from_buffer(x)", "dlpack": "np.from_dlpack(x)",
    "strided": "np.lib.stride_tricks.as_strided(x)", "subclass": "x.view(np.recarray)", "bits": "x.view(np.int64)",
    "swapped": "x.view('>i8')", "reversed": "x[::-1]", "masked": "np.ma.array(x)",
    "field": "x.view([('a', float)])['a']", "einsum": "np.einsum('i->i', x)",
}


@each_size
@pytest.mark.parametrize("alias", ALIASES)
@pytest.mark.parametrize("use", [
    "x += 1; alias[3]", "x += 1; np.array(alias)", "x += 1; first, *_ = alias[:3]; first", "x += 1; max(alias[:9])",
    "y = x * 2; alias[3] = 7; y", "y = x * 2; alias[3] = 7; y + x",
])
def test_a_second_name_for_the_memory(use, alias, size):
    if alias == "dlpack" and "= 7" in use and not np.from_dlpack(np.ones(1)).flags.writeable:
        pytest.skip("this NumPy takes DLPack as read-only")
    following.agree(function_of(f"alias = {ALIASES[alias]}; {use}", {"np": np, "ctypes": ctypes}), size)


@each_size
@each_line("""
    total = x.sum; x += 1; total()
    item = x.item; x += 1; item(3)
    get = x.__getitem__; x += 1; get(3)
    put = x.__setitem__; y = x * 2; put(3, 9); y
    fill = x.fill; y = x * 2; fill(9); y
    dump = memoryview(x).tobytes; x += 1; dump()
    view = memoryview(x); x += 1; bytes(view), view == memoryview(x + 0), sum(view[:9])
    raw = bytearray(x); alias = np.frombuffer(raw); alias += 1; raw[6], raw.hex()
    raw = bytearray(x); y = np.frombuffer(raw) * 2; raw[6] = 1; y
    raw = bytearray(x); y = np.frombuffer(raw) * 2; raw[:8] = bytes(8); y
    record = x.view([("a", float)])[3]; x += 1; record["a"], str(record)
    record = x.view([("a", float)])[3]; y = x * 2; record["a"] = 9; y
    boxed = np.empty(1, object); boxed[0] = x; x += 1; boxed.sum()[3], (boxed * 2)[0]
    steps = np.nditer(x); x += 1; float(next(steps))
    small = np.array([2.0]); y = x * small; small[0] = 3; y
    small = np.array([2.0]); y = x * small; small += 1; y
    small = np.array(2.0); y = x * small; np.negative(small, small); y
    factors = [2.0]; y = x * factors; factors[0] = 3; y
    index = np.arange(len(x))[::-1].copy(); y = x[index]; index[:] = 0; y
    y = x * 2; x.sort(); y
    y = x * 2; np.put(x, 0, 9); y
    y = x * 2; np.copyto(x, 9); y
    y = x * 2; np.add.at(x, [0, 0], 1); y
    y = x * 2; np.cumsum(y, out=x); y
    y = x * 2; np.fill_diagonal(x.reshape(4, -1), 0); y
    y = x * 2; np.median(x, overwrite_input=True); y
    y = x * 2; x.byteswap(True); x.byteswap(True); y
    y = x * 2; x.flat = 3; y
    y = x * 2; x.real = 3; y
    y = x * 2; np.random.default_rng(0).random(out=x); y
    x[1:] += x[:-1]; x[:] = x[::-1]; x
    y = x + 1; x.shape = (4, -1); y, x * 2
    y = x + 1; part = x[:8]; part.shape = (2, 4); part * 2
    x.fill(1); y = x * 2; x.dtype = np.int64; y, x + 1
""")
def test_reads_and_writes_stay_in_order(source, size):
    following.agree(function_of(source, {"np": np}), size)


def test_grad_sees_a_global_written_through_an_argument():
    table = np.ones(N)

    def loss(w, buffer):
        buffer *= 2
        return w.sum() * table.sum()

    value, gradient = nd.value_and_grad(loss)(np.ones(3), table)
    assert value == 6 * N and np.array_equal(gradient, [2 * N] * 3) and np.all(table == 2)


def test_grad_keeps_every_row_that_is_shuffled():
    def loss(w, rows):
        np.random.default_rng(0).shuffle(rows)
        return np.sum(rows * w)

    rows, expected = (np.arange(float(N)).reshape(-1, 100) for _ in range(2))
    loss(1, expected)
    assert np.array_equal(nd.grad(loss)(np.ones(100), rows), expected.sum(0))
    assert np.array_equal(rows, expected)


def test_grad_gives_pandas_a_mask():
    pd = pytest.importorskip("pandas")
    heights = np.arange(N) % 10.0
    frame = pd.DataFrame({"height": heights})
    gradient = nd.grad(lambda w, v: w.sum() * frame[v > 5]["height"].sum())(np.ones(3), heights)
    assert np.array_equal(gradient, [heights[heights > 5].sum()] * 3)


def test_grad_of_an_ordered_dict():
    weights = collections.OrderedDict(b=np.full(N, 2.0), a=np.full(N, 3.0))
    gradient = nd.grad(lambda w: np.sum(w["a"] * w["b"]))(weights)
    assert type(gradient) is collections.OrderedDict and list(gradient) == ["b", "a"]
    assert np.all(gradient["a"] == 2) and np.all(gradient["b"] == 3)


def test_grad_leaves_real_arrays_in_an_ordered_dict():
    def loss(w, state):
        state["scaled"] = state["field"] * 2
        return np.sum(w * state["scaled"])

    state = collections.OrderedDict(field=np.ones(N))
    assert np.all(nd.grad(loss)(np.ones(N), state) == 2)
    assert type(state["scaled"]) is np.ndarray and np.all(state["scaled"] == 2)
