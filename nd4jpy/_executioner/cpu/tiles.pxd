# A compiled pass, as plain data that runs without the GIL.
#
# A pass is cut into rows. Threads claim chunks of rows and take each chunk through every stage, a block of rows
# at a time. A stage is a flat loop, run tile by tile by a small register machine. Where there is a reduction, chunks
# and tiles depend on the shapes alone, so results do not depend on the number of threads.
#
# The Plan object owns every struct here. Each thread has a scratch area of its own; fields named `*_at` are
# offsets into it.
from nd4jpy._executioner.descriptor.opcodes cimport MAX_OPERANDS
from nd4jpy._kernels.abi cimport Fold, Mover, RowProducts, ScaledRow

cdef enum:
    CACHE_LINE = 64
    MAX_FEEDS = 12

cdef enum Reach:
    DIRECT                      # every tile is contiguous in the array itself
    UNIFORM                     # every tile sees a single element
    STRIDED                     # tiles are gathered or scattered
    PERIODIC                    # gathered, and kept for as long as tiles start at the same phase
    REPEATED                    # likewise, for as long as they also repeat the same row
    TRANSPOSED                  # gathered from a panel of rows, which uses up each cache line that it reads

cdef struct Gathered:           # what an operand's register, panel or spare tile holds; the last two follow it
    Py_ssize_t position, length

cdef struct Ring:               # a sweep's window: each thread reuses a few rows, and those at an edge are shared
    Py_ssize_t rows, pitch, rows_at
    Py_ssize_t left_start, left_end, right_start, right_end     # the shared rows, as in planner/sweeps.pxd
    Py_ssize_t edge_at                                          # their offset in an edge's memory

cdef struct Operand:
    char* base                  # the first element; or its offset in the scratch if block-local, or in a ring's array
    Ring* ring
    Py_ssize_t origin_at        # with a ring: where the first element would be, if all rows lay as the current one does
    char* limit                 # the end of its storage if chains read it directly, else NULL
    Py_ssize_t row_bytes        # non-zero if block-local: the scratch holds only the current block's rows
    Py_ssize_t period_stride    # if `is_regular`: the bytes from one period of its program to the next
    Py_ssize_t itemsize
    Py_ssize_t* shape
    Py_ssize_t* strides
    Py_ssize_t spare_at         # a Gathered; if DIRECT, then room for a last tile that chains may overrun
    Mover move
    int ndim, slot
    Reach reach
    bint is_regular             # each tile lies in one of its rows, and those advance evenly from period to period
    bint steady                 # nothing in the batch writes it

cdef enum Sharing:
    WHOLE_ROWS                  # tiles hold whole rows, so results go straight out
    OWNED                       # a block completes its own results
    PARTIAL                     # every chunk keeps totals, merged at the end; if ordered, they share one set

cdef struct Reduction:
    Operand* out                # has stride 0 along the reduced axes
    Sharing sharing
    Fold whole_rows, rows, columns
    Fold merge                  # folds sets of totals, as columns
    RowProducts products        # if it sums the products or squared differences of two tiles, else NULL
    ScaledRow scaled_row        # if it sums rows that are each multiplied by a number, else NULL
    Py_ssize_t input_size       # bytes an element
    Py_ssize_t itemsize         # of the totals
    Py_ssize_t count            # totals in one set: a block's if OWNED, all if PARTIAL
    Py_ssize_t totals_at
    char* partials              # one set of totals per chunk
    char identity[8]
    double divisor
    bint compensated, indexed, ordered, scatters
    bint repeats_row            # the second factor is one row for the whole tile, read where it is

cdef enum Action:
    RUN_KERNEL
    RUN_UFUNC
    RUN_LOOKUP
    RUN_CHAIN                   # those so far can be run a piece at a time
    GATHER
    SCATTER
    FILL
    FOLD

cdef struct Instruction:
    Action action
    int count
    int slots[<int>MAX_OPERANDS]            # inputs, then the output
    Py_ssize_t steps[<int>MAX_OPERANDS]     # bytes between elements; 0 for a single number
    void* function
    void* data                              # the ufunc's data, the Steps, the Operand or the Reduction
    int cost                                # an element, in additions
    Py_ssize_t piece                        # elements between prefetches; 0 for no prefetching
    double progress                         # the part of a row's whole work that one element is

