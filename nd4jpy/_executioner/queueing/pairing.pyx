"""Before planning: turns `A @ x` and `y @ A` into ops of a pass, so that a matrix beyond the cache is read once.

The gradient of a linear model, `X.T @ (X @ w - y)`, is such a pair. Alone, each product is a little quicker in BLAS.
"""
from nd4jpy._executioner.descriptor.opcodes import by_ufunc, named

from nd4jpy._executioner.buffers.controls cimport tune
from nd4jpy._executioner.buffers.layout cimport FLOAT32, FLOAT64, Layout, dense_layout, make_layout
from nd4jpy._executioner.buffers.storage cimport View, lazy_view, make_view, write_pending
from nd4jpy._executioner.descriptor.nodes cimport Node, make_node
from nd4jpy._executioner.descriptor.opcodes cimport Opcode

cdef Opcode matmul = named["matmul"].at()


cdef int place_of_matrix(Node node) noexcept:
    """Among the inputs, if the op multiplies a large dense matrix of floats and a vector; else -1."""
    if node.opcode is not matmul:
        return -1
    cdef int place = (<View>node.inputs[1]).layout.ndim == 2
    cdef Layout matrix = (<View>node.inputs[place]).layout, vector = (<View>node.inputs[1 - place]).layout
    return place if (matrix.ndim == 2 and vector.ndim == 1 and FLOAT32 <= matrix.code == vector.code <= FLOAT64
                     and matrix.c_contiguous != matrix.f_contiguous
                     and matrix.size * matrix.itemsize >= tune.uncached_bytes
                     and matrix.shape[matrix.c_contiguous] <= tune.max_row_size) else -1


cdef list pair_vector_products(list nodes):
    """The same ops, or others that give the same results. Neither the list nor its nodes are changed."""
    cdef dict lone = None
    cdef set paired = None
    cdef Node node
    cdef View matrix
    cdef int place
    for node in nodes:
        place = place_of_matrix(node)
        if place < 0:
            continue
        if lone is None:
            lone, paired = {}, set()
        matrix = <View>node.inputs[place]
        key, along_rows = (matrix.storage, matrix.offset, matrix.layout.size), place != matrix.layout.c_contiguous
        # A sum down the columns is complete only after the pass, and a vector that is queued may need it.
        if (key, not along_rows) in lone and not (along_rows and write_pending((<View>node.inputs[1 - place]).storage)):
            paired.update((node, lone.pop((key, not along_rows))))
        else:
            lone[key, along_rows] = node
    if not paired:
        return nodes
    return [each for node in nodes for each in (as_pass(node) if node in paired else (node,))]


cdef tuple as_pass(Node node):
    cdef int place = place_of_matrix(node)
    cdef View matrix = <View>node.inputs[place], vector = <View>node.inputs[1 - place]
    cdef Layout space = matrix.layout, totals
    cdef Py_ssize_t[2] shape = [space.shape[0], space.shape[1]]
    cdef Py_ssize_t[2] strides = [vector.layout.strides[0], vector.layout.strides[0]]
    dtype = space.dtype
    shape[place] = 1
    vector = make_view(vector.storage, vector.offset, make_layout(dtype, space.code, 2, shape, strides))
    shape[place], shape[1 - place] = space.shape[place], 1
    totals = dense_layout(dtype, 2, shape, NULL)
    multiply, add_up = by_ufunc["multiply"].at(dtype, dtype, dtype), named["sum"].at(dtype, dtype)
    cdef Node product = make_node(multiply, (matrix, vector), lazy_view(space), space)
    cdef Node total = make_node(add_up, (product.out,), make_view(node.out.storage, 0, totals), space)
    product.origin = total.origin = node.origin
    return product, total
