# Part of assembler.pyx: instructions, chain steps and registers for a list of values.

cdef abi.StepCode paired(int first, int second) noexcept:
    """The step that does two steps in one dispatch, or END if there is none."""
    if first == abi.LOAD:
        if second == abi.ADD:
            return abi.LOAD_ADD
        if second == abi.SUBTRACT:
            return abi.LOAD_SUBTRACT
        if second == abi.MULTIPLY:
            return abi.LOAD_MULTIPLY
        if second == abi.MULTIPLY_SCALAR:
            return abi.LOAD_MULTIPLY_SCALAR
    elif second == abi.ADD:
        if first == abi.MULTIPLY:
            return abi.MULTIPLY_ADD
        if first == abi.MULTIPLY_SCALAR:
            return abi.MULTIPLY_SCALAR_ADD
        if first == abi.ADD:
            return abi.ADD_ADD
    elif second == abi.ADD_SCALAR:
        if first == abi.MULTIPLY:
            return abi.MULTIPLY_ADD_SCALAR
        if first == abi.MULTIPLY_SCALAR:
            return abi.MULTIPLY_SCALAR_ADD_SCALAR
    return abi.END


cdef inline bint chains(Value value) noexcept:
    return value.source == COMPUTED and (<Loop>value.origin).step != abi.END


