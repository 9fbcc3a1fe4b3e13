"""Runs a compiled pass. The planner has verified everything, so nothing here checks or fails."""
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy, memset

from nd4jpy import _kernels

from nd4jpy._executioner.cpu.kernels cimport UfuncLoop
from nd4jpy._executioner.cpu.thread_pool cimport atomic_add, atomic_read, atomic_write, seconds_now
from nd4jpy._executioner.descriptor.opcodes cimport MAX_OPERANDS
from nd4jpy._kernels.abi cimport INTO_L2, MAX_TILE_BYTES, Chain, Kernel, Lookup, Mover, Step, prefetch

cdef extern from * nogil:
    """
    #if defined(__x86_64__)
    #define nd_finish_streaming() __builtin_ia32_sfence()
    #else
    #define nd_finish_streaming()
    #endif
    """
    void finish_streaming "nd_finish_streaming"()
    int trailing_zeros "__builtin_ctzll"(unsigned long long)

cdef struct Tile:               # where it lies in its stage's loop
    Py_ssize_t position, periods, phase     # the position is so many periods, and the phase
    Py_ssize_t length, span                 # without and with its gaps

cdef struct Frame:              # what one thread is working on
    Schedule* schedule
    char* scratch
    Py_ssize_t chunk, first_row
    Py_ssize_t first_position   # where the block starts in the current stage's loop
    double horizon, due         # the row that prefetching has reached, and how far that lags
    size_t fetched[<int>MAX_FEEDS]

cdef Mover movers[17]
cdef Py_ssize_t overrun = _kernels.load("tile_loops").chain_block_bytes  # a power of two
for _itemsize, _address in _kernels.load("tile_loops").movers.items():
    movers[_itemsize] = <Mover><size_t>_address


cdef Mover mover_for(Py_ssize_t itemsize) noexcept nogil:
    return movers[itemsize]


