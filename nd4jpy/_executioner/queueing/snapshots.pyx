"""Before planning: copies a row or column that is broadcast over an array which is then overwritten.

In `a[:] = np.minimum(a, a[:, k, None] + a[k])` the whole result would otherwise be stored until its last read is done.
"""
from nd4jpy._executioner.buffers.controls cimport tune
from nd4jpy._executioner.buffers.layout cimport FOREIGN, Layout, dense_layout
from nd4jpy._executioner.buffers.storage cimport View, lazy_view, may_overlap, write_pending
from nd4jpy._executioner.descriptor.nodes cimport Node, make_node
from nd4jpy._executioner.descriptor.opcodes cimport MAP, conversion
from nd4jpy._executioner.queueing.slicing cimport is_temporary, with_operands

cdef enum:
    LEAST_REPEATS = 8


cdef inline bint is_line(operand, Node reader) noexcept:
    """Whether it is a small part of a large array that the batch writes."""
    cdef Py_ssize_t size = reader.space.size
    return (type(operand) is View and 0 < (<View>operand).layout.size * LEAST_REPEATS <= size
            and (<View>operand).storage.layout.size >= size >= tune.small_size and reader.opcode.kind == MAP
            and (<View>operand).layout.code != FOREIGN and write_pending((<View>operand).storage)
            and is_temporary(reader.out.storage))


cdef list copy_threatened_lines(list nodes):
    """The same ops, or others that give the same results. Neither the list nor its nodes are changed."""
    cdef Node node
    for node in nodes:
        for operand in node.inputs:
            if is_line(operand, node):
                return rewritten(nodes)
    return nodes


cdef list rewritten(list nodes):
    cdef list result = [], copies, inputs
    cdef dict next_writers = {}
    cdef Node node, copy
    cdef int position
    for node in reversed(nodes):
        copies, inputs = [], list(node.inputs)
        for position in range(len(inputs)):
            operand = inputs[position]
            if is_line(operand, node) and threatens(next_writers.get((<View>operand).storage), <View>operand, node):
                copy = copy_of(<View>operand)
                copy.origin, inputs[position] = node.origin, copy.out
                copies.append(copy)
        result += [with_operands(node, tuple(inputs), node.out, node.space) if copies else node, *copies]
        next_writers[node.out.storage] = node
    result.reverse()
    return result


cdef inline bint threatens(Node writer, View line, Node reader) noexcept:
    return writer is not None and writer.space.size == reader.space.size and may_overlap(
        line.storage, line.offset, line.layout, writer.out.storage, writer.out.offset, writer.out.layout)


cdef Node copy_of(View line):
    cdef Layout layout = dense_layout(line.layout.dtype, line.layout.ndim, line.layout.shape, NULL)
    return make_node(conversion(layout.code, layout.code), (line,), lazy_view(layout), layout)
