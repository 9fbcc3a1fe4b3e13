"""Turns a descriptor into plans, and decides how each is shared out in chunks and what it prefetches."""
cimport cython

from nd4jpy import _kernels

from nd4jpy._executioner.buffers.layout cimport BOOL, Layout, magnitude
from nd4jpy._executioner.cpu.assembler cimport Binding, Workspace, assemble
from nd4jpy._executioner.cpu.tiles cimport (
    CACHE_LINE, MAX_FEEDS, OWNED, PARTIAL, RUN_CHAIN, WHOLE_ROWS, Feed, Instruction, Operand, Program, Reduction,
    Ring, Schedule, divide_up, round_up, totals_bytes,
)
from nd4jpy._executioner.descriptor.words cimport COUNTS, HAS_MEMORY, KEPT, Descriptor
from nd4jpy._executioner.planner.grouping cimport Group, fits_in_rows, gcd, group_stages
from nd4jpy._executioner.planner.limits cimport Limits
from nd4jpy._executioner.planner.stages cimport Access, Batch, Cut, Stage, Task, Usage, bytes_of, has_flag
from nd4jpy._executioner.planner.sweeps cimport Window, join_sweeps

cdef enum:
    MAX_CHUNK_WORK = 1 << 27    # elements times cost: some hundredths of a second
    OVERRUN_BYTES = 1024        # more than a chain reads past a tile
    LEAST_CHUNKS = 32           # so that threads finish together
    CHUNKS_A_THREAD = 4         # in a sweep, where each has a seam
    LEAD_BYTES = 2048           # covers memory's latency

cdef Py_ssize_t chain_block = _kernels.load("tile_loops").chain_block_bytes // 4


cdef list make_plans(Descriptor descriptor, const Limits* limits, bint reporting):
    cdef Batch batch = Batch.__new__(Batch)
    cdef list plans = []
    cdef Group group
    cdef Plan plan
    try:
        batch.plan(descriptor, limits)
        for group in join_sweeps(group_stages(batch.stages, limits), limits):
            plan = Plan.__new__(Plan)
            plan.compile(group, limits)
            if reporting:
                plan.report = describe(group)
            plans.append(plan)
    finally:
        batch.close()
    return plans


cdef bint block_local(Usage usage, Py_ssize_t rows) except -1:
    """Whether a temporary is made and used up within each block of one pass."""
    cdef Access access
    if has_flag(usage, KEPT | HAS_MEMORY) or usage.first_pass != usage.last_pass or not usage.loaded:
        return False
    for access in usage.accesses:
        if not fits_in_rows(access, rows):
            return False
    return True


cdef inline bint owns_results(Operand* out, Py_ssize_t rows) noexcept:
    return out.strides[0] != 0 and out.shape[0] % rows == 0


cdef bint advances_evenly(Layout layout) noexcept:
    """Whether a walk goes forward through memory and touches most of its cache lines."""
    cdef Py_ssize_t stride = layout.strides[0]
    cdef Py_ssize_t row = layout.high - layout.low - (layout.shape[0] - 1) * stride
    return stride > 0 and (stride <= CACHE_LINE and row <= CACHE_LINE or (
        stride <= 2 * row and row <= 2 * stride and magnitude(layout.strides[layout.ndim - 1]) <= CACHE_LINE))


cdef bint streams_steadily(Program* program) noexcept:
    """Whether its loads never pause for other work. The processor's own prefetching is then the quicker."""
    return program.instruction_count == 1 or program.instruction_count == program.reduction_count


