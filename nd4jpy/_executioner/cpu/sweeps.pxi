# Part of tiles.pyx: the chunks and seams of a sweep. planner/sweeps.pyx explains them.

cdef Py_ssize_t place_in_ring(Operand* operand, Frame* frame, Py_ssize_t row) noexcept nogil:
    """Finds the operand's row, and tells for how many rows it goes on from there."""
    cdef Schedule* schedule = frame.schedule
    cdef Ring* ring = operand.ring
    cdef Py_ssize_t edge, beyond, slot, count, pitch = ring.pitch, shift = quotient(<Py_ssize_t>operand.base, pitch)
    cdef char* shared
    cdef char* address = NULL
    row += shift
    edge = quotient(max(row - ring.left_start, 0), schedule.chunk_rows)
    beyond = row - edge * schedule.chunk_rows
    count = ring.left_start + schedule.chunk_rows - beyond
    if 0 < edge < schedule.chunks and beyond < ring.right_end:
        shared = schedule.edges + (edge - 1) * schedule.edge_bytes + ring.edge_at
        if beyond < ring.left_end:
            address, count = shared + (beyond - ring.left_start) * pitch, ring.left_end - beyond
        elif beyond < ring.right_start:
            count = ring.right_start - beyond
        else:
            address = shared + (ring.left_end - ring.left_start + beyond - ring.right_start) * pitch
            count = ring.right_end - beyond
    if address == NULL:
        slot = remainder(row, ring.rows)
        address, count = frame.scratch + ring.rows_at + slot * pitch, min(count, ring.rows - slot)
    (<size_t*>(frame.scratch + operand.origin_at))[0] = <size_t>address - row * pitch + <size_t>operand.base
    return count


cdef void run_rows(Program* program, Frame* frame, Py_ssize_t row, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t rows
    cdef int i
    while row < end:
        rows = end - row
        for i in range(program.operand_count):
            if program.operands[i].ring != NULL:
                rows = min(rows, place_in_ring(&program.operands[i], frame, row))
        run_block(program, frame, row * program.row_size, rows * program.row_size, 1, 0, 0)
        row += rows


cdef inline Py_ssize_t border(Program* program, Schedule* schedule, Py_ssize_t part) noexcept nogil:
    """The stage's first row in a part. Even parts are chunks, and odd ones seams."""
    if part == 0 or part == 2 * schedule.chunks - 1:
        return program.rows if part else 0
    cdef Py_ssize_t row = (part + 1) // 2 * schedule.chunk_rows + (-program.lag if part % 2 else program.inset)
    return min(max(row, 0), program.rows)


cdef void run_part(Schedule* schedule, Frame* frame, Py_ssize_t part) noexcept nogil:
    cdef Program* program
    cdef Py_ssize_t row, start, end, front = PY_SSIZE_T_MAX, last = -PY_SSIZE_T_MAX
    cdef int stage
    frame.chunk = part
    start_partials(schedule, part)
    for stage in range(schedule.program_count):
        program = &schedule.programs[stage]
        start, end = border(program, schedule, part), border(program, schedule, part + 1)
        if start < end:
            front, last = min(front, start + program.lag), max(last, end + program.lag)
    while front < last:
        for stage in range(schedule.program_count):
            program = &schedule.programs[stage]
            row = front - program.lag
            run_rows(program, frame, max(row, border(program, schedule, part)),
                     min(row + schedule.block_rows, border(program, schedule, part + 1)))
        front += schedule.block_rows


cdef void run_chunk_of_sweep(Schedule* schedule, Frame* frame) noexcept nogil:
    """A seam goes to the thread that finishes the second of its two chunks, so no thread ever waits."""
    cdef Py_ssize_t seam, chunk = frame.chunk
    run_part(schedule, frame, 2 * chunk)
    finish_streaming()
    for seam in range(max(chunk - 1, 0), min(chunk + 1, schedule.chunks - 1)):
        if atomic_add(&schedule.arrivals[seam], 1):
            run_part(schedule, frame, 2 * seam + 1)
