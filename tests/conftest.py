import gc
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

import nd4jpy as nd
from nd4jpy._executioner import counters, flush, tuning

# Small enough that arrays of a few dozen elements have several tiles, blocks, chunks and threads.
TINY = {"small_size": 0, "tile_bytes": 64, "min_run": 4, "block_size": 16, "chunk_size": 24, "wide_columns": 12,
        "max_row_size": 40, "parallel_work": 0, "stream_bytes": 64, "large_bytes": 64,
        "sweep_size": 0, "sweep_chunks": 1}
tuning.traps_early_reads = True
tuning.sure_size = tuning.small_size  # so that what a test's arrays fuse does not depend on the tests before it
without_sanitizer = pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan has its own allocator")


@contextmanager
def tuned(threads=None, **values):
    before = {name: getattr(tuning, name) for name in values}
    threads_before = nd.get_num_threads()
    flush()
    try:
        for name, value in values.items():
            setattr(tuning, name, value)
        nd.set_num_threads(threads or threads_before)
        yield
    finally:
        flush()
        for name, value in before.items():
            setattr(tuning, name, value)
        nd.set_num_threads(threads_before)


@pytest.fixture(autouse=True)
def collect_between_tests():
    """The collector's callbacks, such as Hypothesis's, may call compiled code, which would cut a pass at random.

    A test about the collector sets a threshold of its own.
    """
    before = gc.get_threshold()
    gc.set_threshold(1_000_000)
    yield
    gc.set_threshold(*before)


@pytest.fixture
def engine():
    """Sends even the smallest arrays through the queue."""
    with tuned(small_size=0):
        yield


@pytest.fixture
def tiny_tiles():
    with tuned(threads=3, **TINY):
        yield


@pytest.fixture
def stats(engine):
    """The engine's counters, from the start of the test."""
    counters.reset()
    return counters


@pytest.fixture(scope="session")
def shared_dir():
    path = Path(__file__).resolve().parents[2] / "shared"
    if not path.is_dir():
        pytest.skip("the outside test data in ../shared is absent")
    return path


@pytest.fixture(params=["at once", "queued"])
def either_path(request):
    """Runs a test of small arrays both as it is and through the queue."""
    if request.param == "queued":
        request.getfixturevalue("engine")