@cython.final
@cython.no_gc
cdef class Plan:
    cdef int compile(self, Group group, const Limits* limits) except -1:
        cdef Schedule* schedule = &self.schedule
        cdef Stage stage = <Stage>group.stages[0]
        cdef Access access
        cdef Usage usage
        cdef Task task
        cdef Program* program
        cdef Binding binding
        self.ops, self.reads, self.writes = [], [], []
        if stage.size < 0:
            task = <Task>stage.tasks[0]
            self.ops, self.writes = [task.index], [task.out.usage.number]
            self.reads = [access.usage.number for access in stage.loads]
            return 0
        self.workspace = Workspace.__new__(Workspace)
        self.workspace.registers, self.workspace.bindings, self.workspace.rings = [], [], {}
        schedule.programs = <Program*>self.workspace.allocate(len(group.stages) * sizeof(Program))
        schedule.rows, schedule.sweeps = group.rows, group.windows is not None
        # A limit for now: split_rows may shorten blocks so that they end where tiles do.
        schedule.block_rows = min(group.rows, max(1, limits.block_size // (group.largest // group.rows)))
        if schedule.sweeps:
            self.make_rings(group)
        for stage in group.stages:
            for access in stage.stores:
                usage = access.usage
                if usage.local_at < 0 and not schedule.sweeps and block_local(usage, group.rows):
                    usage.local_at = self.workspace.reserve(
                        bytes_of(usage) // group.rows * schedule.block_rows + OVERRUN_BYTES)
                if usage.local_at < 0:
                    self.writes.append(usage.number)
            self.reads += [access.usage.number for access in stage.loads if access.usage.local_at < 0]
            program = &schedule.programs[schedule.program_count]
            schedule.program_count += 1
            program.rows = stage.rows if schedule.sweeps else group.rows
            program.row_size, program.lag, program.inset = stage.size // program.rows, stage.lag, stage.inset
            assemble(stage, program, self.workspace, limits)
            self.work += stage.size * (len(stage.loads) + len(stage.stores))
            for task in stage.tasks:
                self.ops.append(task.index)
                self.work += stage.size * task.opcode.cost
        self.workspace.rings = None
        if schedule.sweeps:
            self.split_sweep(group, limits)
        elif not self.split_columns(limits):
            self.split_rows(group, limits)
            self.choose_feeds(limits)
        if schedule.feed_count:
            self.pace_feeds(limits)
        self.share_reductions()
        schedule.short_circuits = (
            len(group.stages) == len(stage.stores) == program.reduction_count == 1 and program.reductions.count == 1
            and program.reductions.sharing == PARTIAL and (<Access>stage.stores[0]).layout.code == BOOL)
        places = {number: place for place, number in enumerate(self.reads + self.writes)}
        for binding in self.workspace.bindings:
            binding.buffer = -1 if binding.operand.row_bytes or binding.operand.ring else places[binding.buffer]
        return 0

    cdef int make_rings(self, Group group) except -1:
        cdef Window window
        cdef Ring* ring
        cdef Py_ssize_t rows
        for window in group.windows:
            rows = self.schedule.block_rows + window.left_end - window.left_start
            window.usage.local_at = self.workspace.reserve(rows * window.pitch + OVERRUN_BYTES)
            ring = <Ring*>self.workspace.allocate(sizeof(Ring))
            ring[0] = Ring(rows, window.pitch, window.usage.local_at, window.left_start, window.left_end,
                           window.right_start, window.right_end, self.schedule.edge_bytes)
            rows = window.left_end - window.left_start + window.right_end - window.right_start
            self.schedule.edge_bytes += round_up(rows * window.pitch + OVERRUN_BYTES, CACHE_LINE)
            self.workspace.rings[window.usage] = <size_t>ring
        return 0

    cdef void split_sweep(self, Group group, const Limits* limits) noexcept:
        cdef Schedule* schedule = &self.schedule
        cdef Py_ssize_t chunks = CHUNKS_A_THREAD * limits.threads
        cdef int stage
        for stage in range(schedule.program_count):
            if schedule.programs[stage].reduction_count:  # its bits must not depend on the threads
                chunks = LEAST_CHUNKS // 2
        chunks = max(chunks, self.work // MAX_CHUNK_WORK)
        schedule.chunk_rows = max(divide_up(schedule.rows, chunks), 2 * group.seam_rows)
        schedule.chunks = divide_up(schedule.rows, schedule.chunk_rows)

    cdef bint split_columns(self, const Limits* limits) except -1:
        """A stage that only reduces wide rows onto each other is shared out by columns, with no partial totals."""
        cdef Schedule* schedule = &self.schedule
        cdef Program* program = schedule.programs
        cdef Operand* out
        cdef int i
        cdef Py_ssize_t affordable
        cdef bint ordered = False
        if schedule.program_count > 1 or program.reduction_count == 0:
            return False
        for i in range(program.reduction_count):
            out = program.reductions[i].out
            if program.reductions[i].scatters or not 2 <= out.ndim <= 3 or out.strides[out.ndim - 1] == 0:
                return False
            if i and (out.shape[out.ndim - 2] != schedule.depth or out.shape[out.ndim - 1] != schedule.width):
                return False
            schedule.depth, schedule.width = out.shape[out.ndim - 2], out.shape[out.ndim - 1]
            ordered |= program.reductions[i].ordered
        if schedule.width >= limits.wide_columns:
            schedule.columns = round_up(max(limits.wide_columns // 4, 1), program.tile)
        elif ordered and schedule.width >= max(limits.wide_columns // 16, limits.min_run):  # or it would be serial
            schedule.columns = round_up(divide_up(schedule.width, limits.threads), CACHE_LINE)
        else:
            return False
        # A chunk runs the whole depth, and signals only come between chunks.
        affordable = MAX_CHUNK_WORK // (schedule.depth * max(self.work // program.size, 1)) // CACHE_LINE * CACHE_LINE
        schedule.columns = min(schedule.columns, affordable)
        if schedule.columns == 0:
            return False
        schedule.chunks = (program.size // (schedule.depth * schedule.width)
                           * divide_up(schedule.width, schedule.columns))
        return True

    cdef void split_rows(self, Group group, const Limits* limits) noexcept:
        cdef Schedule* schedule = &self.schedule
        cdef Py_ssize_t row_size = group.largest // group.rows
        cdef Py_ssize_t unit, depth, most_chunks = schedule.rows
        cdef Program* program
        cdef Reduction* reduction
        cdef int stage, i
        for stage in range(schedule.program_count):
            program = &schedule.programs[stage]
            if program.size == group.largest:
                unit = program.period if program.period <= schedule.block_rows * row_size else program.tile
            for i in range(program.reduction_count):
                reduction = &program.reductions[i]
                if not owns_results(reduction.out, schedule.rows):
                    # Merging the chunks' totals is serial, so keep it a small part of the work.
                    depth = program.size // reduction.count
                    most_chunks = min(most_chunks, max(depth // 128, min(depth // 8, 8), 1))
                    self.serial |= reduction.ordered
        unit //= gcd(unit, row_size)
        if unit <= schedule.block_rows:
            schedule.block_rows -= schedule.block_rows % unit
        cdef Py_ssize_t chunk = min(limits.chunk_size, group.largest // max(LEAST_CHUNKS, self.work // MAX_CHUNK_WORK))
        schedule.chunk_rows = max(schedule.block_rows * max(1, chunk // (schedule.block_rows * row_size)),
                                  round_up(divide_up(schedule.rows, most_chunks), schedule.block_rows))
        schedule.chunks = divide_up(schedule.rows, schedule.chunk_rows)

    cdef void share_reductions(self) noexcept:
        cdef Schedule* schedule = &self.schedule
        cdef Program* program
        cdef Reduction* reduction
        cdef Operand* out
        cdef int stage, i
        for stage in range(schedule.program_count):
            program = &schedule.programs[stage]
            for i in range(program.reduction_count):
                reduction = &program.reductions[i]
                out = reduction.out
                if schedule.columns:
                    reduction.sharing, reduction.count = OWNED, schedule.columns
                elif not owns_results(out, program.rows):
                    reduction.sharing = PARTIAL
                elif (reduction.whole_rows != NULL and out.ndim == 2 and program.period % out.shape[1] == 0
                      and program.tile % out.shape[1] == 0):
                    reduction.sharing = WHOLE_ROWS
                else:
                    reduction.sharing = OWNED
                    reduction.count = reduction.count // program.rows * schedule.block_rows
                if reduction.sharing == OWNED:
                    reduction.totals_at = self.workspace.reserve(totals_bytes(reduction))

    cdef int choose_feeds(self, const Limits* limits) except -1:
        """Of several views that trail each other through one array, as a stencil's do, only the first is fetched."""
        cdef Schedule* schedule = &self.schedule
        cdef list chosen = []
        cdef Binding binding, other
        cdef Py_ssize_t span, i, traffic = 0
        if schedule.program_count == 1 and streams_steadily(schedule.programs):
            return 0
        for binding in self.workspace.bindings:
            span = binding.layout.shape[0] * binding.layout.strides[0]
            if (span < limits.large_bytes or binding.operand.row_bytes or binding.whole
                    or not advances_evenly(binding.layout)):
                continue
            for i in range(len(chosen)):
                other = <Binding>chosen[i]
                if other.buffer == binding.buffer and magnitude(other.offset - binding.offset) < span // 64:
                    chosen[i] = binding if binding.offset > other.offset else other
                    break
            else:
                chosen.append(binding)
                traffic += span
        if traffic < 2 * limits.stream_bytes and self.work < traffic:
            return 0  # light work on what the shared cache can hold is only slowed by prefetching
        for binding in [binding for binding in chosen if binding.cached][:MAX_FEEDS]:
            schedule.feeds[schedule.feed_count] = Feed(
                binding.operand, <double>(binding.layout.shape[0] * binding.layout.strides[0]) / schedule.rows)
            schedule.feed_count += 1
        return 0

    cdef void pace_feeds(self, const Limits* limits) noexcept:
        """Spreads the prefetches evenly over the work, so that memory is busy while we compute. Bursts would stall."""
        cdef Schedule* schedule = &self.schedule
        cdef Program* program = schedule.programs
        cdef Instruction* instruction
        cdef double row_cost = 0, row_bytes = 0
        cdef int stage, i
        for i in range(schedule.feed_count):
            row_bytes += schedule.feeds[i].row_bytes
        schedule.lead = schedule.block_rows if schedule.program_count > 1 else <double>program.tile / program.row_size
        schedule.least_advance = limits.prefetch_burst / 2 / row_bytes
        schedule.lead += LEAD_BYTES * schedule.feed_count / row_bytes
        for stage in range(schedule.program_count):
            program = &schedule.programs[stage]
            for i in range(program.instruction_count):
                row_cost += <double>program.instructions[i].cost * program.row_size
        for stage in range(schedule.program_count):
            program = &schedule.programs[stage]
            for i in range(program.instruction_count):
                instruction = &program.instructions[i]
                instruction.progress, instruction.piece = instruction.cost / row_cost, program.span
                if instruction.action <= RUN_CHAIN:
                    instruction.piece = round_up(
                        1 + <Py_ssize_t>min(limits.prefetch_burst / (instruction.progress * row_bytes), program.span),
                        chain_block)


cdef dict CUTS = {
    Cut.OTHER_SIZE: "runs over another number of elements",
    Cut.AFTER_REDUCTION: "needs the result of a reduction over the whole pass",
    Cut.OTHER_VIEW: "reads an earlier result through a different view",
    Cut.OVERLAPPING_WRITE: "overwrites elements that the pass before still uses",
    Cut.CROWDED: "would keep too many temporaries alive at once",
    Cut.WHOLE_ARRAY_OP: "is, or follows, an op on whole arrays",
}


cdef tuple describe(Group group):
    """(op names, elements, bytes read, bytes written, why it is cut from the one before, index of the op cut at)."""
    cdef Stage stage, first = <Stage>group.stages[0]
    cdef Task task
    cdef Access access
    cdef Layout layout
    cdef list names = []
    cdef Py_ssize_t elements = 0
    cdef list moved = [{}, {}]
    cdef int writing
    for stage in group.stages:
        names += [task.opcode.row.name for task in stage.tasks]
        elements = max(elements, (<Task>stage.tasks[0]).size)
        for writing in range(2):
            for access in stage.stores if writing else stage.loads:
                layout = access.layout
                in_memory = access.usage.local_at < 0 and not has_flag(access.usage, COUNTS)
                if in_memory and (writing or access.usage not in moved[1]):
                    touched = min(layout.high - layout.low, layout.size * layout.itemsize)
                    moved[writing][access.usage] = min(moved[writing].get(access.usage, 0) + touched,
                                                       bytes_of(access.usage))
    return (tuple(names), elements, sum(moved[0].values()), sum(moved[1].values()), CUTS.get(first.cut),
            first.founder.index)
