# Called with the index of the thread, 0 being the caller's. Any one call alone must be able to finish the job.
ctypedef void (*Job)(void* argument, int thread) noexcept nogil

cdef int thread_limit() except -1
cdef void run_job(Job job, void* argument, int threads) noexcept nogil
cdef double seconds_now() noexcept nogil

cdef extern from * nogil:
    """
    #define nd_atomic_read(p) __atomic_load_n(p, __ATOMIC_SEQ_CST)
    #define nd_atomic_write(p, value) __atomic_store_n(p, value, __ATOMIC_SEQ_CST)
    #define nd_atomic_add(p, value) __atomic_fetch_add(p, value, __ATOMIC_SEQ_CST)
    #define nd_atomic_swap(p, value) __atomic_exchange_n(p, value, __ATOMIC_SEQ_CST)
    """
    Py_ssize_t atomic_read "nd_atomic_read"(Py_ssize_t* place) noexcept
    void atomic_write "nd_atomic_write"(Py_ssize_t* place, Py_ssize_t value) noexcept
    Py_ssize_t atomic_add "nd_atomic_add"(Py_ssize_t* place, Py_ssize_t value) noexcept  # gives the old value
    Py_ssize_t atomic_swap "nd_atomic_swap"(Py_ssize_t* place, Py_ssize_t value) noexcept

cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass
    int pthread_join(pthread_t thread, void** result)

cdef bint start_thread(pthread_t* thread, void* (*function)(void*) noexcept nogil, void* argument) noexcept nogil
