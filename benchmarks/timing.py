"""The measurements that all suites share. Times are in seconds."""

import multiprocessing
import sys
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean, median
from typing import Any, TypeVar

import numpy as np

__all__ = [
    "check_close", "compare", "copy_time", "geometric_mean", "in_own_process", "progress", "steady_time", "timed",
    "wait_until_idle",
]  # fmt: skip

T = TypeVar("T")

_SHORTEST_SAMPLE = 2e-4  # long enough that reading the clock does not count
_NAP, _MOST_NAPS = 5e-3, 100
_TOLERANCES = {np.dtype(np.float16): 4e-3, np.dtype(np.float32): 2e-4, np.dtype(np.float64): 1e-9}


def progress(message: str) -> None:
    """Say what is being measured, apart from the report."""
    print(message, file=sys.stderr, flush=True)


def timed(call: Callable[[], T]) -> tuple[T, float]:
    """The result of one call, and its time."""
    start = time.perf_counter()
    result = call()
    return result, time.perf_counter() - start


def wait_until_idle() -> None:
    """Let the process's other threads fall asleep. BLAS's spin for a tenth of a second, on the next engine's cores."""
    for _ in range(_MOST_NAPS):
        before = time.process_time()
        time.sleep(_NAP)
        if time.process_time() - before < _NAP / 4:
            return


def _sample(call: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def _samples(call: Callable[[], object], seconds: float, at_least: int) -> list[float]:
    deadline = time.perf_counter() + seconds
    samples = [_sample(call, 1)]
    repeats = max(1, int(_SHORTEST_SAMPLE / max(samples[0], 1e-7)))
    while len(samples) < at_least or time.perf_counter() < deadline:
        samples.append(_sample(call, repeats))
    return samples


def steady_time(call: Callable[[], object], seconds: float = 0.25) -> float:
    """The median time of a call repeated for about `seconds`, and at least three times. Freeing the result counts."""
    return median(_samples(call, seconds, 3))


def compare(calls: Mapping[str, Callable[[], object]], seconds: float = 0.25) -> dict[str, float]:
    """The steady time of several calls, which take turns so that a change in the machine's speed hits them all."""
    turns = 3
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(turns):
        for name, call in calls.items():
            wait_until_idle()
            samples[name] += _samples(call, seconds / turns, 1)
    return {name: median(times) for name, times in samples.items()}


def copy_time(bytes_moved: int, threads: int) -> float:
    """The time of a threaded copy that reads and writes this many bytes in all, between buffers already in memory."""
    share = max(1, bytes_moved // 2 // threads)
    pairs = [(np.ones(share, np.uint8), np.ones(share, np.uint8)) for _ in range(threads)]
    repeats = min(200, max(2, 400_000_000 // bytes_moved))  # so that starting the threads does not count

    def copy_share(source: np.ndarray, target: np.ndarray) -> None:
        for _ in range(repeats):
            np.copyto(target, source)

    def copy_all() -> None:
        workers = [threading.Thread(target=copy_share, args=pair) for pair in pairs]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()

    return steady_time(copy_all, 0) / repeats


def in_own_process(function: Callable[..., T], *args: Any) -> T:
    """Call a module-level function in a fresh interpreter, out of reach of other engines' threads and allocators."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *args).result()


def as_tuple(result: Any) -> tuple[Any, ...]:
    """A function's results, however many it has."""
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def check_close(actual: Any, expected: Any, label: str, *, same_dtype: bool = True, inputs: Any = ()) -> None:
    """Raise unless the results agree with NumPy's, relative to the largest of each.

    An 8- or 16-bit integer may be one off, because it is usually a rounded float. A float64 result that was computed
    from float32 `inputs` has only their precision.
    """
    single = any(isinstance(each, np.ndarray) and each.dtype.char in "fF" for each in inputs)
    least = _TOLERANCES[np.dtype(np.float32)] if single else 0
    for number, (got, wanted) in enumerate(zip(as_tuple(actual), as_tuple(expected), strict=True)):
        got, wanted = np.asarray(got), np.asarray(wanted)
        name = f"{label}, result {number}"
        if got.shape != wanted.shape or (same_dtype and got.dtype != wanted.dtype):
            raise AssertionError(f"{name}: {got.dtype}{got.shape}, but NumPy gives {wanted.dtype}{wanted.shape}")
        if wanted.dtype.kind in "fc":
            finite = np.isfinite(wanted)
            if not finite.all():
                np.testing.assert_array_equal(got[~finite], wanted[~finite], err_msg=name)
                got, wanted = got[finite], wanted[finite]
            allowed = max(_TOLERANCES[np.finfo(wanted.dtype).dtype], least) * float(np.abs(wanted).max(initial=0))
        else:
            allowed = int(wanted.dtype.kind != "b" and wanted.itemsize <= 2)
            got, wanted = got.astype(np.int64), wanted.astype(np.int64)
        error = np.abs(got - wanted).max(initial=0)
        if not error <= allowed:
            raise AssertionError(f"{name}: differs from NumPy's by {error:.3g}, where {allowed:.3g} is allowed")
