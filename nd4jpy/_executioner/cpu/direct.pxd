from nd4jpy._executioner.descriptor.opcodes cimport Opcode

cdef enum:
    DIRECT_DIMS = 8
    # With fewer elements the arithmetic is the ufunc's own loop, and so has NumPy's very bits. Ours would gain
    # nothing there, and whether a call is followed should not show in its results.
    OWN_KERNELS_FROM = 256

cdef struct Strided:        # an array, wherever it is described; a single number has no axes
    char* data
    const Py_ssize_t* shape
    const Py_ssize_t* strides
    int ndim, code

cdef struct Folding:        # an array as three axes, of which the middle one is reduced
    char* data
    Py_ssize_t shape[3]
    Py_ssize_t strides[3]


cdef bint maps_directly(Opcode opcode) except -1
cdef int map_directly(Opcode opcode, const Strided* operands, bint own_kernels) except -1
cdef bint steps_directly(Opcode step) except -1
cdef int fold_directly(Opcode opcode, Opcode step, const Folding* source, double divisor, char* results) except -1
cdef void dot_directly(int code, const Strided* a, const Strided* b, char* result) noexcept
cdef void multiply_directly(int code, const Strided* a, const Strided* b, char* results) noexcept