cdef struct Slot:
    # Where a slot points before any tile: at a constant, or at a register, which a constant may fill.
    Py_ssize_t register_at                  # -1 for none
    Py_ssize_t itemsize                     # non-zero if there is a constant
    unsigned long long constant[2]
    int number                              # the constant's slot; negative if it is the assembler's own
    Mover move

cdef struct Program:
    Py_ssize_t size, rows, row_size
    Py_ssize_t lag, inset                   # in a sweep
    Py_ssize_t tile, period                 # tiles never cross a multiple of `period`
    # If `pitch` is set, a tile is rows of `width` elements that lie `pitch` apart, as in a stencil's operands. Those
    # can then be read where they are. The gaps are computed too, and never stored.
    Py_ssize_t width, pitch
    Py_ssize_t span                         # the elements of a whole tile, with its gaps
    Py_ssize_t pointers_at
    Operand* operands
    Instruction* instructions
    Reduction* reductions
    Slot* slots
    int operand_count, instruction_count, reduction_count, slot_count

cdef struct Feed:                           # an array that the pass goes through evenly, and so can prefetch
    Operand* operand
    double row_bytes

cdef struct Lane:
    Py_ssize_t next, end                    # chunks; a thread empties its own lane and then helps the others
    char padding[<int>CACHE_LINE]

cdef struct Schedule:
    Program* programs
    int program_count, threads
    Py_ssize_t rows, block_rows, chunk_rows, chunks
    # If `columns` is set there is one stage, reducing (groups, depth, width) over depth, and a chunk is
    # `columns` columns of one group.
    Py_ssize_t columns, depth, width
    bint sweeps
    char* edges                             # a sweep's shared rows, for each edge between two chunks
    Py_ssize_t edge_bytes
    Py_ssize_t* arrivals                    # for each edge, how many of its chunks are done
    Feed feeds[<int>MAX_FEEDS]
    int feed_count
    double least_advance                    # rows for which it is worth prefetching
    double lead                             # rows by which prefetching runs ahead
    char* scratch
    Py_ssize_t scratch_bytes
    Lane* lanes
    double deadline                         # the caller then pauses the pass, to look for signals
    Py_ssize_t paused
    bint short_circuits                     # its only result is one `any` or `all`
    Py_ssize_t decided

cdef void run_chunks(void* schedule, int thread) noexcept nogil
cdef void merge_partials(Schedule* schedule) noexcept nogil
cdef void fold_block(Reduction* reduction, char* block, Py_ssize_t rows, char* results) noexcept nogil
cdef void divide_results(Reduction* reduction, char* results, Py_ssize_t n) noexcept nogil
cdef Mover mover_for(Py_ssize_t itemsize) noexcept nogil


cdef inline Py_ssize_t divide_up(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return (a + b - 1) // b


cdef inline Py_ssize_t round_up(Py_ssize_t value, Py_ssize_t multiple) noexcept nogil:
    return divide_up(value, multiple) * multiple


cdef inline Py_ssize_t count_parts(Schedule* schedule) noexcept nogil:
    """The chunks, and a sweep's seams."""
    return 2 * schedule.chunks - 1 if schedule.sweeps else schedule.chunks


cdef inline Py_ssize_t panel_pitch(Operand* operand) noexcept nogil:
    """The bytes from row to row of a panel: an odd number of cache lines, so that they fall in different sets."""
    return round_up(operand.shape[operand.ndim - 1] * operand.itemsize, CACHE_LINE) | CACHE_LINE


cdef inline Py_ssize_t totals_bytes(Reduction* reduction) noexcept nogil:
    """One set of totals, followed by their compensations or positions."""
    return (round_up(reduction.count * reduction.itemsize, CACHE_LINE)
            + round_up(reduction.count * (8 if reduction.indexed else reduction.itemsize), CACHE_LINE))