@cython.final
@cython.no_gc
cdef class Emitter:
    cdef Program* program
    cdef Workspace workspace
    cdef abi.Step* next_step
    cdef abi.Step* chain        # the open chain's first step, or NULL
    cdef Value running          # what the open chain holds in its vector registers
    cdef list free_slots
    cdef int registers_taken
    cdef list late_stores       # (value, access): copied out after all else, when nothing needs the old contents

    cdef int emit(self, Stage stage, list values, Program* program, Workspace workspace) except -1:
        cdef Value value, following
        cdef Access access
        cdef list work = [value for value in values if value.source == COMPUTED or value.source == FOLDED]
        cdef Py_ssize_t i, count = len(values), stores = len(stage.stores)
        self.program, self.workspace, self.free_slots, self.late_stores = program, workspace, [], []
        program.instructions = <Instruction*>workspace.allocate((count + stores) * sizeof(Instruction))
        program.operands = <Operand*>workspace.allocate((len(stage.loads) + stores) * sizeof(Operand))
        program.reductions = <Reduction*>workspace.allocate(stores * sizeof(Reduction))
        program.slots = <Slot*>workspace.allocate((2 * count + stores + 1) * sizeof(Slot))
        self.next_step = <abi.Step*>workspace.allocate((5 * len(work) + 1) * sizeof(abi.Step))
        self.new_slot(-1)  # slot 0 means none

        for value in values:
            if value.source == LOADED or value.source == CONSTANT:
                self.open(value)
            if value.stores is not None:
                self.plan_stores(value)
        for i in range(len(work)):
            value = <Value>work[i]
            following = <Value>work[i + 1] if i + 1 < len(work) else None
            if chains(value):
                if self.running is None or self.running.code != value.code:
                    self.start_chain(work, i)
                self.emit_steps(value, following)
            elif value.source == COMPUTED:
                self.emit_loop(value)
            else:
                self.emit_fold(value)
        for value, access in self.late_stores:
            self.emit_transfer(SCATTER, self.tile_of(value), self.new_operand(access))
        self.end_chain()
        program.pointers_at = workspace.reserve(program.slot_count * sizeof(char*))
        self.plan_prefetching()
        return 0

    # ---- slots and operands

    cdef int new_slot(self, Py_ssize_t register_at) noexcept:
        self.program.slots[self.program.slot_count].register_at = register_at
        self.program.slot_count += 1
        return self.program.slot_count - 1

    cdef int own_register(self) noexcept:
        """A register whose contents last from tile to tile."""
        return self.new_slot(self.workspace.reserve(register_bytes))

    cdef int take_register(self, Value value) except -1:
        cdef list registers = self.workspace.registers
        if self.free_slots:
            value.slot = self.free_slots.pop()
        else:
            if self.registers_taken == len(registers):
                registers.append(self.workspace.reserve(register_bytes))
            value.slot = self.new_slot(registers[self.registers_taken])
            self.registers_taken += 1
        value.in_register = True
        return value.slot

    cdef int release_arguments(self, Value value) except -1:
        cdef Value argument
        for argument in value.arguments:
            if argument.in_register and argument.last_use == value.index:
                argument.in_register = False
                self.free_slots.append(argument.slot)
        return 0

    cdef Operand* new_operand(self, Access access) except NULL:
        cdef Operand* operand = &self.program.operands[self.program.operand_count]
        cdef Layout layout = access.layout
        cdef Binding binding = Binding.__new__(Binding)
        self.program.operand_count += 1
        operand.ndim, operand.shape, operand.strides = layout.ndim, layout.shape, layout.strides
        operand.itemsize, operand.move = layout.itemsize, mover_for(layout.itemsize)
        operand.reach = STRIDED
        if access.usage.local_at >= 0:
            operand.base = <char*>(access.usage.local_at + access.offset)
            operand.row_bytes = bytes_of(access.usage.storage) // (self.program.size // self.program.row_size)
        binding.operand, binding.storage = operand, access.usage.storage
        binding.offset, binding.layout = access.offset, layout
        self.workspace.bindings.append(binding)
        return operand

    cdef int slot_in_array(self, Access access, Reach reach) except -1:
        cdef Operand* operand = self.new_operand(access)
        operand.reach, operand.slot = reach, self.new_slot(-1)
        return operand.slot

    cdef int constant_slot(self, Value value, int slot) noexcept:
        cdef Slot* target = &self.program.slots[slot]
        target.itemsize = itemsize_of(value.code)
        target.move = mover_for(target.itemsize)
        memcpy(target.constant, (<Constant>value.origin).bits, sizeof(target.constant))
        return slot

    cdef int open(self, Value value) except -1:
        """Gives a slot to a constant, or to an array that can be read where it is."""
        cdef Access access
        cdef Operand* operand
        cdef Reach reach
        if value.source == CONSTANT:
            value.scalar_slot = self.constant_slot(value, self.new_slot(-1))
            return 0
        access = <Access>value.origin
        reach = reach_of(access.layout, self.program)
        if reach == UNIFORM:
            value.scalar_slot = self.slot_in_array(access, reach)
        elif reach == DIRECT:
            value.slot = self.slot_in_array(access, reach)
            operand = &self.program.operands[self.program.operand_count - 1]
            operand.prefetched = (not operand.row_bytes and access.layout.strides[0] != 0
                                  and access.layout.high - access.layout.low >= tune.prefetch_bytes)
            if value.code == FLOAT32 or value.code == FLOAT64:
                (<Binding>self.workspace.bindings[len(self.workspace.bindings) - 1]).overrun = True
                operand.spare_at = self.workspace.reserve(register_bytes)
        return 0

    cdef int tile_of(self, Value value) except -1:
        """The slot of the value as a whole tile, which is gathered or filled first if need be."""
        cdef Instruction* instruction
        cdef Operand* operand
        if value.slot:
            return value.slot
        if value.source == CONSTANT:
            value.slot = self.constant_slot(value, self.own_register())
        elif value.scalar_slot:
            instruction = self.new_instruction(FILL, 2)
            instruction.slots[0], instruction.slots[1] = value.scalar_slot, self.take_register(value)
            instruction.steps[1] = itemsize_of(value.code)
            instruction.function = <void*>mover_for(itemsize_of(value.code))
        else:
            operand = self.new_operand(<Access>value.origin)
            if reach_of((<Access>value.origin).layout, self.program) == PERIODIC:
                operand.reach, operand.spare_at = PERIODIC, self.workspace.reserve(sizeof(Py_ssize_t))
                value.slot = self.own_register()
            else:
                self.take_register(value)
            self.emit_transfer(GATHER, value.slot, operand)
        return value.slot

    cdef int plan_stores(self, Value value) except -1:
        """Leaves in `value.stores` the one array, if any, that the value can be computed straight into."""
        cdef Access access, direct = None
        cdef Value old
        cdef bint possible = value.source == COMPUTED and (chains(value) or value.last_use < 0
                                                           and len(value.stores) == 1)
        for access in value.stores:
            old = <Value>access.value
            if (possible and direct is None and reach_of(access.layout, self.program) == DIRECT
                    and (old is None or old.last_use <= value.index)):
                direct = access
            else:
                self.late_stores.append((value, access))
                value.last_use = AT_END
        value.stores = None if direct is None else [direct]
        return 0

    cdef void plan_prefetching(self) noexcept:
        cdef Program* program = self.program
        cdef Py_ssize_t size
        cdef int i
        for i in range(program.operand_count if program.instruction_count > 1 else 0):
            if program.operands[i].prefetched:
                size = round_up(program.tile * program.operands[i].itemsize // program.instruction_count, CACHE_LINE)
                program.prefetch_bytes = max(program.prefetch_bytes, size)

    # ---- instructions

    cdef Instruction* new_instruction(self, Opcode opcode, int count) noexcept:
        self.end_chain()
        cdef Instruction* instruction = &self.program.instructions[self.program.instruction_count]
        self.program.instruction_count += 1
        instruction.opcode, instruction.count = opcode, count
        return instruction

    cdef void emit_transfer(self, Opcode opcode, int slot, Operand* operand) noexcept:
        cdef Instruction* instruction = self.new_instruction(opcode, 1)
        instruction.slots[0], instruction.data = slot, operand

    cdef int emit_loop(self, Value value) except -1:
        cdef Loop loop = <Loop>value.origin
        cdef Instruction planned
        cdef Instruction* instruction
        cdef Value argument
        cdef int i, last = loop.arity
        for i in range(last):
            argument = <Value>value.arguments[i]
            if loop.kind == UFUNC and argument.scalar_slot:
                planned.slots[i], planned.steps[i] = argument.scalar_slot, 0
            else:
                planned.slots[i], planned.steps[i] = self.tile_of(argument), itemsize_of(argument.code)
        # The arguments are released only afterwards: a cast must not write over what it has yet to read.
        planned.slots[last] = (self.take_register(value) if value.stores is None
                               else self.slot_in_array(<Access>value.stores[0], DIRECT))
        planned.steps[last] = itemsize_of(value.code)
        self.release_arguments(value)
        instruction = self.new_instruction(RUN_KERNEL if loop.kind == KERNEL else RUN_UFUNC, last + 1)
        memcpy(instruction.slots, planned.slots, sizeof(planned.slots))
        memcpy(instruction.steps, planned.steps, sizeof(planned.steps))
        instruction.function, instruction.data = loop.function, loop.data
        if loop.kind == COPY:
            instruction.function = <void*>copy_tile
        return 0

    cdef int emit_fold(self, Value value) except -1:
        cdef Task task = <Task>value.origin
        cdef Reducer reducer = <Reducer>task.node.action
        cdef Reduction* reduction = &self.program.reductions[self.program.reduction_count]
        cdef int slot = self.tile_of(<Value>value.arguments[0])
        cdef Instruction* instruction = self.new_instruction(FOLD, 2)
        self.program.reduction_count += 1
        instruction.slots[0], instruction.data = slot, reduction
        if reducer.scans:
            instruction.slots[1] = self.take_register(value)
        reduction.out, reduction.count = self.new_operand(task.totals), result_count(task.totals.layout)
        reduction.whole_rows, reduction.rows, reduction.columns = reducer.whole_rows, reducer.rows, reducer.columns
        reduction.compensated, reduction.indexed = reducer.compensated, reducer.indexed
        reduction.ordered = reducer.ordered
        reduction.itemsize, reduction.divisor = itemsize_of(value.code), task.node.divisor
        memcpy(reduction.identity, reducer.identity, sizeof(reducer.identity))
        self.release_arguments(value)
        return 0

    # ---- chains

    cdef void end_chain(self) noexcept:
        if self.chain != NULL:
            self.next_step += 1  # left zeroed, which is END
            self.chain, self.running = NULL, None

    cdef void add_step(self, int code, int slot) noexcept:
        cdef abi.Step* previous = self.next_step - 1
        cdef abi.StepCode pair = abi.END if self.next_step == self.chain else paired(previous.code, code)
        if pair != abi.END:
            previous.code, previous.b = pair, slot
        else:
            self.next_step.code, self.next_step.a = code, slot
            self.next_step += 1

    cdef int start_chain(self, list work, Py_ssize_t start) except -1:
        """Gathers all that the coming run of ops reads, so that nothing has to interrupt it."""
        cdef Value value, argument
        cdef int code = (<Value>work[start]).code
        cdef Py_ssize_t i
        for i in range(start, len(work)):
            value = <Value>work[i]
            if not chains(value) or value.code != code:
                break
            for argument in value.arguments:
                if argument.source == LOADED and not argument.scalar_slot:
                    self.tile_of(argument)
        cdef Instruction* instruction = self.new_instruction(RUN_CHAIN, 0)
        instruction.function = chain_float32 if code == FLOAT32 else chain_float64
        instruction.data = self.chain = self.next_step
        return 0

    cdef int emit_steps(self, Value value, Value following) except -1:
        cdef Value first = <Value>value.arguments[0]
        cdef Value second = <Value>value.arguments[1] if len(value.arguments) == 2 else None
        cdef int code = (<Loop>value.origin).step
        cdef bint commutes = code == abi.ADD or code == abi.MULTIPLY
        cdef bint continues = following is not None and chains(following) and following.code == value.code
        if second is not None and first is not self.running and (
                second is self.running or first.scalar_slot and not second.scalar_slot):
            first, second = second, first
            code += 0 if commutes else 2
        if first is not self.running:
            self.add_step(abi.LOAD_SCALAR if first.scalar_slot else abi.LOAD, first.scalar_slot or first.slot)
        if second is None:
            self.add_step(code, 0)
        elif second is first and code == abi.MULTIPLY:
            self.add_step(abi.SQUARE, 0)
        else:
            self.add_step(code + (second.scalar_slot != 0), second.scalar_slot or second.slot)
        self.running = value
        self.release_arguments(value)

        if value.stores is not None:
            self.add_step(abi.STREAM if streams(<Access>value.stores[0]) else abi.STORE_EXACT,
                          self.slot_in_array(<Access>value.stores[0], DIRECT))
        if value.last_use >= 0 and not (continues and value.last_use == following.index and reads_once(following)):
            self.add_step(abi.STORE, self.take_register(value))
        return 0


cdef bint reads_once(Value value) noexcept:
    """Whether the running value alone is enough for the op, even if it is both operands."""
    return (len(value.arguments) == 1 or value.arguments[0] is not value.arguments[1]
            or (<Loop>value.origin).step == abi.MULTIPLY)


cdef bint streams(Access access) noexcept:
    """Large new results skip the cache: they would be evicted before anything read them."""
    return (bytes_of(access.usage.storage) >= tune.stream_bytes and access.usage.local_at < 0
            and access.read_in is None and not access.usage.loaded and not access.usage.storage.wrapped)


cdef void copy_tile(char** operands, Py_ssize_t* n, Py_ssize_t* steps, void* data) noexcept nogil:
    memmove(operands[1], operands[0], n[0] * steps[1])
