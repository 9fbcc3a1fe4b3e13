class Tuning:
    small_size: int
    quick_size: int
    sure_size: int
    tile_bytes: int
    min_run: int
    block_size: int
    chunk_size: int
    max_row_size: int
    wide_columns: int
    parallel_work: int
    stream_bytes: int
    large_bytes: int
    uncached_bytes: int
    prefetch_burst: int
    sweep_size: int
    sweep_bytes: int
    sweep_chunks: int
    max_planned_ops: int
    max_queued_ops: int
    max_retained_bytes: int
    traps_early_reads: bool

class Counters:
    passes: int
    plans: int
    buffers_allocated: int
    fallbacks: int
    direct_ops: int
    products: int
    def reset(self) -> None: ...

tuning: Tuning
counters: Counters
