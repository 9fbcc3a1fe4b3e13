# Part of nodes.pyx: writing a descriptor. This runs at every flush, so it makes no Python object for an op.
#
# Storages, layouts and constants remember the number that they were last given. It counts only if the bindings
# have that very object there, so nothing needs clearing afterwards.

cdef enum:
    CONSTANT_SLOTS = 64

cdef struct Draft:
    Header counts
    OpWords* ops
    OperandWords* operands
    Py_ssize_t layout_length
    int recent_constants[<int>CONSTANT_SLOTS]   # slots, by a hash of the value

# No Python code runs while a draft is in use, so all threads can share its memory.
cdef char* draft_memory = NULL
cdef size_t draft_capacity = 0


cpdef Bindings describe(list nodes):
    """The bindings of a batch, with its descriptor."""
    cdef Bindings bindings = Bindings.__new__(Bindings)
    bindings.nodes, bindings.storages, bindings.constants, bindings.layouts = nodes, [], [], []
    cdef Draft draft
    cdef Node node
    begin_draft(&draft, nodes)
    for node in nodes:
        add_op(&draft, bindings, node)
    cdef Descriptor descriptor = blank_descriptor(draft.counts, draft.layout_length)
    memcpy(descriptor.ops, draft.ops, draft.counts.op_count * sizeof(OpWords))
    memcpy(descriptor.operands, draft.operands, draft.counts.operand_count * sizeof(OperandWords))
    write_layouts(descriptor.layout_words, bindings.layouts)
    write_buffers(descriptor, bindings.storages)
    if has_aliases(descriptor, bindings.storages):
        group_aliases(descriptor, bindings.storages)
    seal(descriptor)
    bindings.descriptor = descriptor
    return bindings


cdef int begin_draft(Draft* draft, list nodes) except -1:
    global draft_memory, draft_capacity
    cdef size_t size = 0
    cdef void* grown
    cdef Node node
    cdef int i
    for node in nodes:
        size += sizeof(OpWords) + (len(node.inputs) + 2) * sizeof(OperandWords)
    if size >= draft_capacity:
        grown = PyMem_Realloc(draft_memory, 2 * size + 1)
        if grown == NULL:
            raise MemoryError
        draft_memory, draft_capacity = <char*>grown, 2 * size + 1
    draft.counts, draft.layout_length = Header(0, 0, 0, 0), 0
    draft.ops = <OpWords*>draft_memory
    draft.operands = <OperandWords*>(draft.ops + len(nodes))
    for i in range(CONSTANT_SLOTS):
        draft.recent_constants[i] = 0
    return 0


cdef inline int add_op(Draft* draft, Bindings bindings, Node node) except -1:
    cdef OpWords* op = &draft.ops[draft.counts.op_count]
    draft.counts.op_count += 1
    op.opcode, op.divisor, op.space = node.opcode.word, node.divisor, layout_number(draft, bindings, node.space)
    op.out = draft.counts.operand_count
    add_view(draft, bindings, node.out)
    if node.aside is not None:
        add_view(draft, bindings, node.aside)
    op.inputs, op.input_count = draft.counts.operand_count, len(node.inputs)
    for operand in node.inputs:
        if type(operand) is View:
            add_view(draft, bindings, <View>operand)
        else:
            add_constant(draft, bindings, <Constant>operand)
    return 0


cdef inline int layout_number(Draft* draft, Bindings bindings, Layout layout) except -1:
    if layout.number >= draft.counts.layout_count or bindings.layouts[layout.number] is not layout:
        bindings.layouts.append(layout)
        layout.number = draft.counts.layout_count
        draft.counts.layout_count += 1
        draft.layout_length += 3 + 2 * layout.ndim
    return layout.number


cdef inline int add_view(Draft* draft, Bindings bindings, View view) except -1:
    cdef Storage storage = view.storage
    if storage.number >= draft.counts.buffer_count or bindings.storages[storage.number] is not storage:
        bindings.storages.append(storage)
        storage.number = draft.counts.buffer_count
        draft.counts.buffer_count += 1
    draft.operands[draft.counts.operand_count] = OperandWords(
        storage.number, layout_number(draft, bindings, view.layout), view.offset)
    draft.counts.operand_count += 1
    return 0


