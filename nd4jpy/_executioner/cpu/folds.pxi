# Part of tiles.pyx: the running totals of reductions, from their first value to the result.

cdef inline char* extras_of(Reduction* reduction, char* totals) noexcept nogil:
    return totals + round_up(reduction.count * reduction.itemsize, CACHE_LINE)


cdef inline char* partial_totals(Reduction* reduction, Py_ssize_t chunk) noexcept nogil:
    return reduction.partials + (0 if reduction.ordered else chunk) * totals_bytes(reduction)


cdef inline Py_ssize_t results_within(Operand* out, Py_ssize_t length) noexcept nogil:
    cdef int axis
    for axis in range(out.ndim):
        if out.strides[axis] == 0:
            length //= out.shape[axis]
    return length


cdef void start_totals(Reduction* reduction, char* totals) noexcept nogil:
    cdef char* extras = extras_of(reduction, totals)
    movers[reduction.itemsize](totals, 0, reduction.itemsize, reduction.identity, 0, 0, 1, reduction.count)
    if reduction.compensated or reduction.indexed:
        memset(extras, 0, totals + totals_bytes(reduction) - extras)


cdef void start_partials(Schedule* schedule, Py_ssize_t chunk) noexcept nogil:
    cdef Reduction* reduction
    cdef int stage, i
    for stage in range(schedule.program_count):
        for i in range(schedule.programs[stage].reduction_count):
            reduction = &schedule.programs[stage].reductions[i]
            if reduction.sharing == PARTIAL and not (reduction.ordered and chunk):
                start_totals(reduction, partial_totals(reduction, chunk))


cdef inline void fold_rows(Reduction* reduction, char* totals, Py_ssize_t index, char* tile, char* other,
                           Py_ssize_t rows, Py_ssize_t width, Py_ssize_t first) noexcept nogil:
    """Folds a block into the totals from `index` on. `first` is its place along the axis that is reduced."""
    cdef char* extra = extras_of(reduction, totals) + index * (8 if reduction.indexed else reduction.itemsize)
    cdef double sums[<int>MAX_TILE_BYTES >> 3]
    totals += index * reduction.itemsize
    if reduction.scaled_row != NULL:
        reduction.scaled_row(tile, other, totals, extra, width, first)
    elif reduction.products != NULL:
        reduction.products(tile, other, <char*>sums, rows, width, 0 if reduction.repeats_row else width)
        reduction.rows(<char*>sums, totals, extra, rows, rows, 1, 0)
    elif reduction.out.strides[reduction.out.ndim - 1] == 0:
        reduction.rows(tile, totals, other if other != NULL else extra, rows, rows, width, first)
    else:
        reduction.columns(tile, totals, other if other != NULL else extra, width, rows, width, first)


cdef void fold(Reduction* reduction, Frame* frame, Tile* place, char* tile, char* other) noexcept nogil:
    """Folds a tile into the totals. `other` is a product's second factor, a scatter's weights, where a scan writes its
    running totals, or NULL.
    """
    cdef Operand* out = reduction.out
    cdef int last = out.ndim - 1, shift = trailing_zeros(out.itemsize)
    cdef Py_ssize_t length = out.shape[last], position = place.position, n = place.length
    cdef Py_ssize_t rows, width, first, offset, first_result = 0, done = 0
    cdef bint along_rows = out.strides[last] == 0
    cdef char* totals
    if reduction.scatters:
        reduction.rows(tile, partial_totals(reduction, frame.chunk), other, reduction.count, 1, n, 0)
        return
    if reduction.sharing == WHOLE_ROWS:
        totals, rows = address_of(out, frame, position), quotient(n, length)
        if reduction.products == NULL:
            reduction.whole_rows(tile, totals, totals, rows, rows, length, 0)
        else:
            reduction.products(tile, other, totals, rows, length, 0 if reduction.repeats_row else length)
        divide_results(reduction, totals, rows)
        return
    if reduction.sharing == OWNED:
        totals, first_result = frame.scratch + reduction.totals_at, offset_of(out, frame.first_position)
    else:
        totals = partial_totals(reduction, frame.chunk)
    if out.is_regular:
        offset = place.periods * out.period_stride + place.phase * out.strides[last]
        first = position if last == 0 and along_rows else place.phase if along_rows else place.periods * last
        fold_rows(reduction, totals, (offset - first_result) >> shift, tile, other, 1, n, first)
        return
    while n:
        rows = next_block(out, position, n, &width)
        first = (remainder(position, length) if along_rows
                 else remainder(quotient(position, length), out.shape[last - 1]) if last else 0)
        offset = (first - remainder(place.position, length)) * reduction.input_size if reduction.repeats_row else done
        fold_rows(reduction, totals, (offset_of(out, position) - first_result) >> shift, tile + done,
                  other + offset if other != NULL else NULL, rows, width, first)
        done += rows * width * reduction.input_size
        position += rows * width
        n -= rows * width


