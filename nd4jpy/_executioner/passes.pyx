"""Plans a batch of ops into passes, shares each out in chunks, and runs it in slices that signals can come between."""
cimport cython

from nd4jpy._executioner.assembler cimport Workspace, assemble, bind
from nd4jpy._executioner.controls cimport count, tune
from nd4jpy._executioner.grouping cimport Group, fits_in_rows, gcd, group_stages
from nd4jpy._executioner.layout cimport Layout
from nd4jpy._executioner.memory cimport array_at, give_block, take_block
from nd4jpy._executioner.nodes cimport MAP, Loop
from nd4jpy._executioner.stages cimport Access, Batch, Stage, Task, Usage
from nd4jpy._executioner.storage cimport Storage, View, bytes_of, materialise
from nd4jpy._executioner.thread_pool cimport run_job, seconds_now, thread_limit
from nd4jpy._executioner.tiles cimport (
    CACHE_LINE, OWNED, PARTIAL, WHOLE_ROWS, Lane, Operand, Program, Reduction, Schedule, merge_partials, round_up,
    run_chunks, totals_bytes,
)

cdef extern from "Python.h":
    int PyGC_Disable()
    int PyGC_Enable()

cdef double SLICE_SECONDS = 0.05
cdef enum:
    PAGE = 4096
    OVERRUN_BYTES = 1024        # more than a chain reads past a tile


cdef list plan_passes(list nodes, bint reporting):
    cdef Batch batch = Batch.__new__(Batch)
    cdef list passes = []
    cdef Group group
    cdef Pass planned
    cdef bint collecting = PyGC_Disable()  # a finaliser could touch arrays whose storages carry our notes
    try:
        batch.plan(nodes)
        for group in group_stages(batch.stages):
            planned = Pass.__new__(Pass)
            planned.compile(group)
            if reporting:
                planned.report = describe(group)
            passes.append(planned)
    finally:
        batch.close()
        if collecting:
            PyGC_Enable()
    return passes


cdef bint block_local(Usage usage, Py_ssize_t rows) except -1:
    """Whether a temporary is made and used up within each block of one pass."""
    cdef Access access
    if usage.kept or usage.storage.data != NULL or usage.first_pass != usage.last_pass or not usage.loaded:
        return False
    for access in usage.accesses:
        if not fits_in_rows(access, rows):
            return False
    return True


cdef inline Py_ssize_t divide_up(Py_ssize_t a, Py_ssize_t b) noexcept:
    return (a + b - 1) // b


cdef inline bint owns_results(Operand* out, Py_ssize_t rows) noexcept:
    return out.strides[0] != 0 and out.shape[0] % rows == 0