cdef int add_constant(Draft* draft, Bindings bindings, Constant constant) except -1:
    """Equal constants share a slot, so that equal expressions of them are computed once."""
    cdef int* recent = &draft.recent_constants[
        ((constant.bits[0] ^ constant.bits[0] >> 29) * 0x9E3779B97F4A7C15ULL >> 32) % CONSTANT_SLOTS]
    if not is_at(constant, constant.slot, bindings.constants):  # one that several ops share must keep its slot
        if not is_at(constant, recent[0], bindings.constants):
            recent[0] = len(bindings.constants)
            bindings.constants.append(constant)
        constant.slot = recent[0]
    draft.operands[draft.counts.operand_count] = OperandWords(~constant.slot, constant.code, 0)
    draft.counts.operand_count += 1
    return 0


cdef inline bint is_at(Constant constant, int slot, list constants) except -1:
    cdef Constant other = <Constant>constants[slot] if slot < len(constants) else None
    return (other is not None and other.code == constant.code
            and other.bits[0] == constant.bits[0] and other.bits[1] == constant.bits[1])


cdef int write_layouts(int64_t* words, list layouts) except -1:
    cdef Layout layout
    cdef int i
    for layout in layouts:
        words[0], words[1], words[2] = layout.ndim, layout.code, layout.itemsize
        for i in range(2 * layout.ndim):  # the strides follow the shape
            words[3 + i] = layout.shape[i]
        words += 3 + 2 * layout.ndim
    return 0


cdef int write_buffers(Descriptor descriptor, list storages) except -1:
    cdef Storage storage
    cdef int i, flags
    for i in range(descriptor.header.buffer_count):
        storage = <Storage>storages[i]
        flags = (KEPT * (storage.handles > 0) | (KEPT | EXPOSED) * exposed(storage) | WRAPPED * storage.wrapped
                 | HAS_MEMORY * (storage.data != NULL) | COUNTS * storage.counts)
        descriptor.buffers[i] = BufferWords(flags, 0, 0, storage.layout.low, storage.layout.high)
    for i in range(descriptor.header.op_count):
        descriptor.buffers[descriptor.operands[descriptor.ops[i].out].buffer].flags |= WRITTEN
    return 0


cdef bint has_aliases(Descriptor descriptor, list storages) except -1:
    """NumPy's memory can reach us as several storages. That matters once one of them is written."""
    cdef int i, other
    for i in range(descriptor.header.buffer_count):
        if descriptor.buffers[i].flags & (EXPOSED | WRITTEN) == EXPOSED | WRITTEN:
            for other in range(descriptor.header.buffer_count):
                if (other != i and descriptor.buffers[other].flags & EXPOSED
                        and storages_overlap(<Storage>storages[i], <Storage>storages[other])):
                    return True
    return False


cdef int group_aliases(Descriptor descriptor, list storages) except -1:
    """Goes through the exposed memory in order of address. A group ends at a gap."""
    cdef Storage storage
    cdef Py_ssize_t start, number, group_start = 0, end = 0, first = 0
    cdef int group = 0
    cdef list starts = []
    for number in range(len(storages)):
        storage = <Storage>storages[number]
        if exposed(storage) and storage.data != NULL:
            starts.append((<Py_ssize_t>storage.data + storage.layout.low, number))
    for start, number in sorted(starts):
        storage = <Storage>storages[number]
        if start >= end:
            first, group_start = number, start
        else:
            if not descriptor.buffers[first].alias_group:
                group += 1
                descriptor.buffers[first].alias_group = group
                descriptor.buffers[first].alias_offset = -descriptor.buffers[first].low
            descriptor.buffers[number].alias_group = group
            descriptor.buffers[number].alias_offset = <Py_ssize_t>storage.data - group_start
        end = max(end, start + bytes_of(storage))
    descriptor.aliased = True
    return 0
