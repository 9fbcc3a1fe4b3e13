"""Before planning: rewrites `f(x)[1:]` as `f(x[1:])` where computing again costs less than storing `f(x)`.

Shifted views of a large temporary, as in `np.diff(np.log(x))` or a stencil of a stencil, then need neither memory nor
a second pass.
"""
cimport cython

from nd4jpy._executioner.buffers.controls cimport tune
from nd4jpy._executioner.buffers.layout cimport (
    MAX_DIMS, Layout, broadcast_stride, dense_layout, make_layout, memory_order, same_layout, walk,
)
from nd4jpy._executioner.buffers.storage cimport Storage, View, bytes_of, lazy_view, make_view
from nd4jpy._executioner.descriptor.nodes cimport Node, make_node
from nd4jpy._executioner.descriptor.opcodes cimport CALL, LOOKUP, is_elementwise

cdef enum:
    STORING_COST = 8        # of a stage of its own in a sweep, in additions
    MAX_ARRAYS = 4          # that each slice's copy of the computation may read


@cython.final
@cython.no_gc
cdef class Temporary:
    cdef bint movable       # written once and whole, by an elementwise op
    cdef bint is_even       # that op's operands all advance evenly with it, so any view of it is one of them
    cdef int cost           # of computing it from memory
    cdef dict steps         # that cost by (storage, offset), so that what it uses twice counts once
    cdef set arrays         # the storages that this would read, or enough of them to be too many
    cdef list readers       # (node, the operand's position)


cdef struct Box:            # a part of an array, with a step of one along each axis
    Py_ssize_t starts[<int>MAX_DIMS]    # by the array's axis
    int axes[<int>MAX_DIMS]             # by the part's axis: the array's, or -1 for one of length 1


cdef bint is_shifted(View view, Node reader) noexcept:
    """Whether it is most of a large temporary, but not all."""
    cdef Storage storage = view.storage
    return (view.layout.size == reader.space.size and view.layout.size < storage.layout.size <= 2 * view.layout.size
            and is_temporary(storage) and bytes_of(storage) >= tune.large_bytes and view.layout.distinct)


cdef list compute_slices_directly(list nodes):
    """The same ops, or others that give the same results. Neither the list nor its nodes are changed."""
    cdef Node node
    for node in nodes:
        for operand in node.inputs:
            if type(operand) is View and is_shifted(<View>operand, node):
                return rewritten(nodes, survey(nodes))
    return nodes


cdef dict survey(list nodes):
    cdef dict temporaries = {}
    cdef Temporary temporary
    cdef Node node
    for node in nodes:
        if not is_temporary(node.out.storage):
            continue
        temporary = Temporary.__new__(Temporary)
        temporary.movable = (is_elementwise(node.opcode) and node.out.storage not in temporaries
                             and node.out.offset == 0 and same_layout(node.out.layout, node.out.storage.layout))
        temporary.readers, temporaries[node.out.storage] = [], temporary
        if not temporary.movable:
            continue
        temporary.steps, temporary.is_even, temporary.arrays = {(node.out.storage, 0): node.opcode.cost}, True, set()
        for operand in node.inputs[:node.opcode.arity]:
            if type(operand) is View:
                add_operand(temporary, node, <View>operand, temporaries.get((<View>operand).storage))
        temporary.cost = min(sum(temporary.steps.values()), 1000)
    return temporaries


cdef int add_operand(Temporary temporary, Node node, View operand, Temporary source) except -1:
    temporary.is_even &= walk(operand.layout, node.space).ndim == 1
    if source is None or not source.movable or operand.layout.size != node.space.size:
        if operand.layout.size > 1:
            temporary.arrays.add(operand.storage)
        return 0
    if source.cost <= STORING_COST and operand.layout.size == operand.storage.layout.size:
        temporary.steps.update(source.steps)
    else:
        temporary.steps[operand.storage, operand.offset] = source.cost
    if len(temporary.arrays) <= MAX_ARRAYS:
        temporary.arrays.update(source.arrays)
    return 0


cdef list rewritten(list nodes, dict temporaries):
    """Goes backwards, so that all the readers of a temporary are known at its op, and slices move up step by step."""
    cdef list result = []
    cdef Temporary temporary
    cdef Node node, copy
    cdef int position
    for node in reversed(nodes):
        temporary = temporaries.get(node.out.storage)
        if temporary is not None and not temporary.readers and temporary.movable:
            continue
        for copy in copies_of(node, temporary):
            result.append(copy)
            for position in range(len(copy.inputs)):
                operand = copy.inputs[position]
                if type(operand) is View and (<View>operand).storage in temporaries:
                    (<Temporary>temporaries[(<View>operand).storage]).readers.append((copy, position))
    result.reverse()
    return result


