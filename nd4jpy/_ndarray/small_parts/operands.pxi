# Part of small.pyx: reading ndarrays and numbers, and making results.

cdef enum:
    TYPE_NUMBERS = 32

cdef int codes[<int>TYPE_NUMBERS]
cdef Py_ssize_t itemsizes[<int>TYPE_COUNT]
cdef PyObject* descrs[<int>TYPE_COUNT]
cdef PyTypeObject* scalar_types[<int>TYPE_COUNT]


cdef int fill_tables() except -1:
    """`longlong` is left out where it is a second name, since NumPy's results would keep it."""
    cdef cnp.dtype descr
    cdef int code
    for code in range(TYPE_NUMBERS):
        codes[code] = FOREIGN
    for code in range(TYPE_COUNT):
        descr = dtype_of(code)
        codes[descr.type_num], itemsizes[code] = code, itemsize_of(code)
        descrs[code], scalar_types[code] = <PyObject*>descr, descr.typeobj
    return 0


fill_tables()


cdef bint describe_array(Strided* strided, PyObject* value) noexcept:
    """Whether it is a plain ndarray that the direct path can take."""
    if not is_ndarray(value):
        return False
    cdef PyObject* descr = <PyObject*>cnp.PyArray_DESCR(<cnp.ndarray>value)
    cdef int number = (<cnp.dtype>descr).type_num
    strided.code = codes[number] if 0 <= number < TYPE_NUMBERS else FOREIGN
    strided.data, strided.ndim = cnp.PyArray_BYTES(<cnp.ndarray>value), cnp.PyArray_NDIM(<cnp.ndarray>value)
    strided.shape = <Py_ssize_t*>cnp.PyArray_DIMS(<cnp.ndarray>value)
    strided.strides = <Py_ssize_t*>cnp.PyArray_STRIDES(<cnp.ndarray>value)
    return (strided.code != FOREIGN and strided.ndim <= DIRECT_DIMS and cnp.PyArray_ISALIGNED(<cnp.ndarray>value)
            and (descr == descrs[strided.code]
                 or cnp.PyArray_ISNOTSWAPPED(<cnp.ndarray>value) and not has_metadata(<cnp.dtype>descr)
                 and not cnp.PyDataType_HASFIELDS(<cnp.dtype>descr)))


cdef inline int kind_of_number(PyObject* value) noexcept:
    cdef int code
    if type(<object>value) is float:
        return WEAK_FLOAT
    if is_float64(value):
        return FLOAT64
    if type(<object>value) is int:
        return WEAK_INT
    if type(<object>value) is bool:
        return BOOL
    if type(<object>value) is complex:
        return WEAK_COMPLEX
    for code in range(TYPE_COUNT):
        if Py_TYPE(<object>value) == scalar_types[code]:
            return code
    return FOREIGN


cdef inline bint read_integer(PyObject* value, int kind, long long* number) noexcept:
    """Of a boolean or an integer, unless it is beyond int64."""
    cdef int overflow = 0
    cdef char* data = value_of_scalar(value)
    if kind == WEAK_INT or type(<object>value) is bool:
        number[0] = PyLong_AsLongLongAndOverflow(<object>value, &overflow)
        return not overflow
    if kind == INT64 or kind == UINT64:
        number[0] = (<int64_t*>data)[0]
    elif INT8 <= kind <= INT32:  # apart from the others, which would make C's common type an unsigned one
        number[0] = ((<int32_t*>data)[0] if kind == INT32 else (<int16_t*>data)[0] if kind == INT16
                     else (<int8_t*>data)[0])
    else:
        number[0] = ((<uint32_t*>data)[0] if kind == UINT32 else (<uint16_t*>data)[0] if kind == UINT16
                     else (<uint8_t*>data)[0])
    return kind != UINT64 or number[0] >= 0


cdef inline bint write_integer(char* data, int code, long long number) noexcept:
    """Unless it does not fit."""
    cdef int bits = 8 * itemsizes[code]
    if number >> bits - 1 != number >> 63 if code < UINT8 else number < 0 or bits < 64 and number >> bits:
        return False
    if bits == 64:
        (<int64_t*>data)[0] = number
    elif bits == 32:
        (<uint32_t*>data)[0] = <uint32_t>number
    elif bits == 16:
        (<uint16_t*>data)[0] = <uint16_t>number
    else:
        (<uint8_t*>data)[0] = <uint8_t>number
    return True


