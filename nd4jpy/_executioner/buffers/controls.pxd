cimport cython


@cython.final
cdef class Tuning:
    cdef public Py_ssize_t small_size, quick_size, sure_size
    cdef public Py_ssize_t tile_bytes, min_run, block_size, chunk_size, max_row_size, wide_columns
    cdef public Py_ssize_t parallel_work, stream_bytes, large_bytes, uncached_bytes, prefetch_burst
    cdef public Py_ssize_t sweep_size, sweep_bytes, sweep_chunks
    cdef public Py_ssize_t max_queued_ops, max_retained_bytes, max_planned_ops
    cdef public bint traps_early_reads


@cython.final
cdef class Counters:
    cdef public Py_ssize_t passes, plans, buffers_allocated, fallbacks, direct_ops, products


cdef Tuning tune
cdef Counters count
