"""The engine's tuned constants, which tests shrink so that small arrays cross every boundary, and its counters."""
cimport cython

from nd4jpy._base.settings import min_elements


@cython.final
cdef class Tuning:
    """Sizes are in elements unless named in bytes. The `workloads` and `sizes` benchmarks chose the values."""

    def __init__(self):
        self.small_size = min_elements(16384)   # smaller ops on ready data skip the queue
        self.quick_size = min_elements(4096)    # from this size twins queue elementwise ops, for as long as that pays
        self.sure_size = min_elements(524288)   # and from this size whether it pays or not
        self.tile_bytes = 4096              # of the widest operand; halved for programs with many registers
        self.min_run = 192                  # shorter rows are gathered several to a tile
        self.block_size = 8192              # stages of one pass hand each other this much at a time
        self.chunk_size = 131072            # the most that a thread claims at a time
        self.max_row_size = 65536           # longer rows do not stay in cache between stages
        self.wide_columns = 8192            # axis-0 reductions this wide split by columns instead of rows
        self.parallel_work = 200_000        # elements times cost below which waking threads does not pay
        self.stream_bytes = 12 << 20        # larger results are stored around the cache
        self.large_bytes = 1 << 20          # larger arrays do not stay in a core's own caches
        self.uncached_bytes = 48 << 20      # nor do these in the shared cache
        self.prefetch_burst = 1024          # bytes at a time
        self.sweep_size = 8192              # smaller passes are not joined into sweeps
        self.sweep_bytes = 1 << 20          # that lie between the first and the last stage of a sweep
        self.sweep_chunks = 16              # a sweep is at least this many times as long as a seam
        self.max_queued_ops = 2048
        self.max_retained_bytes = 128 << 20  # of arrays that only the queue still holds
        self.max_planned_ops = 16384        # in all the batches of the plan cache
        self.traps_early_reads = False      # for tests: reading a pending ndarray crashes, instead of giving zeros


@cython.final
cdef class Counters:
    """Totals since the last reset, over all threads."""

    def reset(self):
        self.passes = self.plans = self.buffers_allocated = self.fallbacks = self.direct_ops = self.products = 0


tune = Tuning()
count = Counters()
tuning, counters = tune, count
