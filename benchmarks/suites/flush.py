"""The fixed costs of the queue: queueing tiny ops, and flushing a batch of them with and without a cached plan."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from statistics import median
from typing import Any

import numpy as np

import nd4jpy as nd
from nd4jpy._executioner import counters, tuning

from ..options import Options, choose
from ..report import Table
from ..timing import check_close, progress, steady_time

ELEMENTS = 16
BATCH_LENGTHS = (1, 10, 100)
_LEAST_SAMPLES = 5

Batch = Callable[[Any, Any, int], list[Any]]


def _chain(a: Any, b: Any, length: int) -> list[Any]:
    """Each op reads the one before, and only the last result is kept."""
    for number in range(length):
        a = a * b if number % 2 else a + b
    return [a]


def _independent(a: Any, b: Any, length: int) -> list[Any]:
    """No op reads another, and every result is kept."""
    return [a + (number + 0.5) for number in range(length)]


BATCHES: dict[str, Batch] = {"chain": _chain, "independent": _independent}


@contextmanager
def _tuned(name: str, value: int) -> Iterator[None]:
    before = getattr(tuning, name)
    setattr(tuning, name, value)
    try:
        yield
    finally:
        setattr(tuning, name, before)


def _queue_and_flush(queue_ops: Callable[[], list[Any]], seconds: float, plans: int) -> tuple[float, float]:
    """The median times of the two steps. Raises unless each flush after the first makes so many plans."""
    flush, clock = nd.get_executioner().flush_queue, time.perf_counter
    results = queue_ops()
    flush()
    del results
    queueing, flushing = [], []
    counters.reset()
    deadline = clock() + seconds
    while len(flushing) < _LEAST_SAMPLES or clock() < deadline:
        start = clock()
        results = queue_ops()
        queued = clock()
        flush()
        flushing.append(clock() - queued)
        queueing.append(queued - start)
        del results
    if counters.plans != plans * len(flushing):
        raise AssertionError(f"{len(flushing)} flushes made {counters.plans} plans, not {plans} each")
    return median(queueing), median(flushing)


def _measure(name: str, length: int, seconds: float) -> dict[str, Any]:
    progress(f"flush: {name} of {length}")
    executioner = nd.get_executioner()
    plain = np.random.default_rng(0).random((2, ELEMENTS))
    a, b = map(nd.array, plain)
    executioner.flush_queue()
    numpy_ops, queue_ops = partial(BATCHES[name], *plain, length), partial(BATCHES[name], a, b, length)

    results = queue_ops()
    if executioner.queue_length != length:
        raise AssertionError(f"{name}: {executioner.queue_length} ops were queued, not {length}")
    executioner.flush_queue()
    check_close(results, numpy_ops(), f"{name} of {length}")
    del results

    queueing, hit = _queue_and_flush(queue_ops, seconds, plans=0)
    with _tuned("max_planned_ops", 0):
        np.asarray(a[1:] + b[1:])  # the cache is trimmed only when a new plan enters it
        _, miss = _queue_and_flush(queue_ops, seconds, plans=1)
    times = {"NumPy": steady_time(numpy_ops, seconds), "queueing": queueing, "flush, hit": hit, "flush, miss": miss}
    return {"batch": name, "ops": length} | {column: taken * 1e6 for column, taken in times.items()}


def run(options: Options) -> list[Table]:
    """Ops this small usually skip the queue, so that shortcut is turned off."""
    names = choose(options.rows, BATCHES, "row")
    with _tuned("small_size", 0):
        rows = [_measure(name, length, options.seconds) for name in names for length in BATCH_LENGTHS]
    notes = [
        "A hit finds its plan in the cache. For a miss the cache may hold nothing, so the time includes an eviction.",
        "Each time of queueing or flushing includes one reading of the clock.",
    ]
    return [Table(f"Batches of ops on {ELEMENTS} float64 elements, microseconds a batch", rows, notes)]
