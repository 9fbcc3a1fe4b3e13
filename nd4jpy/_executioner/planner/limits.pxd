# What a back end tells the planner about itself. With the descriptor, it is a plan's key.
# buffers/controls.pyx says what each one means.

cdef struct Limits:
    Py_ssize_t threads
    Py_ssize_t tile_bytes, min_run, block_size, chunk_size, max_row_size, wide_columns
    Py_ssize_t stream_bytes, large_bytes, prefetch_burst
    Py_ssize_t sweep_size, sweep_bytes, sweep_chunks
