"""Runs one small op at once, with no descriptor or plan. The caller has checked everything and holds the GIL."""
cimport numpy as cnp
from libc.string cimport memcpy, memmove

import numpy as np

from nd4jpy._executioner.buffers.layout cimport BOOL, TYPE_COUNT, dtype_of, itemsize_of, magnitude, type_code
from nd4jpy._executioner.cpu.kernels cimport (
    COMPARISON, KERNEL, NO_ENTRY, Loop, Reducer, UfuncLoop, loop_for, reducer_for,
)
from nd4jpy._executioner.cpu.tiles cimport Operand, Reduction, divide_results, fold_block, mover_for
from nd4jpy._executioner.descriptor.opcodes cimport CHEAP, COMPENSATED, MAX_OPERANDS, Opcode, conversion
from nd4jpy._kernels.abi cimport MAX_TILE_BYTES, Kernel, Mover

cdef extern from *:
    """
    #define nd_dot_function(descr) ((void*)PyDataType_GetArrFuncs(descr)->dotfunc)
    #define nd_loop_type(ufunc, loop) (((PyUFuncObject*)(ufunc))->types[(loop) * ((PyUFuncObject*)(ufunc))->nargs])
    """
    void* dot_function "nd_dot_function"(cnp.dtype descr)
    int loop_type "nd_loop_type"(cnp.ufunc ufunc, int loop)

ctypedef void (*Dot)(char* a, Py_ssize_t a_step, char* b, Py_ssize_t b_step, char* result, Py_ssize_t n,
                     void* unused) noexcept nogil

cnp.import_array()

cdef enum:
    TILE = 256          # elements
    LONG_DOT = 65536    # from here other threads may run meanwhile
    SHORT_ROW = 16      # a call for each such row would cost more than gathering several

cdef struct Walk:       # the axes of a loop, the innermost last, with adjacent ones merged
    int ndim, count
    Py_ssize_t size
    Py_ssize_t lengths[<int>DIRECT_DIMS + 1]
    Py_ssize_t steps[<int>DIRECT_DIMS + 1][<int>MAX_OPERANDS]

# For each operand a tile as it is gathered and as it is cast. No Python code runs meanwhile, so threads can share them.
cdef double complex tiles[<int>MAX_OPERANDS][2][<int>TILE]
cdef Py_ssize_t itemsizes[<int>TYPE_COUNT]
cdef Mover movers[<int>TYPE_COUNT]
cdef Dot dots[<int>TYPE_COUNT]
cdef UfuncLoop matmuls[<int>TYPE_COUNT]


cdef int fill_tables(cnp.ufunc matmul) except -1:
    cdef int code, loop
    for code in range(TYPE_COUNT):
        itemsizes[code] = itemsize_of(code)
        movers[code], dots[code] = mover_for(itemsizes[code]), <Dot>dot_function(dtype_of(code))
    for loop in range(matmul.ntypes):
        code = type_code(cnp.PyArray_DescrFromType(loop_type(matmul, loop)))
        if code >= 0:
            matmuls[code] = <UfuncLoop><void*>matmul.functions[loop]
    return 0


fill_tables(np.matmul)


# ---- elementwise ops

cdef bint maps_directly(Opcode opcode) except -1:
    cdef Loop loop = loop_for(opcode)
    return loop.strided != NULL and not loop.may_raise or loop.entry == NO_ENTRY or (
        loop.entry == KERNEL and not loop.widened)


cdef int map_directly(Opcode opcode, const Strided* operands, bint own_kernels) except -1:
    """The inputs broadcast to the output, which comes last, is not empty, and overlaps no input but its very self."""
    cdef Loop loop = loop_for(opcode)
    return 0 if map_vectors(loop, operands, own_kernels) else map_any(loop, operands, own_kernels)


cdef inline bint uses_kernel(Loop loop, bint packed, Py_ssize_t size, bint own_kernels) noexcept:
    return loop.strided == NULL or loop.entry == KERNEL and not loop.widened and (
        packed and loop.role != COMPARISON if loop.opcode.cost <= CHEAP else own_kernels and size >= OWN_KERNELS_FROM)


