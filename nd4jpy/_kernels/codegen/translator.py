"""Runs Cython's command line in processes that import it once. Importing takes as long as a small module does."""

import contextlib
import io
import multiprocessing
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

from Cython.Compiler import Main


def run_cython(options: list[str]) -> tuple[int, str]:
    """The exit status and the output."""
    sys.argv[1:] = options
    with contextlib.redirect_stderr(io.StringIO()) as output, contextlib.redirect_stdout(output):
        try:
            Main.main(command_line=True)
        except SystemExit as ending:
            return bool(ending.code), output.getvalue()
    return 0, output.getvalue()


@contextlib.contextmanager
def translators(count: int) -> Iterator[ProcessPoolExecutor]:
    """Forks them all at once, so enter this before starting any thread. A spawned process would run setup.py again."""
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork")) as pool:
        pool.submit(int).result()
        yield pool
