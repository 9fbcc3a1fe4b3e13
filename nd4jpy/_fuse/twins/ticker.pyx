"""The clock that a report's samples are taken by: a thread that raises a flag, which every hook looks at.

Reading a clock in each hook would cost as much as a small op. The thread is unknown to Python and takes no signals, so
the program cannot tell that it is there.
"""
from posix.time cimport nanosleep, timespec

import os

from nd4jpy._executioner.cpu.thread_pool cimport pthread_join, pthread_t, start_thread

cdef enum:
    INTERVAL = 250_000  # nanoseconds

cdef bint running = False
cdef pthread_t thread


cdef void* tick(void* unused) noexcept nogil:
    cdef timespec interval
    interval.tv_sec, interval.tv_nsec = 0, INTERVAL
    while running:
        nanosleep(&interval, NULL)
        ticker.ticks += 1
        ticker.due = True
    return NULL


cdef int hire_ticker() except -1:
    ticker.users += 1
    ticker.due = True
    return 0


cdef void release_ticker() noexcept:
    ticker.users -= 1
    if not ticker.users:
        stop()


cdef void rearm_ticker() noexcept:
    """After a sample. The flag stays up while another recorder may not have seen it, or if no thread can be had."""
    global running
    if not running:
        running = True
        running = start_thread(&thread, tick, NULL)
    ticker.due = ticker.users > 1 or not running


cdef void stop() noexcept:
    global running
    if running:
        running = False
        pthread_join(thread, NULL)
    ticker.due = ticker.users > 0


def _before_fork():
    """Python warns of a fork in a process with threads. The next sample starts this one again, in the child too."""
    stop()


os.register_at_fork(before=_before_fork)
