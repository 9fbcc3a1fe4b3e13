# What the executioner and the kernels agree on. Kernels own no memory and never fail.

cdef extern from "abi.h" nogil:
    void enter_loop "nd_enter_loop"(...) noexcept
    void enter_fold "nd_enter_fold"(...) noexcept
    void enter_chain "nd_enter_chain"(...) noexcept
    void prefetch "nd_prefetch"(size_t address, int locality) noexcept
    enum: INTO_L1 "ND_INTO_L1"
    enum: INTO_L2 "ND_INTO_L2"

cdef enum:
    MAX_TILE_BYTES = 4096       # the most that a fold is given at a time

# An elementwise loop on contiguous operands of `n` elements each, the output last.
ctypedef void (*Kernel)(char** operands, Py_ssize_t n) noexcept nogil

# Looks each element of `x` up in a table of `length` items. `step` is 0 if `x` is a single number, else 1.
ctypedef void (*Lookup)(const char* x, Py_ssize_t step, char* out, Py_ssize_t n,
                        const char* table, Py_ssize_t length) noexcept nogil

# Reduces `x`, a rows x width block, into `totals` totals. `extra` holds a sum's compensation or an index
# reduction's positions, which count from `first`. For a scatter, `x` names the totals and `extra` holds the weights.
ctypedef void (*Fold)(char* x, char* total, char* extra, Py_ssize_t totals,
                      Py_ssize_t rows, Py_ssize_t width, Py_ssize_t first) noexcept nogil

# Sets each of `rows` results to the sum of the products, or squared differences, along a row of `x` and of `y`.
# The rows of `x` are `width` elements apart, and those of `y` are `y_row` apart.
ctypedef void (*RowProducts)(const char* x, const char* y, char* results,
                             Py_ssize_t rows, Py_ssize_t width, Py_ssize_t y_row) noexcept nogil

# Adds `x * factor[0]` to a sum's totals, as a Fold of columns would add that one row.
ctypedef void (*ScaledRow)(const char* x, const char* factor, char* total, char* extra,
                           Py_ssize_t width, Py_ssize_t first) noexcept nogil

# A chain keeps one running value in vector registers. Each step may load it, then computes, then may store it.
cdef enum Ending:
    WRITE = 1           # to the array in `target`, so never past the end
    STREAM = 2          # with WRITE: around the cache
    LAST = 4
    AGAIN = 8           # alone, on a step of Horner's rule: the next is one too, and needs no dispatch

cdef struct Step:       # all but `code` and `ending` are slots, where 0 means none
    int source          # the tile to load first
    int code            # see chain.pxi
    int a, b            # its operands: tiles or single numbers
    int keep            # the register, padded to whole blocks, to store the result in
    int ending
    int target

# Runs elements `start` to `end` of the tiles in whole blocks, so one block past `end` must be readable.
ctypedef void (*Chain)(const Step* steps, char** slots, Py_ssize_t start, Py_ssize_t end) noexcept nogil

# Copies a rows x columns block. Strides are in bytes.
ctypedef void (*Mover)(char* target, Py_ssize_t target_row, Py_ssize_t target_column,
                       const char* source, Py_ssize_t source_row, Py_ssize_t source_column,
                       Py_ssize_t rows, Py_ssize_t columns) noexcept nogil

cdef struct Panel:      # what a matrix product's inner loop is given. Strides are in bytes
    const char* right   # `depth` rows of two whole vectors, or of one if `columns` needs no more
    Py_ssize_t depth, columns, right_step
    Py_ssize_t left_row, left_step, result_row
    size_t fetch        # what is prefetched beside the first row of `right`; it advances as that does
    bint adds           # to the result, instead of setting it

# Multiplies some rows by `count` panels that lie side by side.
ctypedef void (*Multiplier)(const Panel* panel, char* result, const char* left, Py_ssize_t rows,
                            Py_ssize_t count) noexcept nogil

# Fills a panel from the offsets rows[k] + columns[i] of `source`, and may write a vector past it. It loads nothing
# beyond `readable` bytes.
ctypedef void (*Packer)(char* target, const char* source, const Py_ssize_t* rows, Py_ssize_t depth,
                        const Py_ssize_t* columns, Py_ssize_t width, Py_ssize_t readable) noexcept nogil
