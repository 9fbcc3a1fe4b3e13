"""Signals that come in the middle of a test."""

import signal
from contextlib import contextmanager


@contextmanager
def signalled(handler, after=0.02, again=0.0, *, wall_clock=False):
    """By default the timer counts CPU time, which load does not change. The wall clock has finer ticks."""
    timer, number = (signal.ITIMER_REAL, signal.SIGALRM) if wall_clock else (signal.ITIMER_PROF, signal.SIGPROF)
    before = signal.signal(number, handler)
    signal.setitimer(timer, after, again)
    try:
        yield
    finally:
        signal.setitimer(timer, 0)
        signal.signal(number, before)