cdef inline bint convert_number(char* data, int code, PyObject* value, int kind) noexcept:
    """Writes it in another type, if NumPy would do so in the same way as an operand and in an assignment."""
    cdef double real, imaginary = 0
    cdef long long whole
    if kind == WEAK_FLOAT or kind == FLOAT64:
        real = PyFloat_AS_DOUBLE(<object>value)
    elif kind == code and type(<object>value) is not bool:
        memcpy(data, value_of_scalar(value), itemsizes[code])
        return True
    elif kind == FLOAT32:
        real = (<float*>value_of_scalar(value))[0]
    elif kind == WEAK_COMPLEX and code >= COMPLEX64:
        real, imaginary = PyComplex_RealAsDouble(<object>value), PyComplex_ImagAsDouble(<object>value)
    elif FLOAT16 <= kind != WEAK_INT or not read_integer(value, kind, &whole):
        return False
    elif code == BOOL:
        data[0] = whole != 0
        return True
    elif code < FLOAT16:
        return write_integer(data, code, whole)
    elif -(1LL << 53) <= whole <= 1LL << 53:  # so that it is rounded only once
        real = whole
    else:
        return False
    if code == FLOAT64 or code == COMPLEX128:
        (<double*>data)[0] = real
    elif (code == FLOAT32 or code == COMPLEX64) and fits_float32(real) and fits_float32(imaginary):
        (<float*>data)[0] = <float>real
    else:
        return False
    if code == COMPLEX128:
        (<double*>data)[1] = imaginary
    elif code == COMPLEX64:
        (<float*>data)[1] = <float>imaginary
    return True


cdef inline bint fits_float32(double value) noexcept:
    """Whether rounding it raises no floating-point error."""
    value = abs(value)
    return not (value > 3.4e38 and value - value == 0 or 0 < value < 1.2e-38)


cdef bint store_scalar(char* data, int code, PyObject* value) noexcept:
    cdef int kind = kind_of_number(value)
    return kind != FOREIGN and convert_number(data, code, value, kind)


cdef object scalar_at(char* data, int code):
    return new_float64((<double*>data)[0]) if code == FLOAT64 else PyArray_Scalar(data, <cnp.dtype>descrs[code], NULL)


cdef inline cnp.ndarray new_result(Strided* strided, int code, int ndim, const Py_ssize_t* shape):
    """In C order."""
    cdef cnp.ndarray result = allocate_dense(<cnp.dtype>descrs[code], ndim, shape, NULL)
    strided[0] = Strided(result.data, <Py_ssize_t*>result.shape, <Py_ssize_t*>result.strides, ndim, code)
    return result


cdef inline bint runs_in_c_order(const Strided* array) noexcept:
    """Whether it gives NumPy no reason for another order of a result's axes."""
    cdef Py_ssize_t stride, outer = INT64_MAX
    cdef int axis
    for axis in range(array.ndim if array.ndim > 1 else 0):
        stride = magnitude(array.strides[axis])
        if stride and array.shape[axis] != 1:
            if stride > outer:
                return False
            outer = stride
    return True


cdef inline bint is_c_contiguous(const Strided* array, int first_axis=0) noexcept:
    cdef Py_ssize_t expected = itemsizes[array.code]
    cdef int axis
    for axis in range(array.ndim - 1, first_axis - 1, -1):
        if array.shape[axis] != 1 and array.strides[axis] != expected:
            return False
        expected *= array.shape[axis]
    return True


cdef inline bint is_distinct(const Strided* array) noexcept:
    """True only if no two of its elements overlap. It looks for that in C order alone."""
    cdef Py_ssize_t covered = itemsizes[array.code]
    cdef int axis
    for axis in range(array.ndim - 1, -1, -1):
        if array.shape[axis] > 1:
            if magnitude(array.strides[axis]) < covered:
                return False
            covered += (array.shape[axis] - 1) * magnitude(array.strides[axis])
    return True


cdef bint is_same_view(const Strided* a, const Strided* b) noexcept:
    cdef int axis
    if a.data != b.data or a.ndim != b.ndim or a.code != b.code:
        return False
    for axis in range(a.ndim):
        if a.shape[axis] != b.shape[axis] or a.strides[axis] != b.strides[axis]:
            return False
    return True


cdef inline char* edge_of(const Strided* array, bint upper) noexcept:
    cdef char* edge = array.data + upper * itemsizes[array.code]
    cdef int axis
    for axis in range(array.ndim):
        if (array.strides[axis] > 0) == upper:
            edge += (array.shape[axis] - 1) * array.strides[axis]
    return edge


cdef inline bint may_clobber(const Strided* out, const Strided* operand) noexcept:
    """Whether writing `out` could change the operand before it is read. Two columns of a matrix do not."""
    if edge_of(out, True) <= edge_of(operand, False) or edge_of(operand, True) <= edge_of(out, False):
        return False
    cdef Py_ssize_t gap, period = out.strides[0] if out.ndim == operand.ndim == 1 else 0
    if period > 0 and period == operand.strides[0]:
        gap = (operand.data - out.data) % period
        gap += period * (gap < 0)
        if itemsizes[out.code] <= gap <= period - itemsizes[operand.code]:
            return False
    return not is_same_view(out, operand)
