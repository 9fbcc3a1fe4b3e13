cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject

from nd4jpy._executioner.buffers.controls cimport tune
from nd4jpy._executioner.buffers.layout cimport TYPE_COUNT
from nd4jpy._executioner.cpu.direct cimport DIRECT_DIMS, Strided
from nd4jpy._executioner.descriptor.opcodes cimport Opcode

cdef extern from "nd4jpy/_ndarray/small.h":
    bint is_writeable "nd_is_writeable"(cnp.ndarray array)
    bint has_weak_references "nd_has_weak_references"(cnp.ndarray array)
    bint has_metadata "nd_has_metadata"(cnp.dtype descr)
    bint is_ndarray "nd_is_ndarray"(PyObject* value)
    bint is_float64 "nd_is_float64"(PyObject* value)
    double float64_of "nd_float64_of"(PyObject* value)
    char* value_of_scalar "nd_value_of_scalar"(PyObject* scalar)
    bint is_short_int "nd_is_short_int"(PyObject* value)
    Py_ssize_t short_int_of "nd_short_int_of"(PyObject* value)
    object new_float64 "nd_new_float64"(double value)
    cnp.ndarray view_at "nd_new_view"(cnp.ndarray array, char* data, int ndim, const Py_ssize_t* shape,
                                      const Py_ssize_t* strides)

# Python numbers take their type from the other operands (NEP 50), so they are kinds of their own.
cdef enum:
    WEAK_INT = TYPE_COUNT
    WEAK_FLOAT
    WEAK_COMPLEX
    KIND_BITS = 5

cdef enum:
    MOST_INPUTS = 3
    MOST_DIRECT = 65536     # elements; the direct path holds the GIL
    MOST_DIRECT_ALONE = 524288  # if no other thread could use it
    REMEMBERED = 16

cdef struct Map:
    # An elementwise call that has been understood. It borrows all that it points at.
    PyObject* opcode
    int count, ndim
    Py_ssize_t size
    Py_ssize_t shape[<int>DIRECT_DIMS]
    Strided operands[<int>MOST_INPUTS + 1]
    PyObject* arrays[<int>MOST_INPUTS]      # NULL for a number, which is in `constants` at the opcode's type
    unsigned long long constants[<int>MOST_INPUTS][2]
    PyObject* out                           # NULL for a new result, which is in C order
    bint is_power                           # which has special cases of its own, in NumPy and in the queue

cdef struct Part:           # what a basic index selects
    Strided array
    bint is_element
    Py_ssize_t shape[<int>DIRECT_DIMS]
    Py_ssize_t strides[<int>DIRECT_DIMS]


cdef class Shortcut:
    # One of NumPy's functions or methods. Arguments come as in a vectorcall, with `names` None or a tuple.
    cdef bint is_map
    cdef bint gives_view
    cdef int saving         # nanoseconds, roughly, against NumPy's own call
    cdef bint parse(self, Map* map, PyObject** args, Py_ssize_t count) except -1    # if it is a map
    cdef Py_ssize_t elements(self, PyObject** args, Py_ssize_t count) noexcept      # that `run` would go through
    # If it is no map. Gives None if it cannot, or if an array has `limit` elements or more.
    cdef object run(self, PyObject** args, Py_ssize_t count, tuple names, Py_ssize_t limit)


@cython.final
cdef class Ufunc(Shortcut):
    cdef object ufunc
    cdef int inputs
    cdef dict opcodes
    cdef int recent_keys[<int>REMEMBERED]
    cdef PyObject* recent[<int>REMEMBERED]
    cdef Opcode opcode(self, int key, int count, dtype=*)
    cdef bint parse_into(self, Map* map, PyObject** args, PyObject* out) except -1


cdef dict shortcuts         # by the function or method
cdef Shortcut matmul
cdef Ufunc ufunc_for(ufunc)
cpdef bint errors_watched() except -1
cdef object enter_quiet()
cdef int leave_quiet(object token) except -1

cdef bint parse_power(Map* map, PyObject** args, PyObject* out) except -1
cdef bint parse_assignment(Map* map, cnp.ndarray target, PyObject* value) except -1
cdef object run_map(Map* map, int temporaries)

cdef bint describe_array(Strided* strided, PyObject* value) noexcept
cdef bint locate(Part* part, const Strided* array, PyObject* key, bint numpy_integers) noexcept
cdef object scalar_at(char* data, int code)
cdef bint store_scalar(char* data, int code, PyObject* value) noexcept
cdef bint is_same_view(const Strided* a, const Strided* b) noexcept
cdef bint assign_part(const Strided* part, PyObject* value) except -1
cdef object gather(const Strided* array, PyObject* key, Py_ssize_t limit)


cdef inline Py_ssize_t direct_limit() noexcept:
    return min(tune.small_size, MOST_DIRECT)


cdef inline Py_ssize_t elements_in(PyObject* value) noexcept:
    return cnp.PyArray_SIZE(<cnp.ndarray>value) if is_ndarray(value) else 0


cdef inline Py_ssize_t size_of(const Strided* array) noexcept:
    cdef Py_ssize_t size = 1
    cdef int axis
    for axis in range(array.ndim):
        size *= array.shape[axis]
    return size


cdef inline char* element_at(cnp.ndarray array, PyObject** indices, Py_ssize_t count) noexcept:
    """What `locate` finds for the commonest index, a short int for each axis; else NULL."""
    cdef char* data = array.data
    cdef PyObject* item
    cdef Py_ssize_t index
    cdef int axis
    if array.ndim != count:
        return NULL
    for axis in range(array.ndim):
        item = indices[axis]
        if not is_short_int(item):
            return NULL
        index = short_int_of(item)
        index += array.shape[axis] * (index < 0)
        if <size_t>index >= <size_t>array.shape[axis]:
            return NULL
        data += index * array.strides[axis]
    return data