ctypedef fused real:
    float
    double


cdef inline void compensate(real* totals, const real* errors, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        totals[i] += errors[i]


cdef void settle_totals(Reduction* reduction, char* totals, Py_ssize_t n) noexcept nogil:
    if reduction.compensated and reduction.itemsize == 4:
        compensate(<float*>totals, <float*>extras_of(reduction, totals), n)
    elif reduction.compensated:
        compensate(<double*>totals, <double*>extras_of(reduction, totals), n)


cdef void divide_results(Reduction* reduction, char* results, Py_ssize_t n) noexcept nogil:
    cdef double divisor = reduction.divisor
    cdef Py_ssize_t i
    if divisor == 1:
        return
    if reduction.itemsize == 4:  # in float64, as NumPy does: a large count is not exact in float32
        for i in range(n):
            (<float*>results)[i] = <float>((<float*>results)[i] / divisor)
    else:
        for i in range(n):
            (<double*>results)[i] /= divisor


cdef void finish_totals(Reduction* reduction, char* totals, char* results, Py_ssize_t n) noexcept nogil:
    settle_totals(reduction, totals, n)
    memcpy(results, extras_of(reduction, totals) if reduction.indexed else totals, n * reduction.out.itemsize)
    divide_results(reduction, results, n)


cdef void fold_block(Reduction* reduction, char* block, Py_ssize_t rows, char* results) noexcept nogil:
    """Outside any pass: reduces contiguous rows, of at most 32 elements, onto each other."""
    cdef int64_t space[64]  # for the totals and their compensations
    cdef char* totals = <char*>space
    cdef Py_ssize_t width = reduction.count, row_bytes = width * reduction.input_size
    cdef Py_ssize_t n, done = 0
    start_totals(reduction, totals)
    while done < rows:
        n = min(rows - done, MAX_TILE_BYTES // row_bytes)
        if width == 1:
            reduction.rows(block + done * row_bytes, totals, extras_of(reduction, totals), 1, 1, n, done)
        else:
            reduction.columns(block + done * row_bytes, totals, extras_of(reduction, totals), width, n, width, done)
        done += n
    finish_totals(reduction, totals, results, width)


cdef void merge_reduction(Reduction* reduction, Py_ssize_t chunks) noexcept nogil:
    cdef char* merged = partial_totals(reduction, chunks)  # one spare set follows the chunks'
    cdef char* extras = extras_of(reduction, merged)
    cdef int64_t* winners = <int64_t*>extras
    cdef char* partial
    cdef Py_ssize_t chunk, i, n = reduction.count
    if reduction.ordered:
        finish_totals(reduction, merged, reduction.out.base, n)
        return
    start_totals(reduction, merged)
    for chunk in range(chunks):
        partial = partial_totals(reduction, chunk)
        settle_totals(reduction, partial, n)
        reduction.merge(partial, merged, extras, n, 1, n, chunk if reduction.indexed else -1)  # -1 compensates
    if reduction.indexed:  # so far each position is the number of the winning chunk
        for i in range(n):
            winners[i] = (<int64_t*>extras_of(reduction, partial_totals(reduction, winners[i])))[i]
    finish_totals(reduction, merged, reduction.out.base, n)


cdef void merge_partials(Schedule* schedule) noexcept nogil:
    cdef Program* program
    cdef int stage, i
    for stage in range(schedule.program_count):
        program = &schedule.programs[stage]
        for i in range(program.reduction_count):
            if program.reductions[i].sharing == PARTIAL:
                merge_reduction(&program.reductions[i], count_parts(schedule))
