# What the executioner and the kernels agree on. Kernels own no memory and never fail.

cdef extern from "abi.h" nogil:
    # `count` operands, the output last, of `n` elements each.
    void call_loop "nd_call_loop"(void* loop, int count, char** operands, Py_ssize_t n) noexcept
    # `x` is a rows x width block. `extra` holds a sum's compensation or an index reduction's positions,
    # which count from `first`.
    void call_fold "nd_call_fold"(void* fold, char* x, char* total, char* extra, Py_ssize_t totals,
                                  Py_ssize_t rows, Py_ssize_t width, Py_ssize_t first) noexcept

cdef enum:
    MAX_OPERANDS = 7

# A chain keeps one running value, `v`, in vector registers. `a` and `b` are the step's slots: tiles, or
# single numbers where the name says SCALAR. Each SCALAR step follows its tile twin, and each REVERSE pair
# follows its forward pair, so that the assembler can reach them by adding 1 and 2.
cdef enum StepCode:
    END
    LOAD
    LOAD_SCALAR
    STORE            # to a register, which is padded to whole blocks
    STORE_EXACT      # to an array, so never past the tile's end
    STREAM           # as STORE_EXACT, but around the cache
    NEGATE
    ABSOLUTE
    SQRT
    SQUARE
    ADD
    ADD_SCALAR
    MULTIPLY
    MULTIPLY_SCALAR
    SUBTRACT
    SUBTRACT_SCALAR
    REVERSE_SUBTRACT
    REVERSE_SUBTRACT_SCALAR
    DIVIDE
    DIVIDE_SCALAR
    REVERSE_DIVIDE
    REVERSE_DIVIDE_SCALAR
    MAXIMUM
    MAXIMUM_SCALAR
    REVERSE_MAXIMUM
    REVERSE_MAXIMUM_SCALAR
    MINIMUM
    MINIMUM_SCALAR
    REVERSE_MINIMUM
    REVERSE_MINIMUM_SCALAR
    # Two steps in one dispatch. Each still rounds on its own.
    LOAD_ADD
    LOAD_SUBTRACT
    LOAD_MULTIPLY
    LOAD_MULTIPLY_SCALAR
    MULTIPLY_ADD
    MULTIPLY_ADD_SCALAR
    MULTIPLY_SCALAR_ADD
    MULTIPLY_SCALAR_ADD_SCALAR
    ADD_ADD

cdef struct Step:
    int code
    int a
    int b

# Reads whole blocks, so up to one block past `n` elements of every tile must be readable.
ctypedef void (*Chain)(const Step* steps, char** slots, Py_ssize_t n) noexcept nogil

# Copies a rows x columns block. Strides are in bytes.
ctypedef void (*Mover)(char* target, Py_ssize_t target_row, Py_ssize_t target_column,
                       const char* source, Py_ssize_t source_row, Py_ssize_t source_column,
                       Py_ssize_t rows, Py_ssize_t columns) noexcept nogil
