class Tuning:
    small_size: int
    tile_bytes: int
    min_run: int
    block_size: int
    chunk_size: int
    max_row_size: int
    wide_columns: int
    parallel_work: int
    stream_bytes: int
    prefetch_bytes: int
    max_queued_ops: int
    max_retained_bytes: int

class Counters:
    passes: int
    buffers_allocated: int
    fallbacks: int
    def reset(self) -> None: ...

tuning: Tuning
counters: Counters
