"""Planning, first step: sorts a descriptor's ops into stages, honouring every read and write that could conflict.

Two ops can share a stage when their loops are equally long and all that they have in common is accessed
identically. A temporary *floats* until one of its inputs is overwritten: it is computed in the stage that wants it,
and again in another if that is cheaper than storing it. Every other op goes to the earliest stage that it may.
"""
cimport cython

from nd4jpy._executioner.buffers.layout cimport Layout, layouts_meet, magnitude, make_layout, same_layout, walk
from nd4jpy._executioner.descriptor.opcodes cimport CALL, LOOKUP, REDUCE, SCAN, SCATTER, is_elementwise, opcode_of
from nd4jpy._executioner.descriptor.words cimport COUNTS, HAS_MEMORY, KEPT, Descriptor, OperandWords, OpWords
from nd4jpy._executioner.planner.limits cimport Limits

cdef enum:
    RECOMPUTE_COST = 6          # about what a store and a load cost, in additions
    # Running ops early keeps their results alive for longer than NumPy would, so it is rationed.
    MAX_SPILLS = 4
    THIN = 8                    # a wall is at most this part of its array
    MAX_DEPTH = 200             # of floating ops. They are placed by recursion, and a thread's stack may be small


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Usage:
    pass


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Access:
    pass


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Scalar:
    pass


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Task:
    pass


@cython.final
@cython.no_gc
cdef class Stage:
    def __cinit__(self):
        self.tasks, self.loads, self.stores = [], [], []


cdef bint overlap(Access a, Access b) noexcept:
    """Both are neighbours, so they are in one buffer or in one alias group."""
    return a is b or layouts_meet(a.layout, b.layout,
                                  b.usage.buffer.alias_offset + b.offset - (a.usage.buffer.alias_offset + a.offset))


cdef inline bint repeats(Layout layout) noexcept:
    return layout.high - layout.low < layout.size * layout.itemsize


cdef Py_ssize_t outer_length(Layout space) noexcept:
    cdef int axis, outer = -1
    for axis in range(space.ndim):
        if space.shape[axis] > 1 and (outer < 0 or magnitude(space.strides[axis]) > magnitude(space.strides[outer])):
            outer = axis
    return 1 if outer < 0 else space.shape[outer]


cdef bint would_hinder_sweep(Task a, Task b, const Limits* limits) noexcept:
    """Whether two loops of one size have no rows in common, as the fluxes along two axes or two walls of a grid."""
    cdef Py_ssize_t extent = min(bytes_of(a.out.usage), bytes_of(b.out.usage)), itemsize = a.out.layout.itemsize
    if extent < limits.sweep_size * itemsize:
        return False
    if a.size * itemsize * THIN > extent:
        return 0 < magnitude(a.rows - b.rows) <= a.rows // 4
    cdef bint is_row = (a.out.layout.high - a.out.layout.low) * THIN <= extent
    if is_row != ((b.out.layout.high - b.out.layout.low) * THIN <= extent):
        return True
    return is_row and magnitude(a.out.offset - b.out.offset) > extent // 2


cdef inline bint cheap(Task task) noexcept:
    return not task.pinned and task.cost <= RECOMPUTE_COST and task.traffic <= 2 * task.out.layout.itemsize


cdef int note_floating_reads(Task task) except -1:
    cdef Access access
    for operand in task.inputs:
        if type(operand) is Access and (<Access>operand).usage.last_write > task.index:
            access = <Access>operand
            if access.floating_readers is None:
                access.floating_readers = []
            access.floating_readers.append(task)
    return 0


cdef inline Access find_access(Usage usage, Py_ssize_t offset, Layout layout, bint reduced, bint anywhere):
    cdef Access access
    for access in usage.accesses:
        if (not reduced and access.offset == offset and access.anywhere == anywhere
                and same_layout(access.layout, layout)):
            return access
    access = Access.__new__(Access)
    access.usage, access.offset, access.layout = usage, offset, layout
    access.reduced, access.anywhere = reduced, anywhere
    usage.accesses.append(access)
    return access


