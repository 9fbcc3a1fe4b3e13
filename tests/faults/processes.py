"""Runs a test's scenario in a process of its own, where it may fork, exit, run out of memory or hang."""

import functools
import os
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
_PATIENCE = 300  # seconds; only a hang takes this long


def run_script(source):
    """The finished process of a script that can import the package and the tests."""
    path = os.pathsep.join(map(str, (HERE.parents[1], HERE.parent, HERE)))
    prelude = f"import faulthandler; faulthandler.dump_traceback_later({_PATIENCE}, exit=True)\n"
    return subprocess.run([sys.executable, "-c", prelude + source], capture_output=True, text=True, check=False,
                          env=os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"}, timeout=2 * _PATIENCE)


def isolated(test):
    """Run the test, whose arguments must be literals, in a new interpreter that has to end cleanly."""

    @functools.wraps(test)
    def launch(**arguments):
        run = run_script(f"import {test.__module__} as tests; tests.{test.__name__}.__wrapped__(**{arguments!r})")
        assert (run.returncode, run.stderr) == (0, ""), run.stderr

    return launch


def memory_status(field):
    """Bytes of this process's memory: VmSize for its address space, VmRSS for what is resident."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith(field))


def on_a_small_stack(function, *args):
    """The result of a call in a thread with 128 KiB of stack, which is musl's default."""
    threading.stack_size(128 << 10)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *args).result()


def holds_in_a_child(condition):
    """Whether a forked child finds the condition true, without hanging."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of a fork beside threads
        child = os.fork()
    if child == 0:
        signal.alarm(30)
        try:
            os._exit(not condition())
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0