cdef inline bint map_vectors(Loop loop, const Strided* operands, bint own_kernels) noexcept:
    """The commonest case, which is a single call of a loop."""
    cdef char* pointers[<int>MAX_OPERANDS]
    cdef Py_ssize_t steps[<int>MAX_OPERANDS]
    cdef int k, out = loop.opcode.arity
    cdef bint packed = True
    if operands[out].ndim != 1:
        return False
    cdef Py_ssize_t n = operands[out].shape[0]
    for k in range(out + 1):
        if operands[k].ndim > 1 or operands[k].code != (loop.opcode.inputs[k] if k < out else loop.opcode.output):
            return False
        pointers[k] = operands[k].data
        steps[k] = operands[k].strides[0] if operands[k].ndim and operands[k].shape[0] == n else 0
        packed &= steps[k] == itemsizes[operands[k].code]
    if loop.entry == NO_ENTRY:
        if packed:
            memmove(pointers[1], pointers[0], n * steps[1])
        return packed
    if not uses_kernel(loop, packed, n, own_kernels):
        loop.strided(pointers, &n, steps, loop.data)
        return True
    if packed:
        (<Kernel>loop.function)(pointers, n)
    return packed


cdef int map_any(Loop loop, const Strided* operands, bint own_kernels) except -1:
    cdef Opcode opcode = loop.opcode
    cdef Walk walk
    cdef char* pointers[<int>MAX_OPERANDS]
    cdef Py_ssize_t index[<int>DIRECT_DIMS]
    cdef bint casts = operands[opcode.arity].code != opcode.output, packed = True
    cdef int k, axis
    walk.count = opcode.arity + 1
    find_walk(&walk, operands)
    cdef int last = walk.ndim - 1
    for k in range(walk.count):
        pointers[k] = operands[k].data
        casts |= k < opcode.arity and operands[k].code != opcode.inputs[k]
        packed &= walk.steps[last][k] == itemsizes[operands[k].code]
    cdef bint by_kernel = uses_kernel(loop, packed, walk.size, own_kernels)
    cdef bint by_rows = not casts and (packed or not by_kernel) and (
        walk.lengths[last] >= SHORT_ROW or walk.lengths[last - 1] <= 4)
    for axis in range(last - 1):
        index[axis] = 0
    while True:
        if loop.entry == NO_ENTRY and not casts:
            movers[opcode.output](pointers[1], walk.steps[last - 1][1], walk.steps[last][1], pointers[0],
                                  walk.steps[last - 1][0], walk.steps[last][0], walk.lengths[last - 1],
                                  walk.lengths[last])
        elif by_rows:
            map_rows(loop, by_kernel, &walk, pointers)
        else:
            map_tiles(loop, by_kernel, &walk, pointers, operands)
        axis = last - 2
        while axis >= 0 and index[axis] == walk.lengths[axis] - 1:
            for k in range(walk.count):
                pointers[k] -= index[axis] * walk.steps[axis][k]
            index[axis] = 0
            axis -= 1
        if axis < 0:
            return 0
        index[axis] += 1
        for k in range(walk.count):
            pointers[k] += walk.steps[axis][k]


cdef inline void find_walk(Walk* walk, const Strided* operands) noexcept:
    """In the output's order, after a first axis of length 1, so that there are always rows and columns."""
    cdef const Strided* out = &operands[walk.count - 1]
    cdef int order[<int>DIRECT_DIMS]
    cdef Py_ssize_t* steps
    cdef int k, place, axis, own, axes = 0
    cdef bint merges
    for axis in range(out.ndim):
        if out.shape[axis] != 1:
            place = axes
            while place > 0 and magnitude(out.strides[order[place - 1]]) < magnitude(out.strides[axis]):
                order[place] = order[place - 1]
                place -= 1
            order[place], axes = axis, axes + 1
    walk.ndim, walk.size, walk.lengths[0], walk.lengths[1] = 1, 1, 1, 1
    for k in range(walk.count):
        walk.steps[0][k], walk.steps[1][k] = 0, itemsizes[operands[k].code]
    for place in range(axes):
        axis, steps, merges = order[place], walk.steps[walk.ndim], walk.ndim > 1
        for k in range(walk.count):
            own = axis - out.ndim + operands[k].ndim
            steps[k] = 0 if own < 0 or operands[k].shape[own] == 1 else operands[k].strides[own]
            merges &= walk.steps[walk.ndim - 1][k] == steps[k] * out.shape[axis]
        walk.size *= out.shape[axis]
        if merges:
            walk.lengths[walk.ndim - 1] *= out.shape[axis]
            for k in range(walk.count):
                walk.steps[walk.ndim - 1][k] = steps[k]
        else:
            walk.lengths[walk.ndim] = out.shape[axis]
            walk.ndim += 1
    walk.ndim = max(walk.ndim, 2)


