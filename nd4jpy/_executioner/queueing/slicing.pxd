from nd4jpy._executioner.buffers.layout cimport Layout
from nd4jpy._executioner.buffers.storage cimport Storage, View, exposed
from nd4jpy._executioner.descriptor.nodes cimport Node


cdef list compute_slices_directly(list nodes)
cdef Node with_operands(Node node, tuple inputs, View out, Layout space)


cdef inline bint is_temporary(Storage storage) noexcept:
    return storage.data == NULL and not storage.handles and not exposed(storage) and not storage.counts