cdef inline Py_ssize_t quotient(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Of numbers that are not negative. Many processors divide 32 bits several times as fast as 64."""
    if a < b:
        return 0
    return a // b if a >> 32 else <Py_ssize_t>(<uint32_t>a // <uint32_t>b)


cdef inline Py_ssize_t remainder(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return a - quotient(a, b) * b


cdef inline Py_ssize_t offset_of(Operand* operand, Py_ssize_t position) noexcept nogil:
    cdef Py_ssize_t outer, offset = 0
    cdef int axis
    for axis in range(operand.ndim - 1, 0, -1):
        outer = quotient(position, operand.shape[axis])
        offset += (position - outer * operand.shape[axis]) * operand.strides[axis]
        position = outer
    return offset + position * operand.strides[0]


cdef inline char* address_at(Operand* operand, Frame* frame, Py_ssize_t offset) noexcept nogil:
    if operand.row_bytes:
        return frame.scratch + (<size_t>operand.base - frame.first_row * operand.row_bytes + offset)
    if operand.ring != NULL:
        return <char*>((<size_t*>(frame.scratch + operand.origin_at))[0] + offset)
    return operand.base + offset


cdef inline char* address_of(Operand* operand, Frame* frame, Py_ssize_t position) noexcept nogil:
    return address_at(operand, frame, offset_of(operand, position))


cdef inline Py_ssize_t next_block(Operand* operand, Py_ssize_t position, Py_ssize_t n,
                                  Py_ssize_t* width) noexcept nogil:
    """The largest block of the two innermost axes within `n` elements: gives its rows and sets its width."""
    cdef int last = operand.ndim - 1
    cdef Py_ssize_t length = operand.shape[last]
    cdef Py_ssize_t row = quotient(position, length)
    width[0] = min(n, (row + 1) * length - position)
    if width[0] < length or n < 2 * length:
        return 1
    return min(quotient(n, length), (quotient(row, operand.shape[last - 1]) + 1) * operand.shape[last - 1] - row)


cdef void transfer(Program* program, Operand* operand, Frame* frame, Py_ssize_t position, Py_ssize_t n, char* tile,
                   bint gathering) noexcept nogil:
    cdef Py_ssize_t rows, width, pitch, size = operand.itemsize
    cdef Py_ssize_t column_stride = operand.strides[operand.ndim - 1]
    cdef Py_ssize_t row_stride = operand.strides[max(operand.ndim - 2, 0)]
    cdef char* array
    while n:
        rows = next_block(operand, position, n, &width)
        if program.pitch and width > program.width:  # it has no gaps of its own
            rows, width, row_stride = quotient(width, program.width), program.width, program.width * column_stride
        array, pitch = address_of(operand, frame, position), (program.pitch or width) * size
        if gathering:
            operand.move(tile, pitch, size, array, row_stride, column_stride, rows, width)
        else:
            operand.move(array, row_stride, column_stride, tile, pitch, size, rows, width)
        tile += rows * pitch
        position += rows * width
        n -= rows * width


cdef char* in_panel(Operand* operand, Frame* frame, Gathered* kept, Py_ssize_t position) noexcept nogil:
    cdef Py_ssize_t width = operand.shape[operand.ndim - 1], height = operand.shape[operand.ndim - 2]
    cdef Py_ssize_t row = position // width, size = operand.itemsize
    cdef char* panel = <char*>kept + CACHE_LINE
    if not 0 <= row - kept.position < kept.length:
        kept.position, kept.length = row, min(CACHE_LINE // size, height - row % height)
        operand.move(panel, panel_pitch(operand), size, address_of(operand, frame, row * width), size,
                     operand.strides[operand.ndim - 1], kept.length, width)
    return panel + (row - kept.position) * panel_pitch(operand) + position % width * size


cdef void gather(Program* program, Operand* operand, Frame* frame, Py_ssize_t position, Py_ssize_t n,
                 char* tile) noexcept nogil:
    cdef Gathered* kept = <Gathered*>(frame.scratch + operand.spare_at)
    cdef Py_ssize_t width = operand.shape[operand.ndim - 1]
    if operand.reach == TRANSPOSED:
        memcpy(tile, in_panel(operand, frame, kept, position), n * operand.itemsize)
        return
    if operand.reach != STRIDED:
        # Go back to the first position that has the same elements.
        if operand.reach == PERIODIC:
            position, n = remainder(position, quotient(program.size, operand.shape[0])), program.tile
        else:
            position -= quotient(remainder(position, operand.shape[operand.ndim - 2] * width), width) * width
        if kept.position == position and kept.length >= n:
            return
        kept.position, kept.length = position, n
    transfer(program, operand, frame, position, n, tile, True)


include "folds.pxi"


cdef char* padded_copy(Operand* operand, Gathered* kept, char* address, Py_ssize_t n) noexcept nogil:
    if not (operand.steady and kept.position == address - operand.base and kept.length >= n):
        kept.position, kept.length = address - operand.base, n
        memcpy(<char*>kept + CACHE_LINE, address, n * operand.itemsize)
    return <char*>kept + CACHE_LINE


cdef inline void point_at_tile(Program* program, Frame* frame, char** pointers, Tile* place) noexcept nogil:
    cdef Py_ssize_t position = place.position, periods = place.periods, phase = place.phase, n = place.span
    cdef Operand* operand
    cdef char* address
    cdef int i
    if program.pitch:
        phase += quotient(phase, program.width) * (program.pitch - program.width)
    for i in range(program.operand_count):
        operand = &program.operands[i]
        if operand.slot:
            address = address_at(operand, frame, offset_of(operand, position) if not operand.is_regular
                                 else periods * operand.period_stride + phase * operand.strides[operand.ndim - 1])
            if operand.limit != NULL and operand.limit - address < (n * operand.itemsize + overrun - 1) & -overrun:
                address = padded_copy(operand, <Gathered*>(frame.scratch + operand.spare_at), address, n)
            pointers[operand.slot] = address


cdef inline size_t horizon_in(Feed* feed, Frame* frame) noexcept nogil:
    return (<size_t>feed.operand.base + <Py_ssize_t>(frame.horizon * feed.row_bytes)) & ~<size_t>(CACHE_LINE - 1)


cdef inline void fetch_ahead(Frame* frame, double rows) noexcept nogil:
    cdef Schedule* schedule = frame.schedule
    cdef size_t address, end
    cdef int i
    frame.due += rows
    if frame.due < schedule.least_advance:
        return
    frame.horizon, frame.due = frame.horizon + frame.due, 0
    for i in range(schedule.feed_count):
        address, end = frame.fetched[i], horizon_in(&schedule.feeds[i], frame)
        frame.fetched[i] = end
        while address < end:
            prefetch(address, INTO_L2)
            address += CACHE_LINE


cdef inline void compute(Instruction* instruction, char** pointers, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    cdef char* arguments[<int>MAX_OPERANDS]
    cdef Operand* table = <Operand*>instruction.data
    cdef Py_ssize_t n = end - start
    cdef int k
    if instruction.action == RUN_CHAIN:
        (<Chain>instruction.function)(<Step*>instruction.data, pointers, start, end)
        return
    for k in range(instruction.count):
        arguments[k] = pointers[instruction.slots[k]] + start * instruction.steps[k]
    if instruction.action == RUN_KERNEL:
        (<Kernel>instruction.function)(arguments, n)
    elif instruction.action == RUN_LOOKUP:
        (<Lookup>instruction.function)(arguments[0], instruction.steps[0] != 0, arguments[1], n, table.base,
                                       table.shape[0])
    else:
        (<UfuncLoop>instruction.function)(arguments, &n, instruction.steps, instruction.data)


cdef inline void move_or_fold(Program* program, Instruction* instruction, Frame* frame, char** pointers,
                              Tile* place) noexcept nogil:
    cdef Py_ssize_t position = place.position, n = place.length
    cdef char* tile = pointers[instruction.slots[0]]
    cdef char* other = pointers[instruction.slots[1]]
    if instruction.action == FOLD:
        fold(<Reduction*>instruction.data, frame, place, tile, other)
    elif instruction.action == GATHER:
        gather(program, <Operand*>instruction.data, frame, position, n, tile)
    elif instruction.action == SCATTER:
        transfer(program, <Operand*>instruction.data, frame, position, n, tile, False)
    else:
        (<Mover>instruction.function)(other, 0, instruction.steps[1], tile, 0, 0, 1, place.span)


cdef inline Py_ssize_t keep_to_rows(Program* program, Py_ssize_t position, Py_ssize_t* n) noexcept nogil:
    """Cuts a tile with gaps down to whole rows, or to a part of one, and gives its span."""
    cdef Py_ssize_t column = remainder(position, program.width)
    cdef Py_ssize_t rows = 1 if column else max(quotient(n[0], program.width), 1)
    n[0] = min(n[0], rows * program.width - column)
    return n[0] + (rows - 1) * (program.pitch - program.width)


cdef void run_range(Program* program, Frame* frame, Py_ssize_t position, Py_ssize_t end) noexcept nogil:
    cdef char** pointers = <char**>(frame.scratch + program.pointers_at)
    cdef Instruction* instruction
    cdef Py_ssize_t n, span, done, stop, periods = quotient(position, program.period)
    cdef Tile place
    cdef Py_ssize_t phase = position - periods * program.period
    cdef int i
    while position < end:
        if phase == program.period:
            periods, phase = periods + 1, 0
        span = n = min(program.tile, end - position, program.period - phase)
        if program.pitch:
            span = keep_to_rows(program, position, &n)
        place = Tile(position, periods, phase, n, span)
        point_at_tile(program, frame, pointers, &place)
        for i in range(program.instruction_count):
            instruction = &program.instructions[i]
            done = 0
            while done < span:
                stop = span
                if instruction.piece:
                    stop = min(span, done + instruction.piece)
                    fetch_ahead(frame, (stop - done) * instruction.progress)
                if instruction.action <= RUN_CHAIN:
                    compute(instruction, pointers, done, stop)
                else:
                    move_or_fold(program, instruction, frame, pointers, &place)
                done = stop
        position, phase = position + n, phase + n


cdef void run_block(Program* program, Frame* frame, Py_ssize_t start, Py_ssize_t length, Py_ssize_t repeats,
                    Py_ssize_t pitch, Py_ssize_t results) noexcept nogil:
    """Runs `repeats` ranges, `pitch` apart. They complete `results` results, or their share if that is 0."""
    cdef Reduction* reduction
    cdef Py_ssize_t repeat
    cdef int i
    frame.first_position = start
    for i in range(program.reduction_count):
        reduction = &program.reductions[i]
        if reduction.sharing == OWNED:
            start_totals(reduction, frame.scratch + reduction.totals_at)
    for repeat in range(repeats):
        run_range(program, frame, start + repeat * pitch, start + repeat * pitch + length)
    for i in range(program.reduction_count):
        reduction = &program.reductions[i]
        if reduction.sharing == OWNED:
            finish_totals(reduction, frame.scratch + reduction.totals_at, address_of(reduction.out, frame, start),
                          results or results_within(reduction.out, length))


cdef void run_chunk(Schedule* schedule, Frame* frame) noexcept nogil:
    cdef Program* program = schedule.programs
    cdef Py_ssize_t strips, column, columns, rows, end
    cdef int stage, i
    if schedule.columns:
        strips = round_up(schedule.width, schedule.columns) // schedule.columns
        column = frame.chunk % strips * schedule.columns
        columns = min(schedule.columns, schedule.width - column)
        run_block(program, frame, frame.chunk // strips * schedule.depth * schedule.width + column, columns,
                  schedule.depth, schedule.width, columns)
        return
    start_partials(schedule, frame.chunk)
    if schedule.short_circuits and atomic_read(&schedule.decided):
        return
    frame.first_row = frame.chunk * schedule.chunk_rows
    end = min(frame.first_row + schedule.chunk_rows, schedule.rows)
    frame.horizon, frame.due = frame.first_row + schedule.lead, 0
    for i in range(schedule.feed_count):
        frame.fetched[i] = horizon_in(&schedule.feeds[i], frame)
    while frame.first_row < end:
        rows = min(schedule.block_rows, end - frame.first_row)
        for stage in range(schedule.program_count):
            program = &schedule.programs[stage]
            run_block(program, frame, frame.first_row * program.row_size, rows * program.row_size, 1, 0, 0)
        frame.first_row += rows
    if schedule.short_circuits and partial_totals(program.reductions, frame.chunk)[0] != program.reductions.identity[0]:
        atomic_write(&schedule.decided, 1)


include "sweeps.pxi"


cdef void prepare_scratch(Program* program, char* scratch) noexcept nogil:
    cdef char** pointers = <char**>(scratch + program.pointers_at)
    cdef Slot* slot
    cdef int i
    for i in range(program.slot_count):
        slot = &program.slots[i]
        pointers[i] = scratch + slot.register_at if slot.register_at >= 0 else <char*>slot.constant if i else NULL
        if slot.register_at >= 0 and slot.itemsize:
            slot.move(pointers[i], 0, slot.itemsize, <char*>slot.constant, 0, 0, 1, program.span)
    for i in range(program.operand_count):
        if program.operands[i].reach > STRIDED or program.operands[i].limit != NULL:
            memset(scratch + program.operands[i].spare_at, 0, sizeof(Gathered))


cdef void run_chunks(void* argument, int thread) noexcept nogil:
    cdef Schedule* schedule = <Schedule*>argument
    cdef Frame frame
    cdef Lane* lane
    cdef int i
    memset(&frame, 0, sizeof(frame))
    frame.schedule, frame.scratch = schedule, schedule.scratch + thread * schedule.scratch_bytes
    for i in range(schedule.program_count):
        prepare_scratch(&schedule.programs[i], frame.scratch)
    for i in range(schedule.threads):
        lane = &schedule.lanes[(thread + i) % schedule.threads]
        while not atomic_read(&schedule.paused):
            frame.chunk = atomic_add(&lane.next, 1)
            if frame.chunk >= lane.end:
                break
            if schedule.sweeps:
                run_chunk_of_sweep(schedule, &frame)
            else:
                run_chunk(schedule, &frame)
            if thread == 0 and schedule.chunks > 1 and seconds_now() > schedule.deadline:
                atomic_write(&schedule.paused, 1)
    finish_streaming()
