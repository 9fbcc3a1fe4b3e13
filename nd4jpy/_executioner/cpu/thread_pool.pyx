"""A persistent pool whose workers start on first use, sleep soon, and end at a fork.

The caller always works too and never waits for a worker that has not joined. So a job is not held up when the
cores are busy with BLAS's threads, and a second Python thread that finds the pool taken just runs alone.
"""
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

import os

from nd4jpy._base import settings

cdef extern from "<pthread.h>" nogil:
    """
    #include <sched.h>
    #include <signal.h>
    #if defined(__x86_64__)
    #define nd_relax() __builtin_ia32_pause()
    #elif defined(__aarch64__)
    #define nd_relax() __asm__ volatile("yield")
    #else
    #define nd_relax()
    #endif
    #if defined(__linux__)
    #define nd_current_core sched_getcpu
    static void nd_leave_core(int core) {
        cpu_set_t allowed, others;
        if (core < 0 || core >= CPU_SETSIZE || sched_getaffinity(0, sizeof allowed, &allowed)) return;
        others = allowed;
        CPU_CLR(core, &others);
        if (!sched_setaffinity(0, sizeof others, &others)) sched_setaffinity(0, sizeof allowed, &allowed);
    }
    #else
    #define nd_current_core() -1
    #define nd_leave_core(core)
    #endif
    """
    ctypedef struct pthread_mutex_t:
        pass
    ctypedef struct pthread_cond_t:
        pass
    ctypedef struct sigset_t:
        pass
    enum: SIG_SETMASK
    int pthread_create(pthread_t*, void*, void* (*)(void*) noexcept nogil, void*)
    int pthread_atfork(void*, void*, void (*)() noexcept nogil)
    int pthread_mutex_init(pthread_mutex_t*, void*)
    int pthread_mutex_lock(pthread_mutex_t*)
    int pthread_mutex_unlock(pthread_mutex_t*)
    int pthread_cond_init(pthread_cond_t*, void*)
    int pthread_cond_wait(pthread_cond_t*, pthread_mutex_t*)
    int pthread_cond_broadcast(pthread_cond_t*)
    int pthread_sigmask(int, sigset_t*, sigset_t*)
    int sigfillset(sigset_t*)
    int sched_yield()
    void relax "nd_relax"()
    int current_core "nd_current_core"()
    void leave_core "nd_leave_core"(int core)

cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t*)
    int fesetenv(const fenv_t*)

# Long enough to bridge the Python between two passes.
cdef double SPIN_SECONDS = 200e-6

cdef enum:
    MOST_WORKERS = 1023

cdef struct Pool:
    pthread_mutex_t mutex
    pthread_cond_t posted
    Job job
    void* argument
    fenv_t environment          # the caller's rounding and flushing of subnormals, which each thread has for itself
    int workers
    pthread_t threads[<int>MOST_WORKERS]
    Py_ssize_t dismissed
    Py_ssize_t callers_core
    Py_ssize_t taken            # a caller owns the pool
    Py_ssize_t generation       # counts jobs
    Py_ssize_t wanted           # threads that the open job may use; 0 once it has closed
    Py_ssize_t inside           # workers that may be reading the job
    Py_ssize_t sleepers
    Py_ssize_t callers          # Python threads that are running a job

cdef Pool pool
cdef int known_limit = 0    # asking the settings would be a tenth of a small flush


cdef void reset() noexcept nogil:
    global known_limit
    known_limit = 0
    pthread_mutex_init(&pool.mutex, NULL)
    pthread_cond_init(&pool.posted, NULL)
    pool.workers = pool.taken = pool.generation = pool.wanted = pool.inside = pool.sleepers = pool.callers = 0


reset()
pthread_atfork(NULL, NULL, reset)


cdef double seconds_now() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec + 1e-9 * now.tv_nsec