cdef list copies_of(Node node, Temporary temporary):
    """The op once for each slice that is read, with the readers redirected, or else just once."""
    cdef dict slices = {}
    cdef Node reader, copy = with_operands(node, node.inputs, node.out, node.space)
    cdef View view
    cdef Box box
    cdef bint whole = False
    if temporary is None or not temporary.movable or len(temporary.arrays) > MAX_ARRAYS:
        return [copy]
    for reader, position in temporary.readers:
        view = <View>reader.inputs[position]
        if reader.opcode.kind == CALL or reader.opcode.kind == LOOKUP and position == reader.opcode.arity:
            return [copy]
        if is_shifted(view, reader) and (temporary.is_even or find_box(&box, view)):
            key = view.offset, view.layout.shape_tuple, view.layout.strides_tuple
            slices.setdefault(key, []).append((reader, position))
        elif view.layout.size == reader.space.size and same_layout(view.layout, node.out.layout) and not view.offset:
            whole = True
        else:
            return [copy]
        if view.layout.code != node.out.layout.code or not on_elements(view):
            return [copy]
    if (len(slices) + whole - 1) * temporary.cost > STORING_COST:
        return [copy]
    cdef list copies = [copy] if whole else []
    for readers in slices.values():
        reader, position = readers[0]
        copy = sliced(node, <View>reader.inputs[position], temporary.is_even)
        copies.append(copy)
        for reader, position in readers:
            reader.inputs = (*reader.inputs[:position], copy.out, *reader.inputs[position + 1:])
    return copies


cdef bint on_elements(View view) noexcept:
    cdef int axis
    for axis in range(view.layout.ndim):
        if view.layout.strides[axis] % view.layout.itemsize:
            return False
    return view.offset % view.layout.itemsize == 0


cdef bint find_box(Box* box, View part) noexcept:
    """Whether the view is a box in its storage."""
    cdef Layout whole = part.storage.layout, layout = part.layout
    cdef int axis, own
    for axis in range(whole.ndim):
        box.starts[axis] = part.offset // whole.strides[axis] % whole.shape[axis] if whole.shape[axis] > 1 else 0
    for own in range(layout.ndim):
        box.axes[own] = -1
        for axis in range(whole.ndim if layout.shape[own] > 1 else 0):
            if layout.strides[own] == whole.strides[axis] and box.starts[axis] + layout.shape[own] <= whole.shape[axis]:
                box.axes[own] = axis
        if box.axes[own] < 0 and layout.shape[own] > 1:
            return False
    return True


cdef Node with_operands(Node node, tuple inputs, View out, Layout space):
    cdef Node copy = make_node(node.opcode, inputs, out, space)
    copy.aside, copy.divisor, copy.function, copy.origin = node.aside, node.divisor, node.function, node.origin
    return copy


cdef Node sliced(Node node, View part, bint is_even):
    """The op that computes only a part of its result, from the same part of its operands."""
    cdef Layout layout = part.layout
    cdef int order[<int>MAX_DIMS]
    memory_order(layout, order)
    cdef View out = lazy_view(dense_layout(layout.dtype, layout.ndim, layout.shape, order))
    inputs = [operand if type(operand) is not View
              else same_part(<View>operand, node.space, part) if is_even else same_box(<View>operand, part)
              for operand in node.inputs[:node.opcode.arity]]
    return with_operands(node, (*inputs, *node.inputs[node.opcode.arity:]), out, out.layout)


cdef View same_part(View operand, Layout space, View part):
    cdef Layout layout = part.layout
    cdef Py_ssize_t strides[<int>MAX_DIMS]
    cdef Py_ssize_t step = walk(operand.layout, space).strides[0]
    cdef int axis
    for axis in range(layout.ndim):
        strides[axis] = layout.strides[axis] // layout.itemsize * step
    return make_view(operand.storage, operand.offset + part.offset // layout.itemsize * step,
                     make_layout(operand.layout.dtype, operand.layout.code, layout.ndim, layout.shape, strides))


cdef View same_box(View operand, View part):
    cdef Layout layout = part.layout
    cdef Py_ssize_t strides[<int>MAX_DIMS]
    cdef Py_ssize_t offset = operand.offset
    cdef int axis, ndim = part.storage.layout.ndim
    cdef Box box
    find_box(&box, part)
    for axis in range(ndim):
        offset += box.starts[axis] * broadcast_stride(operand.layout, axis, ndim)
    for axis in range(layout.ndim):
        strides[axis] = 0 if box.axes[axis] < 0 else broadcast_stride(operand.layout, box.axes[axis], ndim)
    return make_view(operand.storage, offset,
                     make_layout(operand.layout.dtype, operand.layout.code, layout.ndim, layout.shape, strides))