@cython.final
@cython.no_gc
cdef class Pass:
    def __dealloc__(self):
        give_block(self.schedule.scratch)

    cdef int compile(self, Group group) except -1:
        cdef Schedule* schedule = &self.schedule
        cdef Stage stage = <Stage>group.stages[0]
        cdef Access access
        cdef Usage usage
        cdef Task task
        cdef Program* program
        self.reads, self.writes = [], []
        if stage.size < 0:
            self.call = (<Task>stage.tasks[0]).node
            self.reads = [access.usage.storage for access in stage.loads]
            self.writes = [self.call.out.storage]
            return 0
        self.workspace = Workspace.__new__(Workspace)
        schedule.programs = <Program*>self.workspace.allocate(len(group.stages) * sizeof(Program))
        schedule.rows = group.rows
        # A limit for now: split_rows may shorten blocks so that they end where tiles do.
        schedule.block_rows = min(group.rows, max(1, (tune.block_size if len(group.stages) > 1 else tune.chunk_size)
                                                  // (group.largest // group.rows)))
        for stage in group.stages:
            for access in stage.stores:
                usage = access.usage
                if usage.local_at < 0 and block_local(usage, group.rows):
                    usage.local_at = self.workspace.reserve(
                        bytes_of(usage.storage) // group.rows * schedule.block_rows + OVERRUN_BYTES)
                if usage.local_at < 0:
                    self.writes.append(usage.storage)
            self.reads += [access.usage.storage for access in stage.loads if access.usage.local_at < 0]
            program = &schedule.programs[schedule.program_count]
            schedule.program_count += 1
            program.row_size = stage.size // group.rows
            assemble(stage, program, self.workspace)
            self.work += stage.size * (len(stage.loads) + len(stage.stores))
            for task in stage.tasks:
                self.work += stage.size * ((<Loop>task.node.action).cost if task.node.kind == MAP else 1)
        if not self.split_columns():
            self.split_rows(group)
        self.share_reductions()
        return 0

    cdef bint split_columns(self) except -1:
        """A stage that only reduces wide rows onto each other is shared out by columns, with no partial totals."""
        cdef Schedule* schedule = &self.schedule
        cdef Program* program = schedule.programs
        cdef Operand* out
        cdef int i
        cdef bint ordered = False
        if schedule.program_count > 1 or program.reduction_count == 0:
            return False
        for i in range(program.reduction_count):
            out = program.reductions[i].out
            if not 2 <= out.ndim <= 3 or out.strides[out.ndim - 1] == 0:
                return False
            if i and (out.shape[out.ndim - 2] != schedule.depth or out.shape[out.ndim - 1] != schedule.width):
                return False
            schedule.depth, schedule.width = out.shape[out.ndim - 2], out.shape[out.ndim - 1]
            ordered |= program.reductions[i].ordered
        if schedule.width >= tune.wide_columns:
            schedule.columns = round_up(max(tune.wide_columns // 4, 1), program.tile)
        elif ordered and schedule.width >= max(tune.wide_columns // 16, tune.min_run):  # or it would be serial
            schedule.columns = round_up(divide_up(schedule.width, thread_limit()), CACHE_LINE)
        else:
            return False
        schedule.chunks = (program.size // (schedule.depth * schedule.width)
                           * divide_up(schedule.width, schedule.columns))
        return True

    cdef void split_rows(self, Group group) noexcept:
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
        schedule.chunk_rows = max(schedule.block_rows * max(1, tune.chunk_size // (schedule.block_rows * row_size)),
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
                elif not owns_results(out, schedule.rows):
                    reduction.sharing = PARTIAL
                elif (reduction.whole_rows != NULL and out.ndim == 2 and program.period % out.shape[1] == 0
                      and program.tile % out.shape[1] == 0):
                    reduction.sharing = WHOLE_ROWS
                else:
                    reduction.sharing = OWNED
                    reduction.count = reduction.count // schedule.rows * schedule.block_rows
                if reduction.sharing == OWNED:
                    reduction.totals_at = self.workspace.reserve(totals_bytes(reduction))

    cdef int start(self) except -1:
        """Takes all the memory that the pass needs. If that fails, nothing has been written."""
        cdef Schedule* schedule = &self.schedule
        cdef Storage storage
        cdef Reduction* reduction
        cdef int stage, i
        for storage in self.reads + self.writes:
            materialise(storage)
        if self.call is None:
            bind(self.workspace)
            schedule.threads = 1
            if self.work >= tune.parallel_work and schedule.chunks > 1 and not self.serial:
                schedule.threads = min(thread_limit(), schedule.chunks, 1 + self.work // max(tune.parallel_work, 1))
            schedule.lanes = <Lane*>self.workspace.allocate(schedule.threads * sizeof(Lane))
            for i in range(schedule.threads):
                schedule.lanes[i].next = schedule.chunks * i // schedule.threads
                schedule.lanes[i].end = schedule.chunks * (i + 1) // schedule.threads
            for stage in range(schedule.program_count):
                for i in range(schedule.programs[stage].reduction_count):
                    reduction = &schedule.programs[stage].reductions[i]
                    if reduction.sharing == PARTIAL:
                        reduction.partials = <char*>round_up(<Py_ssize_t>self.workspace.allocate(
                            (schedule.chunks + 1) * totals_bytes(reduction) + CACHE_LINE), CACHE_LINE)
            schedule.scratch_bytes = round_up(self.workspace.scratch_bytes, PAGE)
            schedule.scratch = take_block(schedule.threads * schedule.scratch_bytes)
            if schedule.scratch == NULL:
                raise MemoryError(f"unable to allocate {schedule.scratch_bytes} bytes of scratch space a thread")
        self.started = True
        count.passes += 1
        return 0

    cdef bint advance(self) except -1:
        """Runs for a slice of time, and tells whether the pass is complete."""
        cdef Schedule* schedule = &self.schedule
        cdef View view
        if self.call is not None:
            self.call.action(raw_array(self.call.out, True), *[raw_array(view, False) for view in self.call.inputs])
            return True
        with nogil:
            schedule.paused, schedule.deadline = False, seconds_now() + SLICE_SECONDS
            run_job(run_chunks, schedule, schedule.threads)
            if not schedule.paused:
                merge_partials(schedule)
        return not schedule.paused


cdef object raw_array(View view, bint writeable):
    return array_at(view.storage.data + view.offset, view.layout, writeable, view.storage.owner)


cdef tuple describe(Group group):
    """(stages, bytes read, bytes written, cut, name and origin of the op cut at); a stage is (size, op names)."""
    cdef Stage stage, first = <Stage>group.stages[0]
    cdef Task task
    cdef Access access
    cdef Layout layout
    cdef list stages = []
    cdef list moved = [{}, {}]
    cdef int writing
    for stage in group.stages:
        stages.append(((<Task>stage.tasks[0]).node.space.size,
                       [task.node.name for task in stage.tasks]))
        for writing in range(2):
            for access in stage.stores if writing else stage.loads:
                layout = access.layout
                if access.usage.local_at < 0 and (writing or access.usage not in moved[1]):
                    touched = min(layout.high - layout.low, layout.size * layout.itemsize)
                    moved[writing][access.usage] = min(moved[writing].get(access.usage, 0) + touched,
                                                       bytes_of(access.usage.storage))
    return stages, sum(moved[0].values()), sum(moved[1].values()), first.cut, first.cut_at.name, first.cut_at.origin
