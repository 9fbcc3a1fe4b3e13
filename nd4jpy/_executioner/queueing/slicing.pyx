"""Before planning: rewrites `f(x)[1:]` as `f(x[1:])` where computing again costs less than storing `f(x)`.

Shifted views of a large temporary, as in `np.diff(np.log(x))`, then need neither memory nor a second pass.
"""
cimport cython

from nd4jpy._executioner.buffers.controls cimport tune
from nd4jpy._executioner.buffers.layout cimport (
    MAX_DIMS, Layout, dense_layout, make_layout, memory_order, same_layout, walk,
)
from nd4jpy._executioner.buffers.storage cimport Storage, View, bytes_of, exposed, lazy_view, make_view
from nd4jpy._executioner.descriptor.nodes cimport Node, make_node
from nd4jpy._executioner.descriptor.opcodes cimport CALL, LOOKUP, is_elementwise

cdef enum:
    STORING_COST = 20       # of a trip to memory and back, in additions
    MAX_ARRAYS = 4          # that each slice's copy of the computation may read


@cython.final
@cython.no_gc
cdef class Temporary:
    cdef bint movable       # written once, by an op whose operands all advance evenly with it
    cdef int cost, arrays   # of computing it from memory
    cdef list readers       # (node, the operand's position)


cdef inline bint is_temporary(Storage storage) noexcept:
    return storage.data == NULL and not storage.handles and not exposed(storage) and not storage.counts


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
    cdef Temporary temporary, source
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
        temporary.cost = node.opcode.cost
        for operand in node.inputs[:node.opcode.arity]:
            if type(operand) is View:
                temporary.movable &= walk((<View>operand).layout, node.space).ndim == 1
                source = temporaries.get((<View>operand).storage)
                if source is not None and source.movable and (<View>operand).layout.size == node.space.size:
                    temporary.cost = min(temporary.cost + source.cost, 1000)
                    temporary.arrays = min(temporary.arrays + source.arrays, 1000)
                else:
                    temporary.arrays += (<View>operand).layout.size > 1
    return temporaries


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
    cdef bint whole = False
    if temporary is None or not temporary.movable or temporary.arrays > MAX_ARRAYS:
        return [copy]
    for reader, position in temporary.readers:
        view = <View>reader.inputs[position]
        if reader.opcode.kind == CALL or reader.opcode.kind == LOOKUP and position == reader.opcode.arity:
            return [copy]
        if is_shifted(view, reader):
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
        copy = sliced(node, <View>reader.inputs[position])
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


cdef Node with_operands(Node node, tuple inputs, View out, Layout space):
    cdef Node copy = make_node(node.opcode, inputs, out, space)
    copy.aside, copy.divisor, copy.function, copy.origin = node.aside, node.divisor, node.function, node.origin
    return copy


cdef Node sliced(Node node, View part):
    """The op that computes only a part of its result, from the same part of its operands."""
    cdef Layout layout = part.layout
    cdef int order[<int>MAX_DIMS]
    memory_order(layout, order)
    cdef View out = lazy_view(dense_layout(layout.dtype, layout.ndim, layout.shape, order))
    inputs = [same_part(<View>operand, node.space, part) if type(operand) is View else operand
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