cdef inline void map_rows(Loop loop, bint by_kernel, Walk* walk, char** start) noexcept:
    cdef char* pointers[<int>MAX_OPERANDS]
    cdef Py_ssize_t row
    cdef int k, last = walk.ndim - 1
    for row in range(walk.lengths[last - 1]):
        for k in range(walk.count):
            pointers[k] = start[k] + row * walk.steps[last - 1][k]
        if by_kernel:
            (<Kernel>loop.function)(pointers, walk.lengths[last])
        else:
            loop.strided(pointers, &walk.lengths[last], walk.steps[last], loop.data)


cdef int map_tiles(Loop loop, bint by_kernel, Walk* walk, char** start, const Strided* operands) except -1:
    """Gathers and casts what is not contiguous and of the loop's type, several short rows at a time."""
    cdef Opcode opcode = loop.opcode
    cdef int k, code, last = walk.ndim - 1, out = opcode.arity
    cdef Py_ssize_t* across = walk.steps[last]
    cdef Py_ssize_t* down = walk.steps[last - 1]
    cdef Py_ssize_t height = walk.lengths[last - 1], width = walk.lengths[last]
    cdef Py_ssize_t rows, columns, size, n, row = 0, column = 0
    cdef Py_ssize_t steps[<int>MAX_OPERANDS]
    cdef char* pointers[<int>MAX_OPERANDS]
    cdef char* places[<int>MAX_OPERANDS]
    cdef Kernel casts[<int>MAX_OPERANDS]
    cdef bint packed
    for k in range(walk.count):  # finding a loop can run Python, so that comes before the tiles are in use
        code, steps[k] = operands[k].code, itemsizes[opcode.inputs[k] if k < out else opcode.output]
        casts[k] = cast_kernel(code, opcode.inputs[k]) if k < out else cast_kernel(opcode.output, code)
    while row < height:
        rows, columns = min(max(TILE // width, 1), height - row), min(TILE, width - column)
        n = rows * columns
        for k in range(walk.count):
            code, size = operands[k].code, itemsizes[operands[k].code]
            pointers[k] = places[k] = start[k] + row * down[k] + column * across[k]
            packed = across[k] == size and (rows == 1 or down[k] == columns * size)
            if k == out:
                if casts[k] != NULL or not packed:
                    pointers[k] = <char*>tiles[k][0]
            elif across[k] == 0 and down[k] == 0 and casts[k] == NULL and not by_kernel:
                steps[k] = 0
            else:
                if not packed:
                    pointers[k] = <char*>tiles[k][0]
                    if across[k] or down[k] or row + column == 0:  # the first tile is the largest
                        movers[code](pointers[k], columns * size, size, places[k], down[k], across[k], rows, columns)
                if casts[k] != NULL:
                    pointers[k] = cast_tile(casts[k], pointers[k], <char*>tiles[k][1], n)
        if loop.entry == NO_ENTRY:
            memcpy(pointers[1], pointers[0], n * steps[1])
        elif by_kernel:
            (<Kernel>loop.function)(pointers, n)
        else:
            loop.strided(pointers, &n, steps, loop.data)
        if pointers[out] != places[out]:
            if casts[out] != NULL:
                pointers[out] = cast_tile(casts[out], pointers[out], <char*>tiles[out][1], n)
            movers[code](places[out], down[out], across[out], pointers[out], columns * size, size, rows, columns)
        column += columns
        if column == width:
            row, column = row + rows, 0
    return 0


cdef inline Kernel cast_kernel(int source, int target) except? NULL:
    cdef Loop loop = None if source == target else loop_for(conversion(source, target))
    return NULL if loop is None else <Kernel>loop.function


cdef inline char* cast_tile(Kernel cast, char* source, char* target, Py_ssize_t n) noexcept:
    cdef char* pointers[2]
    pointers[0], pointers[1] = source, target
    cast(pointers, n)
    return target


# ---- reductions and products

cdef bint steps_directly(Opcode step) except -1:
    return loop_for(step).strided != NULL


cdef int fold_directly(Opcode opcode, Opcode step, const Folding* source, double divisor, char* results) except -1:
    """`step` is the same op on two numbers; it may be None if the reduced axis is contiguous. The results are dense."""
    cdef Reducer reducer = reducer_for(opcode)
    cdef Reduction reduction
    cdef Operand out
    cdef Py_ssize_t group, groups = source.shape[0], length = source.shape[1], width = source.shape[2]
    cdef Py_ssize_t size = itemsizes[opcode.inputs[0]]
    out.itemsize = reduction.itemsize = itemsizes[opcode.output]
    reduction.out, reduction.count, reduction.divisor, reduction.input_size = &out, width, divisor, size
    reduction.rows, reduction.columns = reducer.rows, reducer.columns
    reduction.compensated, reduction.indexed = opcode.traits & COMPENSATED, False
    memcpy(reduction.identity, opcode.identity, sizeof(opcode.identity))
    cdef bint packed = source.strides[1] == width * size and (width == 1 or source.strides[2] == size)
    cdef bint stops_early = opcode.output == BOOL and length > TILE  # as NumPy's `any` and `all` do
    if step is not None and (stops_early or not packed or groups * length * width < OWN_KERNELS_FROM
                             or 8 * width > TILE):
        movers[opcode.output](results, 0, size, opcode.identity, 0, 0, 1, groups * width)
        fold_by_steps(loop_for(step), source, size, results)
    elif (width == 1 and groups > 1 and source.strides[0] == length * size <= MAX_TILE_BYTES
          and reducer.whole_rows != NULL):
        reducer.whole_rows(source.data, results, results, groups, groups, length, 0)
    else:
        for group in range(groups):
            fold_block(&reduction, source.data + group * source.strides[0], length,
                       results + group * width * out.itemsize)
        return 0
    divide_results(&reduction, results, groups * width)
    return 0


cdef void fold_by_steps(Loop step, const Folding* source, Py_ssize_t size, char* results) noexcept:
    """In NumPy's order: pairwise along the innermost axis, and row after row along any other."""
    cdef Py_ssize_t group, row, width = source.shape[2]
    cdef Py_ssize_t n = source.shape[1] if width == 1 else width
    cdef Py_ssize_t steps[3]
    cdef char* pointers[3]
    steps[0] = steps[2] = 0 if width == 1 else size
    steps[1] = source.strides[1 if width == 1 else 2]
    for group in range(source.shape[0]):
        for row in range(1 if width == 1 else source.shape[1]):
            pointers[0] = pointers[2] = results + group * width * size
            pointers[1] = source.data + group * source.strides[0] + row * source.strides[1]
            step.strided(pointers, &n, steps, step.data)


cdef void dot_directly(int code, const Strided* a, const Strided* b, char* result) noexcept:
    """Of two vectors, by NumPy's BLAS."""
    if a.shape[0] < LONG_DOT:
        dots[code](a.data, a.strides[0], b.data, b.strides[0], result, a.shape[0], NULL)
        return
    cdef Py_ssize_t a_step = a.strides[0], b_step = b.strides[0], n = a.shape[0]
    with nogil:
        dots[code](a.data, a_step, b.data, b_step, result, n, NULL)


cdef void multiply_directly(int code, const Strided* a, const Strided* b, char* results) noexcept:
    """`a @ b` of matrices or vectors, into C order, by the loop of `np.matmul`."""
    cdef Py_ssize_t width = b.shape[1] if b.ndim == 2 else 1, size = itemsizes[code]
    cdef Py_ssize_t[4] lengths = [1, a.shape[0] if a.ndim == 2 else 1, b.shape[0], width]
    cdef Py_ssize_t[9] steps = [0, 0, 0, a.strides[0] * (a.ndim - 1), a.strides[a.ndim - 1], b.strides[0],
                                b.strides[b.ndim - 1] * (b.ndim - 1), width * size * (a.ndim - 1), size * (b.ndim - 1)]
    cdef char* pointers[3]
    pointers[0], pointers[1], pointers[2] = a.data, b.data, results
    matmuls[code](pointers, lengths, steps, NULL)
