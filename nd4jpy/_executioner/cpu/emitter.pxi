# Part of assembler.pyx: instructions and registers for a list of values.

cdef tuple counters = _tile_loops.counters


@cython.final
@cython.no_gc
cdef class Emitter:
    cdef const Limits* limits
    cdef Program* program
    cdef Workspace workspace
    cdef abi.Step* next_step
    cdef Instruction* chain     # the open chain, or NULL
    cdef Value running          # what the open chain holds in its vector registers
    cdef list free_slots
    cdef int registers_taken
    cdef list late_stores       # (value, access): copied out after all else, when nothing needs the old contents

    cdef int emit(self, Stage stage, list values, Program* program, Workspace workspace) except -1:
        cdef Value value, following
        cdef Access access
        cdef list work = [value for value in values if value.source == COMPUTED or value.source == FOLDED]
        cdef Py_ssize_t i, count = len(values), stores = len(stage.stores), extras = 0
        for value in work:  # each may have an operand of its own, for a table or a repeated row
            extras += value.table is not None or value.source == FOLDED
        self.program, self.workspace, self.free_slots, self.late_stores = program, workspace, [], []
        program.instructions = <Instruction*>workspace.allocate((count + stores) * sizeof(Instruction))
        program.operands = <Operand*>workspace.allocate((len(stage.loads) + stores + extras) * sizeof(Operand))
        program.reductions = <Reduction*>workspace.allocate(stores * sizeof(Reduction))
        program.slots = <Slot*>workspace.allocate((2 * count + stores + extras + 1) * sizeof(Slot))
        self.next_step = <abi.Step*>workspace.allocate(2 * len(work) * sizeof(abi.Step))
        self.new_slot(-1)  # slot 0 means none

        for value in values:
            if value.source == LOADED or value.source == CONSTANT:
                self.open(value)
            if value.stores is not None:
                self.plan_stores(value)
        work = absorb_products(work)
        for i in range(len(work)):
            value = <Value>work[i]
            following = <Value>work[i + 1] if i + 1 < len(work) else None
            if value.chained:
                if self.running is None or self.running.code != value.chain_code:
                    self.start_chain(work, i)
                if value.origin is packing:
                    self.emit_packing(value)
                else:
                    self.emit_steps(value, following)
            elif value.source == COMPUTED:
                self.emit_loop(value)
            else:
                self.emit_fold(value)
        for value, access in self.late_stores:
            if value.scalar_slot and not program.pitch and reach_of(access, program) == DIRECT:
                self.emit_fill(value, self.slot_in_array(access, DIRECT))
            else:
                self.emit_transfer(SCATTER, self.tile_of(value), self.new_operand(access))
        self.end_chain()
        program.pointers_at = workspace.reserve(program.slot_count * sizeof(char*))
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

    cdef Operand* new_operand(self, Access access, bint cached=True) except NULL:
        cdef Operand* operand = &self.program.operands[self.program.operand_count]
        cdef Layout layout = access.layout
        cdef Binding binding = Binding.__new__(Binding)
        self.program.operand_count += 1
        operand.ndim, operand.shape, operand.strides = layout.ndim, layout.shape, layout.strides
        operand.itemsize, operand.move = layout.itemsize, mover_for(layout.itemsize)
        operand.reach = STRIDED
        if has_flag(access.usage, COUNTS):
            operand.move, cached = <abi.Mover><size_t>counters[layout.code == FLOAT64], False
        if access.usage.local_at >= 0 and access.usage in self.workspace.rings:
            operand.base, operand.ring = <char*>access.offset, <Ring*><size_t>self.workspace.rings[access.usage]
            operand.origin_at = self.workspace.reserve(sizeof(char*))
        elif access.usage.local_at >= 0:
            operand.base = <char*>(access.usage.local_at + access.offset)
            operand.row_bytes = bytes_of(access.usage) // self.program.rows
        binding.operand, binding.buffer, binding.cached = operand, access.usage.number, cached
        binding.offset, binding.layout = access.offset, layout
        self.workspace.bindings.append(binding)
        return operand

    cdef int slot_in_array(self, Access access, Reach reach, bint cached=True) except -1:
        cdef Operand* operand = self.new_operand(access, cached)
        operand.reach, operand.slot = reach, self.new_slot(-1)
        find_period_stride(operand, self.program)
        return operand.slot

    cdef int constant_slot(self, Value value, int slot) noexcept:
        cdef Slot* target = &self.program.slots[slot]
        target.itemsize = itemsize_of(value.code)
        target.move = mover_for(target.itemsize)
        target.number = (<Scalar>value.origin).slot
        if target.number < 0 and value.code == FLOAT32:  # see `one`
            (<float*>target.constant)[0] = 1
        elif target.number < 0:
            (<double*>target.constant)[0] = 1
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
        reach = reach_of(access, self.program)
        if reach == UNIFORM:
            value.scalar_slot = self.slot_in_array(access, reach)
        elif reach == DIRECT:
            value.slot = self.slot_in_array(access, reach)
            operand = &self.program.operands[self.program.operand_count - 1]
            if is_float(value.code) and self.program.span * operand.itemsize <= abi.MAX_TILE_BYTES:
                (<Binding>self.workspace.bindings[len(self.workspace.bindings) - 1]).overrun = True
                operand.spare_at = self.workspace.reserve(CACHE_LINE + register_bytes)
                operand.steady = access.usage.last_write < 0
        return 0

    cdef int tile_of(self, Value value) except -1:
        """The slot of the value as a whole tile, which is gathered or filled first if need be."""
        cdef Operand* operand
        if value.slot:
            return value.slot
        if value.source == CONSTANT:
            value.slot = self.constant_slot(value, self.own_register())
        elif value.scalar_slot:
            self.emit_fill(value, self.take_register(value))
        else:
            operand = self.new_operand(<Access>value.origin)
            operand.reach = reach_of(<Access>value.origin, self.program)
            if operand.reach == STRIDED:
                self.take_register(value)
            elif operand.reach == TRANSPOSED:
                operand.spare_at = self.workspace.reserve(
                    CACHE_LINE + CACHE_LINE // operand.itemsize * panel_pitch(operand))
                self.take_register(value)
            else:
                operand.spare_at = self.workspace.reserve(sizeof(Gathered))
                value.slot = self.own_register()
            self.emit_transfer(GATHER, value.slot, operand)
        return value.slot

    cdef int plan_stores(self, Value value) except -1:
        """Leaves in `value.stores` the one array, if any, that the value can be computed straight into."""
        cdef Access access, direct = None
        cdef Value old
        cdef bint possible = value.origin is not packing and not self.program.pitch and (
            value.chained or value.source == COMPUTED and value.last_use < 0 and len(value.stores) == 1)
        for access in value.stores:
            old = <Value>access.value
            if (possible and direct is None and reach_of(access, self.program) == DIRECT
                    and (old is None or old.last_use <= value.index)):
                direct = access
            else:
                self.late_stores.append((value, access))
                value.last_use = AT_END
        value.stores = None if direct is None else [direct]
        return 0

    # ---- instructions

    cdef Instruction* new_instruction(self, Action action, int count) noexcept:
        self.end_chain()
        cdef Instruction* instruction = &self.program.instructions[self.program.instruction_count]
        self.program.instruction_count += 1
        instruction.action, instruction.count, instruction.cost = action, count, 1
        return instruction

    cdef void emit_transfer(self, Action action, int slot, Operand* operand) noexcept:
        cdef Instruction* instruction = self.new_instruction(action, 1)
        instruction.slots[0], instruction.data = slot, operand

    cdef void emit_fill(self, Value value, int slot) noexcept:
        cdef Instruction* instruction = self.new_instruction(FILL, 2)
        instruction.slots[0], instruction.slots[1] = value.scalar_slot, slot
        instruction.steps[1], instruction.function = itemsize_of(value.code), <void*>mover_for(itemsize_of(value.code))

    cdef int emit_loop(self, Value value) except -1:
        cdef Loop loop = <Loop>value.origin
        cdef Instruction planned
        cdef Instruction* instruction
        cdef Value argument
        cdef int i, last = loop.opcode.arity
        for i in range(last):
            argument = <Value>value.arguments[i]
            if loop.entry > KERNEL and argument.scalar_slot:
                planned.slots[i], planned.steps[i] = argument.scalar_slot, 0
            else:
                planned.slots[i], planned.steps[i] = self.tile_of(argument), itemsize_of(argument.code)
        # The arguments are released only afterwards: a cast must not write over what it has yet to read.
        planned.slots[last] = (self.take_register(value) if value.stores is None
                               else self.slot_in_array(<Access>value.stores[0], DIRECT))
        planned.steps[last] = itemsize_of(value.code)
        self.release_arguments(value)
        instruction = self.new_instruction(RUN_KERNEL if loop.entry == KERNEL else RUN_UFUNC, last + 1)
        memcpy(instruction.slots, planned.slots, sizeof(planned.slots))
        memcpy(instruction.steps, planned.steps, sizeof(planned.steps))
        instruction.function, instruction.data, instruction.cost = loop.function, loop.data, max(loop.opcode.cost, 1)
        if loop.entry == NO_ENTRY:
            instruction.function = <void*>copy_tile
        elif loop.entry == TABLE:
            instruction.action, instruction.data = RUN_LOOKUP, self.new_operand(value.table)
            (<Binding>self.workspace.bindings[len(self.workspace.bindings) - 1]).whole = True
        return 0

    cdef int emit_fold(self, Value value) except -1:
        cdef Task task = <Task>value.origin
        cdef Opcode opcode = task.opcode
        cdef Reduction* reduction = &self.program.reductions[self.program.reduction_count]
        cdef Value repeated = repeated_factor(value, self.program)
        cdef Value second = <Value>value.arguments[len(value.arguments) - 1]
        cdef Value argument = second if repeated is value.arguments[0] else <Value>value.arguments[0]
        cdef Reducer folder = reducer_for(opcode if argument.code == opcode.inputs[0] else counting(opcode))
        cdef int slot = self.tile_of(argument), other = 0
        cdef Operand* operand
        if repeated is not None:
            operand = self.new_operand(<Access>repeated.origin)
            other = operand.slot = self.new_slot(-1)
            reduction.repeats_row = True
        elif len(value.arguments) == 2:
            other = second.scalar_slot if value.pairing == SCALED_ROWS and second.scalar_slot else self.tile_of(second)
        cdef Instruction* instruction = self.new_instruction(FOLD, 2)
        self.program.reduction_count += 1
        instruction.slots[0], instruction.slots[1], instruction.data = slot, other, reduction
        reduction.scatters = task.totals.anywhere
        if value.pairing == SCALED_ROWS:
            reduction.scaled_row = folder.scaled_row
        elif other and not reduction.scatters:
            reduction.products = (folder.distances if value.pairing == SQUARED_DIFFERENCES
                                  else folder.squares if other == slot else folder.products)
        if opcode.kind == SCAN:
            instruction.slots[1] = self.take_register(value)
        reduction.out, reduction.count = self.new_operand(task.totals), result_count(task.totals.layout)
        if not reduction.scatters and reduction.out.shape[reduction.out.ndim - 1] % self.program.period == 0:
            find_period_stride(reduction.out, self.program)
        reduction.whole_rows, reduction.rows, reduction.columns = folder.whole_rows, folder.rows, folder.columns
        reduction.merge, reduction.input_size = reducer_for(opcode).columns, itemsize_of(argument.code)
        reduction.compensated = opcode.traits & COMPENSATED != 0 or reduction.scatters and is_float(value.code)
        reduction.indexed, reduction.ordered = opcode.traits & INDEXED != 0, opcode.traits & ORDERED != 0
        reduction.itemsize, reduction.divisor = itemsize_of(value.code), task.divisor
        memcpy(reduction.identity, opcode.identity, sizeof(opcode.identity))
        self.release_arguments(value)
        return 0

    # ---- chains

    cdef void end_chain(self) noexcept:
        cdef abi.Step* step
        if self.chain != NULL:
            step = <abi.Step*>self.chain.data
            while step + 1 < self.next_step:
                if step.code == step[1].code == HORNER and not (step.keep or step.ending or step[1].source):
                    step.ending = abi.AGAIN
                step += 1
            (self.next_step - 1).ending |= abi.LAST
            self.chain, self.running = NULL, None

    cdef void add_step(self, int source, int code, int a, int b) noexcept:
        cdef abi.Step* step = self.next_step
        cdef abi.Step* previous = step - 1
        cdef int pair = -1
        if step != self.chain.data and not (source or previous.keep or previous.ending):
            pair = combined(chain_pairs, previous.code, code)
        if pair >= 0:
            previous.code, previous.b = pair, a
        else:
            step.source, step.code, step.a, step.b = source, code, a, b
            self.next_step += 1

    cdef int start_chain(self, list work, Py_ssize_t start) except -1:
        """Gathers all that the coming run of ops reads, so that nothing has to interrupt it."""
        cdef Value value, argument
        cdef int cost = 0, code = (<Value>work[start]).chain_code
        cdef Py_ssize_t i
        for i in range(start, len(work)):
            value = <Value>work[i]
            if not value.chained or value.chain_code != code:
                break
            cost += (<Loop>value.origin).opcode.cost
            for argument in value.arguments:
                if argument.source == LOADED and not argument.scalar_slot:
                    self.tile_of(argument)
        self.chain = self.new_instruction(RUN_CHAIN, 0)
        self.chain.function = chain_float32 if code == FLOAT32 else chain_float64
        self.chain.data, self.chain.cost = self.next_step, max(cost, 1)
        return 0

    cdef int emit_packing(self, Value value) except -1:
        """Its register may be one that the chain has just freed, since booleans advance more slowly than floats."""
        cdef Value mask = <Value>value.arguments[0]
        self.add_step(0 if mask is self.running else mask.slot, packing.steps[0], self.take_register(value), 0)
        self.running = mask
        return self.release_arguments(value)

    cdef int emit_steps(self, Value value, Value following) except -1:
        cdef tuple arguments = value.arguments
        cdef unsigned char* steps = (<Loop>value.origin).steps
        cdef Value first = <Value>arguments[0]
        cdef Value a = <Value>arguments[1] if len(arguments) > 1 else None
        cdef Value b = <Value>arguments[2] if len(arguments) > 2 else None
        cdef int source = 0, code = steps[0]
        if b is not None:
            code = value.product_step or steps[is_scalar(a) + 2 * is_scalar(b)]
        elif is_square(value):
            code, a = SQUARE, None
        elif a is not None and first is not self.running and (
                a is self.running or is_scalar(first) and not is_scalar(a)):
            first, a = a, first
            code = steps[2 + is_scalar(a)]
        elif a is not None:
            code = steps[is_scalar(a)]
        if first is not self.running and is_scalar(first):
            self.add_step(0, FILL_STEP, first.scalar_slot, 0)
        elif first is not self.running:
            source = first.slot
        self.add_step(source, code, operand_slot(a), operand_slot(b))
        self.running = value
        self.release_arguments(value)

        cdef abi.Step* step = self.next_step - 1
        cdef bint streamed
        if value.stores is not None:
            streamed = (streams(<Access>value.stores[0], self.limits)
                        and fills_lines(<Access>value.stores[0], self.program))
            step.ending = abi.WRITE | abi.STREAM * streamed
            step.target = self.slot_in_array(<Access>value.stores[0], DIRECT, not streamed)
        if value.last_use >= 0 and not only_runs_into(value, following):
            step.keep = self.take_register(value)
        return 0


cdef bint streams(Access access, const Limits* limits) noexcept:
    """Large new results skip the cache: they would be evicted before anything read them."""
    return (bytes_of(access.usage) >= limits.stream_bytes and access.usage.local_at < 0
            and access.read_in is None and not access.usage.loaded and not has_flag(access.usage, WRAPPED))


cdef bint fills_lines(Access access, Program* program) noexcept:
    """Whether its tiles start on cache lines. Streaming part of a line costs more than fetching it."""
    cdef Layout layout = access.layout
    cdef Py_ssize_t starts = access.offset | program.tile * layout.itemsize
    cdef int axis
    if program.period < program.size:
        starts |= program.period * layout.itemsize
    for axis in range(layout.ndim - 1):
        starts |= layout.strides[axis]
    return starts % CACHE_LINE == 0


cdef void copy_tile(char** operands, Py_ssize_t* n, Py_ssize_t* steps, void* data) noexcept nogil:
    memmove(operands[1], operands[0], n[0] * steps[1])
