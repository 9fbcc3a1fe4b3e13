"""Fork, spawn and exit, after use and with ops pending."""

import mmap
import multiprocessing
import os
import signal
import threading
import traceback
import warnings

import numpy as np
import pytest
from processes import isolated, run_script

import nd4jpy as nd
from nd4jpy._executioner import queue_length

SIZE = 400_000  # enough to wake the pool's threads


@nd.fuse
def polynomial(x):
    return (x * x + 2 * x + 1).sum()


def in_a_child(check):
    """Fork, and require that `check()` is true in the child."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # forking with threads is the point
        child = os.fork()
    if child == 0:
        signal.alarm(200)
        try:
            os._exit(0 if check() else 1)
        except BaseException:
            traceback.print_exc()
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@isolated
def test_a_child_and_its_child_start_threads_of_their_own():
    def check(generations=1):
        right = polynomial(np.ones(SIZE)) == 4 * SIZE
        threaded = not os.path.isdir("/proc/self/task") or len(os.listdir("/proc/self/task")) >= 3
        if generations:  # a fork ends the pool's threads, so they are counted first
            in_a_child(lambda: check(generations - 1))
        return right and threaded

    nd.set_num_threads(3)
    assert check(2)


@isolated
def test_pending_ops_run_in_both_processes():
    x = nd.ones(SIZE)
    x *= 3
    y = x + 1
    assert queue_length() > 0
    in_a_child(lambda: x.sum() == 3 * SIZE and y.sum() == 4 * SIZE)
    assert x.sum() == 3 * SIZE and y.sum() == 4 * SIZE


@isolated
def test_a_pending_write_to_shared_memory_happens_once():
    @nd.fuse
    def count_and_fork(a):
        a += 1
        in_a_child(lambda: a.sum() == SIZE)

    shared = np.frombuffer(mmap.mmap(-1, 8 * SIZE))
    count_and_fork(shared)
    assert (shared == 1).all()


@isolated
def test_forks_while_other_threads_run_passes_and_fork():
    nd.set_num_threads(3)
    counts, stop = [nd.zeros(SIZE) for _ in range(3)], threading.Event()

    def count(array):
        while not stop.is_set():
            array += 1
            array.max().item()

    def none_is_half_updated():
        return all(each.min() == each.max() for each in counts) and polynomial(np.ones(SIZE)) == 4 * SIZE

    def fork_often():
        for _ in range(6):
            in_a_child(none_is_half_updated)

    counters = [threading.Thread(target=count, args=(each,), daemon=True) for each in counts]
    forker = threading.Thread(target=fork_often)
    for thread in (*counters, forker):
        thread.start()
    fork_often()
    forker.join()
    stop.set()


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@isolated
def test_a_process_pool_takes_fused_functions_and_pending_arrays(method):
    assert polynomial(np.ones(SIZE)) == 4 * SIZE
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(polynomial, [np.ones(SIZE), nd.ones(SIZE) * 2]) == [4 * SIZE, 9 * SIZE]
        pool.close()
        pool.join()


ENDINGS = {
    "off the end": "print(7.0)",
    "sys.exit in a fused function": "print(7.0); nd.fuse(lambda a: sys.exit((a * 2, 0)[1]))(np.ones(10**6))",
    "read by atexit": "atexit.register(lambda: print(y.max()))",
    "read by a finaliser": "holder = type('Holder', (), {'__del__': lambda _, y=y: os.write(1, b'%.1f\\n' % y[0])})()",
    "a suspended generator": "g = nd.fuse(lambda a: (yield a * 2))(np.ones(10**6)); next(g); print(7.0)",
    "a daemon thread in a pass": (
        "endless = nd.array(np.ones((10**6, 1))) * nd.ones(10**4)\n"
        "total, endless = np.exp(np.sin(endless)).sum(), None\n"
        "threading.Thread(target=total.item, daemon=True).start(); time.sleep(0.1); print(7.0)"
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_exit_with_ops_pending_is_clean(ending):
    run = run_script(
        "import atexit, os, sys, threading, time, numpy as np, nd4jpy as nd\n"
        "nd.set_num_threads(2)\n"
        "x = nd.ones(10**6); x.sum().item(); y = x * 7\n" + ENDINGS[ending]
    )
    assert (run.returncode, run.stdout, run.stderr) == (0, "7.0\n", "")


def test_a_write_to_a_mapped_file_has_landed_however_the_process_ends(tmp_path):
    path = tmp_path / "counts"
    run = run_script(
        "import os, numpy as np, nd4jpy as nd\n"
        f"counts = nd.asarray(np.memmap({str(path)!r}, 'int32', 'w+', shape={SIZE}))\n"
        "counts += 5\n"
        "os._exit(0)"
    )
    assert run.returncode == 0 and (np.fromfile(path, "int32") == 5).all()


@isolated
def test_the_top_level_modules_work_beside_pending_values():
    @nd.fuse
    def configure(x):
        doubled = x * 2
        nd.set_pool_limit((doubled > 0).sum())  # also its first use, which imports it
        return doubled + 1, nd.set_pool_limit(0)

    result, limit = configure(np.ones(20_000))
    assert (result == 3).all() and limit == 20_000
