# Part of small.pyx: `@`, `dot`, `outer`, and the length of a vector.

cdef enum:
    MOST_PRODUCTS = 1 << 18     # multiplications, beside which NumPy's dispatch is nothing


@cython.final
cdef class Product(Shortcut):
    cdef bint is_dot

    def __init__(self, bint is_dot):
        self.is_dot = is_dot

    cdef object run(self, PyObject** args, Py_ssize_t count, tuple names, Py_ssize_t limit):
        cdef Strided a, b, out
        cdef Py_ssize_t shape[2]
        cdef unsigned long long number[2]
        if not (count == 2 and names is None and describe_array(&a, args[0]) and describe_array(&b, args[1])
                and a.code == b.code >= FLOAT32 and 1 <= a.ndim <= 2 and 1 <= b.ndim <= 2
                and a.shape[a.ndim - 1] == b.shape[0] and not errors_watched()):
            return None
        if max(size_of(&a), size_of(&b)) >= (MOST_DIRECT if a.ndim == b.ndim == 1 else limit):  # BLAS's in any case
            return None
        if self.is_dot and not (a.ndim == b.ndim == 1 and a.shape[0] > 1):  # it has ways of its own
            result = cnp.PyArray_MatrixProduct(<object>args[0], <object>args[1])
            return result[()] if a.ndim == b.ndim == 1 else result
        if a.ndim == b.ndim == 1:
            packed = (pack(&a), pack(&b)) if self.is_dot and not (a.strides[0] > 0 < b.strides[0]) else None
            dot_directly(a.code, &a, &b, <char*>number)
            del packed
            return scalar_at(<char*>number, a.code)
        shape[0], shape[1] = a.shape[0] if a.ndim == 2 else b.shape[1], b.shape[b.ndim - 1]
        if not 0 < size_of(&a) * (shape[1] if b.ndim == 2 else 1) < MOST_PRODUCTS:
            return None
        result = new_result(&out, a.code, a.ndim + b.ndim - 2, shape)
        multiply_directly(a.code, &a, &b, out.data)
        return result


cdef object pack(Strided* vector):
    """Points one that runs backwards at a contiguous copy, which it gives. BLAS cannot take the original."""
    cdef Strided operands[2]
    if vector.strides[0] > 0:
        return None
    operands[0] = vector[0]
    copy = new_result(&operands[1], vector.code, 1, vector.shape)
    map_directly(conversion(vector.code, vector.code), operands, True)
    vector[0] = operands[1]
    return copy


@cython.final
cdef class Outer(Shortcut):
    cdef bint is_method     # of a ufunc, which is then the first argument

    def __init__(self, bint is_method):
        self.is_method = is_method

    cdef Py_ssize_t elements(self, PyObject** args, Py_ssize_t count) noexcept:
        if count != 2 + self.is_method:
            return 0
        return <Py_ssize_t>min(<double>elements_in(args[count - 2]) * elements_in(args[count - 1]), 2.0 ** 62)

    cdef object run(self, PyObject** args, Py_ssize_t count, tuple names, Py_ssize_t limit):
        cdef Strided operands[3]
        cdef Py_ssize_t shape[2]
        cdef Py_ssize_t column_shape[2]
        cdef Py_ssize_t column_strides[2]
        if not (0 < self.elements(args, count) < limit and names is None
                and describe_array(&operands[0], args[count - 2]) and describe_array(&operands[1], args[count - 1])
                and operands[0].ndim == operands[1].ndim == 1):
            return None
        cdef Ufunc ufunc = multiply
        if self.is_method:
            ufunc = ufuncs.get(<object>args[0]) if isinstance(<object>args[0], cnp.ufunc) else None
            if ufunc is None or ufunc.inputs != 2 or ufunc is power:
                return None
        cdef Opcode opcode = ufunc.opcode(operands[0].code << KIND_BITS | operands[1].code, 2)
        if opcode is None or not (has_cast(operands[0].code, opcode.inputs[0]) and maps_directly(opcode)
                                  and has_cast(operands[1].code, opcode.inputs[1])) or errors_watched():
            return None
        shape[0], shape[1] = operands[0].shape[0], operands[1].shape[0]
        column_shape[0], column_shape[1], column_strides[0], column_strides[1] = shape[0], 1, operands[0].strides[0], 0
        operands[0] = Strided(operands[0].data, &column_shape[0], &column_strides[0], 2, operands[0].code)
        result = new_result(&operands[2], opcode.output, 2, shape)
        map_directly(opcode, operands, True)
        return result


@cython.final
cdef class Norm(Shortcut):
    cdef object run(self, PyObject** args, Py_ssize_t count, tuple names, Py_ssize_t limit):
        """As in NumPy, the root of BLAS's dot product, which no pass could beat on ready data of any size."""
        cdef Strided array
        cdef double square
        if not (count == 1 and names is None and describe_array(&array, args[0]) and is_c_contiguous(&array)
                and FLOAT32 <= array.code <= FLOAT64 and not errors_watched()):
            return None
        cdef Py_ssize_t size = size_of(&array)
        if size < 2:
            return None
        array.ndim, array.shape, array.strides = 1, &size, &itemsizes[array.code]
        dot_directly(array.code, &array, &array, <char*>&square)
        if array.code == FLOAT64:
            return new_float64(sqrt(square))
        cdef float single
        memcpy(&single, &square, sizeof(single))
        single = sqrtf(single)
        return scalar_at(<char*>&single, FLOAT32)


define(Norm(), 1500, (np.linalg.norm,))
matmul = define(Product(False), 600, (np.matmul,))
define(Product(True), 100, (np.dot, np.ndarray.dot))
define(Outer(False), 1300, (np.outer,))
define(Outer(True), 1300, (np.ufunc.outer,))