cdef Py_ssize_t await_job(Py_ssize_t seen, bint spin) noexcept nogil:
    cdef double deadline = seconds_now() + SPIN_SECONDS
    while spin and atomic_read(&pool.generation) == seen and seconds_now() < deadline:
        sched_yield()  # one of BLAS's threads may be waiting for this core
    if atomic_read(&pool.generation) == seen:
        pthread_mutex_lock(&pool.mutex)
        atomic_add(&pool.sleepers, 1)
        while atomic_read(&pool.generation) == seen:
            pthread_cond_wait(&pool.posted, &pool.mutex)
        atomic_add(&pool.sleepers, -1)
        pthread_mutex_unlock(&pool.mutex)
    return atomic_read(&pool.generation)


cdef void* work(void* number) noexcept nogil:
    cdef int thread = <int><size_t>number
    cdef Py_ssize_t seen = 0
    cdef bint useful = True
    while True:
        seen = await_job(seen, useful)
        if atomic_read(&pool.dismissed):
            return NULL
        # While BLAS's idle threads spin no core looks free, so Linux may wake us on the caller's and leave us there.
        if current_core() == atomic_read(&pool.callers_core):
            leave_core(current_core())
        atomic_add(&pool.inside, 1)
        useful = thread < atomic_read(&pool.wanted)
        if useful:
            fesetenv(&pool.environment)
            pool.job(pool.argument, thread)
        atomic_add(&pool.inside, -1)


cdef bint start_thread(pthread_t* thread, void* (*function)(void*) noexcept nogil, void* argument) noexcept nogil:
    cdef sigset_t everything, previous
    sigfillset(&everything)
    pthread_sigmask(SIG_SETMASK, &everything, &previous)  # signals belong to Python's threads
    cdef bint started = pthread_create(thread, NULL, function, argument) == 0
    pthread_sigmask(SIG_SETMASK, &previous, NULL)
    return started


cdef void hire(int workers) noexcept nogil:
    while pool.workers < min(workers, MOST_WORKERS) and start_thread(
            &pool.threads[pool.workers], work, <void*><size_t>(pool.workers + 1)):
        pool.workers += 1


def _dismiss_workers():
    """From Python 3.12 a fork warns if the process has other threads. The next job hires new ones."""
    if not pool.workers or atomic_swap(&pool.taken, 1):
        return
    atomic_write(&pool.dismissed, 1)
    post()
    while pool.workers:
        pool.workers -= 1
        pthread_join(pool.threads[pool.workers], NULL)
    atomic_write(&pool.dismissed, 0)
    atomic_write(&pool.taken, 0)


cdef void post() noexcept nogil:
    atomic_add(&pool.generation, 1)
    if atomic_read(&pool.sleepers):
        pthread_mutex_lock(&pool.mutex)
        pthread_mutex_unlock(&pool.mutex)
        pthread_cond_broadcast(&pool.posted)


cdef void run_job(Job job, void* argument, int threads) noexcept nogil:
    # Each other caller keeps a core busy, as under Dask's threaded scheduler.
    share_job(job, argument, threads - <int>atomic_add(&pool.callers, 1))
    atomic_add(&pool.callers, -1)


cdef void share_job(Job job, void* argument, int threads) noexcept nogil:
    cdef int waited = 0
    if threads < 2 or atomic_swap(&pool.taken, 1):
        job(argument, 0)
        return
    if pool.workers < threads - 1:
        hire(threads - 1)
    pool.job, pool.argument = job, argument
    fegetenv(&pool.environment)
    atomic_write(&pool.callers_core, current_core())
    atomic_write(&pool.wanted, threads)
    post()
    job(argument, 0)
    atomic_write(&pool.wanted, 0)
    while atomic_read(&pool.inside):
        if waited < 2000:
            waited += 1
            relax()
        else:
            sched_yield()
    atomic_write(&pool.taken, 0)


cdef int thread_limit() except -1:
    global known_limit
    cdef int limit = known_limit
    while limit <= 0:  # another thread may change the setting meanwhile
        known_limit = -1
        limit = settings.get_num_threads()
        limit = known_limit = limit if known_limit else 0
    return limit


def _forget_limit():
    global known_limit
    known_limit = 0


settings.forget_threads.append(_forget_limit)
os.register_at_fork(before=_dismiss_workers)
