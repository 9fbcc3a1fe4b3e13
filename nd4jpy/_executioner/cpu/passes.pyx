"""Gives plans their arrays and scalars, and runs them in slices of time that signals can come between."""
cimport cython
from libc.string cimport memcpy

from nd4jpy._executioner.buffers.controls cimport count, tune
from nd4jpy._executioner.buffers.memory cimport array_at, give_block, take_block
from nd4jpy._executioner.buffers.storage cimport Storage, View, materialise
from nd4jpy._executioner.cpu.assembler cimport Binding, Workspace
from nd4jpy._executioner.cpu.plans cimport Plan
from nd4jpy._executioner.cpu.thread_pool cimport run_job, seconds_now, thread_limit
from nd4jpy._executioner.cpu.tiles cimport (
    CACHE_LINE, PARTIAL, Lane, Reduction, Schedule, Slot, count_parts, merge_partials, round_up, run_chunks,
    totals_bytes,
)
from nd4jpy._executioner.descriptor.nodes cimport Bindings, Constant, Node
from nd4jpy._executioner.descriptor.words cimport HAS_MEMORY, KEPT, WRITTEN
from nd4jpy._executioner.planner.limits cimport Limits

cdef double SLICE_SECONDS = 0.05
cdef enum:
    PAGE = 4096


cdef Limits current_limits() except *:
    return Limits(thread_limit(), tune.tile_bytes, tune.min_run, tune.block_size, tune.chunk_size, tune.max_row_size,
                  tune.wide_columns, tune.stream_bytes, tune.large_bytes, tune.prefetch_burst,
                  tune.sweep_size, tune.sweep_bytes, tune.sweep_chunks)


cdef inline list picked(list items, list numbers):
    return [items[<Py_ssize_t>number] for number in numbers]


cdef Pass new_pass(Plan plan, Bindings bindings, int threads):
    cdef Pass run = Pass.__new__(Pass)
    cdef Slot* slot
    cdef int stage, i
    run.plan, run.threads, plan.in_use = plan, threads, True
    run.nodes = picked(bindings.nodes, plan.ops)
    if plan.report is not None:
        run.founder = <Node>bindings.nodes[plan.report[5]]
    run.reads, run.writes = picked(bindings.storages, plan.reads), picked(bindings.storages, plan.writes)
    if plan.workspace is None:
        run.call = <Node>run.nodes[0]
    for stage in range(plan.schedule.program_count):
        for i in range(plan.schedule.programs[stage].slot_count):
            slot = &plan.schedule.programs[stage].slots[i]
            if slot.itemsize and slot.number >= 0:
                memcpy(slot.constant, (<Constant>bindings.constants[slot.number]).bits, sizeof(slot.constant))
    return run


cdef Pass foreign_pass(back_end, Bindings bindings):
    """Hands a whole batch to `back_end(descriptor, bindings)`, with memory for the results that are kept."""
    cdef Pass run = Pass.__new__(Pass)
    cdef int number, flags
    run.foreign, run.nodes, run.reads, run.writes = (back_end, bindings), bindings.nodes, [], []
    for number in range(len(bindings.storages)):
        flags = bindings.descriptor.buffers[number].flags
        if flags & (KEPT | HAS_MEMORY):
            (run.writes if flags & WRITTEN else run.reads).append(bindings.storages[number])
    return run


@cython.final
@cython.no_gc
cdef class Pass:
    def __dealloc__(self):
        if self.plan is not None:
            give_block(self.plan.schedule.scratch)
            self.plan.schedule.scratch, self.plan.in_use = NULL, False

    cdef int start(self) except -1:
        """Takes all the memory that the pass needs. If that fails, nothing has been written."""
        cdef Plan plan = self.plan
        cdef Schedule* schedule
        cdef list storages = self.reads + self.writes
        cdef Storage storage
        cdef Binding binding
        cdef Reduction* reduction
        cdef int stage, i
        for storage in storages:
            materialise(storage)
        if self.call is None and self.foreign is None:
            schedule = &plan.schedule
            for binding in plan.workspace.bindings:
                if binding.buffer >= 0:
                    storage = <Storage>storages[binding.buffer]
                    binding.operand.base = storage.data + binding.offset
                    binding.operand.limit = storage.data + storage.layout.high if binding.overrun else NULL
            self.workspace = Workspace.__new__(Workspace)
            schedule.threads, schedule.decided = 1, False
            if plan.work >= tune.parallel_work and schedule.chunks > 1 and not plan.serial:
                schedule.threads = min(self.threads, schedule.chunks, 1 + plan.work // max(tune.parallel_work, 1))
            schedule.lanes = <Lane*>self.workspace.allocate(schedule.threads * sizeof(Lane))
            for i in range(schedule.threads):
                schedule.lanes[i].next = schedule.chunks * i // schedule.threads
                schedule.lanes[i].end = schedule.chunks * (i + 1) // schedule.threads
            for stage in range(schedule.program_count):
                for i in range(schedule.programs[stage].reduction_count):
                    reduction = &schedule.programs[stage].reductions[i]
                    if reduction.sharing == PARTIAL:
                        reduction.partials = <char*>round_up(<Py_ssize_t>self.workspace.allocate(
                            (count_parts(schedule) + 1) * totals_bytes(reduction) + CACHE_LINE), CACHE_LINE)
            schedule.scratch_bytes = round_up(plan.workspace.scratch_bytes, PAGE)
            schedule.scratch = take_block(schedule.threads * schedule.scratch_bytes
                                          + (schedule.chunks - 1) * schedule.edge_bytes)
            if schedule.scratch == NULL:
                raise MemoryError(f"unable to allocate {schedule.scratch_bytes} bytes of scratch space a thread")
            if schedule.sweeps:
                schedule.edges = schedule.scratch + schedule.threads * schedule.scratch_bytes
                schedule.arrivals = <Py_ssize_t*>self.workspace.allocate(schedule.chunks * sizeof(Py_ssize_t))
        self.started = True
        count.passes += 1
        return 0

    cdef bint advance(self) except -1:
        """Runs for a slice of time, and tells whether the pass is complete."""
        cdef View view
        if self.foreign is not None:
            back_end, bindings = self.foreign
            back_end(bindings.descriptor, bindings)
            return True
        if self.call is not None:
            self.call.function(raw_array(self.call.out, True),
                               *[raw_array(view, False) for view in self.call.inputs])
            return True
        cdef Schedule* schedule = &self.plan.schedule
        with nogil:
            schedule.paused, schedule.deadline = False, seconds_now() + SLICE_SECONDS
            run_job(run_chunks, schedule, schedule.threads)
            if not schedule.paused:
                merge_partials(schedule)
        return not schedule.paused


cdef object raw_array(View view, bint writeable):
    return array_at(view.storage.data + view.offset, view.layout, writeable, view.storage.owner)