cdef Usage new_usage(Descriptor descriptor, int number):
    cdef Usage usage = Usage.__new__(Usage)
    usage.buffer, usage.number = &descriptor.buffers[number], number
    usage.neighbours = usage.accesses = []
    usage.kept = has_flag(usage, KEPT)
    usage.last_write = usage.local_at = -1
    return usage


cdef Scalar new_scalar(const OperandWords* constant):
    cdef Scalar scalar = Scalar.__new__(Scalar)
    scalar.slot, scalar.code = ~constant.buffer, constant.layout
    return scalar


@cython.final
cdef class Batch:
    def __cinit__(self):
        self.usages, self.tasks, self.stages = [], [], []

    cdef int plan(self, Descriptor descriptor, const Limits* limits) except -1:
        """The notes point into both arguments, so those must outlive them."""
        cdef Task task
        cdef int number
        self.limits, self.layouts = limits, descriptor.layouts()
        for number in range(descriptor.header.buffer_count):
            self.usages.append(new_usage(descriptor, number))
        self.collect(descriptor)
        if descriptor.aliased:
            self.link_aliases()
        self.find_floating()
        for task in self.tasks:
            if task.out.usage.floating is None:
                self.schedule(task, self.settle_readers(task))
            else:
                note_floating_reads(task)
        for task in self.tasks:
            if task.totals is not None:
                task.home.stores.append(task.totals)
            if (task.out.usage.kept or task.out.usage.loaded) and task.out not in task.home.stores:
                task.home.stores.append(task.out)
        return 0

    cdef int close(self) except -1:
        cdef Usage usage
        cdef Access access
        cdef Stage stage
        for usage in self.usages:
            for access in usage.accesses:
                access.written_in = access.read_in = access.value = access.floating_readers = None
            usage.accesses = usage.neighbours = usage.floating = None
        for stage in self.stages:
            stage.tasks = stage.loads = stage.stores = stage.founder = None
        return 0

    cdef Access access_of(self, const OperandWords* view, Layout space, bint reduced=False):
        """With no `space`, the view is read whole and in its own order."""
        cdef Usage usage = <Usage>self.usages[view.buffer]
        cdef Layout layout = <Layout>self.layouts[view.layout]
        layout = walk(layout, layout if space is None or same_layout(layout, space) else space)
        return find_access(usage, view.offset, layout, reduced, False)

    cdef Access table_of(self, const OperandWords* view):
        return find_access(<Usage>self.usages[view.buffer], view.offset, <Layout>self.layouts[view.layout], False, True)

    cdef Access bins_of(self, const OperandWords* view):
        """They are shared out and merged as the totals of a reduction down columns are."""
        cdef Layout bins = <Layout>self.layouts[view.layout]
        cdef Py_ssize_t[2] shape = [2, bins.size]
        cdef Py_ssize_t[2] strides = [0, bins.itemsize]
        return find_access(<Usage>self.usages[view.buffer], view.offset,
                           make_layout(bins.dtype, bins.code, 2, shape, strides), True, True)

    cdef int collect(self, Descriptor descriptor) except -1:
        """Makes a task of each op whose result matters."""
        cdef const OpWords* op
        cdef const OperandWords* out
        cdef const OperandWords* operand
        cdef Layout space
        cdef Task task
        cdef Usage usage
        cdef Access access
        cdef int index, place
        for index in range(descriptor.header.op_count - 1, -1, -1):
            op = &descriptor.ops[index]
            out = &descriptor.operands[op.out]
            usage, space = <Usage>self.usages[out.buffer], <Layout>self.layouts[op.space]
            if not (usage.kept or usage.needed):
                continue
            usage.writes += 1
            usage.last_write = max(usage.last_write, index)
            task = Task.__new__(Task)
            task.opcode, task.size, task.divisor = opcode_of(op.opcode), space.size, op.divisor
            task.index, task.inputs, task.rows = index, [], outer_length(space)
            task.out = (self.bins_of(out) if task.opcode.kind == SCATTER
                        else self.access_of(out, space, task.opcode.kind == REDUCE))
            if task.out.reduced:
                task.totals = task.out
            elif task.opcode.kind == SCAN:
                task.totals = self.access_of(out + 1, space, True)
            for place in range(op.inputs, op.inputs + op.input_count):
                operand = &descriptor.operands[place]
                if operand.buffer < 0:
                    task.inputs.append(new_scalar(operand))
                    continue
                if task.opcode.kind == LOOKUP and place == op.inputs + task.opcode.arity:
                    access = task.table = self.table_of(operand)
                else:
                    access = self.access_of(operand, None if task.opcode.kind == CALL else space)
                access.usage.needed = True
                task.inputs.append(access)
            self.tasks.append(task)
        self.tasks.reverse()
        return 0

    cdef int link_aliases(self) except -1:
        """Makes neighbours of all the accesses to one alias group."""
        cdef Usage usage
        cdef dict accesses = {}, last_writes = {}
        cdef list aliased = [usage for usage in self.usages if usage.buffer.alias_group]
        for usage in aliased:
            usage.neighbours = accesses.setdefault(usage.buffer.alias_group, [])
            usage.neighbours.extend(usage.accesses)
            last_writes[usage.buffer.alias_group] = max(last_writes.get(usage.buffer.alias_group, -1), usage.last_write)
        for usage in aliased:
            usage.last_write = last_writes[usage.buffer.alias_group]
        return 0

    cdef int find_floating(self) except -1:
        cdef Task task, producer
        cdef Usage usage
        cdef Access access
        for task in self.tasks:
            usage = task.out.usage
            if not (is_elementwise(task.opcode) and usage.writes == 1 and len(usage.accesses) == 1
                    and not has_flag(usage, KEPT | HAS_MEMORY)):
                continue
            task.cost = task.opcode.cost
            for operand in task.inputs:
                if type(operand) is Access:
                    access = <Access>operand
                    producer = access.usage.floating
                    if producer is not None:
                        task.depth = max(task.depth, producer.depth + 1)
                        task.cost = min(task.cost + producer.cost, 1000)
                        task.traffic = min(task.traffic + producer.traffic, 1000)
                    elif not (repeats(access.layout) or has_flag(access.usage, COUNTS)):
                        task.traffic += access.layout.itemsize
            if task.depth < MAX_DEPTH:
                usage.floating = task
        for task in self.tasks:
            if task.opcode.kind == CALL:  # it needs its inputs in memory
                for operand in task.inputs:
                    (<Access>operand).usage.floating = None
        return 0

    cdef list settle_readers(self, Task writer):
        """Places the floating ops that read what is about to be overwritten, except those that can share its stage."""
        cdef list companions = [], conflicting = []
        cdef Access other
        cdef Task reader
        for other in writer.out.usage.neighbours:
            if other.floating_readers is not None and overlap(writer.out, other):
                (companions if other is writer.out else conflicting).extend(other.floating_readers)
                other.floating_readers = None
        if not conflicting:
            return companions
        self.visits += 1
        self.wait_for_inputs(writer)
        if [reader for reader in conflicting if reader.visit == self.visits]:
            # The writer's own operands come from them. Finishing those first leaves the least to be stored.
            conflicting[:0] = [(<Access>operand).usage.floating for operand in writer.inputs
                               if type(operand) is Access and (<Access>operand).usage.floating is not None]
        for reader in conflicting:
            if reader.home is None:
                self.schedule(reader, [])
        for reader in conflicting:
            reader.pinned = True
        return companions

    cdef int schedule(self, Task task, list companions) except -1:
        cdef Task companion
        self.visits += 1
        self.earliest, self.cut, self.continued = 0, NO_CUT, -1
        for companion in companions:
            if companion.home is None:
                self.wait_for_inputs(companion)
        self.wait_for_inputs(task)
        self.wait_to_write(task.out)
        cdef Stage stage = self.choose_stage(task)
        for companion in companions:
            if companion.home is None:
                self.place(companion, stage)
        self.place(task, stage)
        for companion in companions:
            companion.pinned = True
        return 0

    cdef void wait_for(self, Stage stage, Cut cut) noexcept:
        """Keeps the op being placed out of the stages before `stage`, and out of that too if there is a cut."""
        if stage is not None and stage.size < 0 and cut == NO_CUT:  # no op can share a whole-array op's stage
            cut = WHOLE_ARRAY_OP
        if stage is not None and cut == NO_CUT:
            self.continued = max(self.continued, stage.position)
        if stage is not None and stage.position + (cut != NO_CUT) >= self.earliest + (cut == NO_CUT):
            self.earliest, self.cut = stage.position + (cut != NO_CUT), cut

    cdef int wait_for_inputs(self, Task task) except -1:
        cdef Access access, other
        cdef Task producer
        task.visit = self.visits
        for operand in task.inputs:
            if type(operand) is not Access:
                continue
            access = <Access>operand
            producer = access.usage.floating
            if producer is not None and producer.home is None:
                if producer.visit != self.visits:
                    self.wait_for_inputs(producer)
                continue
            for other in access.usage.neighbours:
                if other.written_in is not None and overlap(access, other):
                    self.wait_for(other.written_in, cut_between(other, access, OTHER_VIEW))
        return 0

    cdef int wait_to_write(self, Access out) except -1:
        cdef Access other
        for other in out.usage.neighbours:
            if (other.written_in is not None or other.read_in is not None) and overlap(out, other):
                self.wait_for(other.written_in, cut_between(other, out, OVERLAPPING_WRITE))
                self.wait_for(other.read_in, NO_CUT if other is out else OVERLAPPING_WRITE)
        return 0

    cdef Stage choose_stage(self, Task task):
        cdef Py_ssize_t size = -1 if task.opcode.kind == CALL else task.size
        cdef Cut cut = WHOLE_ARRAY_OP if size < 0 else self.cut or OTHER_SIZE
        cdef int position, end = len(self.stages)
        cdef Stage stage
        for position in range(self.earliest, end if size >= 0 else 0):
            stage = <Stage>self.stages[position]
            if stage.size == size and (position == self.continued
                                       or not would_hinder_sweep(stage.founder, task, self.limits)):
                if stage.spills < MAX_SPILLS:
                    return stage
                cut = CROWDED
        stage = Stage.__new__(Stage)
        stage.size, stage.cut, stage.founder = size, cut, task
        # A small result goes early, where it does not hold back the large loops that broadcast it.
        cdef bint small = bytes_of(task.out.usage) < self.limits.large_bytes
        cdef int start = max(self.earliest, self.continued + 1)
        if not (small and is_elementwise(task.opcode)) or cut == CROWDED:
            start = end
        self.stages.insert(start, stage)
        for position in range(start, end + 1):
            (<Stage>self.stages[position]).position = position
        return stage

    cdef int place(self, Task task, Stage stage) except -1:
        cdef Access access
        cdef Task producer
        for operand in task.inputs:
            if type(operand) is not Access:
                continue
            access = <Access>operand
            producer = access.usage.floating
            if access.written_in is stage or producer is not None and producer.latest is stage:
                continue
            if producer is not None and (producer.home is None or cheap(producer) and not access.usage.loaded):
                self.place(producer, stage)
            else:
                self.load(access, stage)
        stage.tasks.append(task)
        task.latest = stage
        if task.home is None:
            task.home = task.out.written_in = stage
        return 0

    cdef int load(self, Access access, Stage stage) except -1:
        cdef Usage usage = access.usage
        cdef Access other
        if access.read_in is stage:
            return 0
        stage.loads.append(access)
        if access.read_in is None or access.read_in.position < stage.position:
            access.read_in = stage
        if not (usage.loaded or usage.kept) and bytes_of(usage) >= self.limits.large_bytes:
            for other in usage.accesses:
                if other.written_in is not None:
                    other.written_in.spills += 1
                    break
        usage.loaded = True
        return 0


cdef inline Cut cut_between(Access written, Access access, Cut otherwise) noexcept:
    if written.reduced:
        return AFTER_REDUCTION
    if written.written_in is not None and written.written_in.size < 0:
        return WHOLE_ARRAY_OP
    return NO_CUT if written is access else otherwise
