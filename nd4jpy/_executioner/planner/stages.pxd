# The planner's notes on one batch of ops. They refer to each other freely; Batch.close() takes them apart.
cimport cython

from nd4jpy._executioner.buffers.layout cimport Layout
from nd4jpy._executioner.descriptor.opcodes cimport Opcode
from nd4jpy._executioner.descriptor.words cimport BufferWords, Descriptor, OperandWords
from nd4jpy._executioner.planner.limits cimport Limits

cdef class Stage
cdef class Task

# Why a stage could not be part of an earlier one.
cdef enum Cut:
    NO_CUT
    OTHER_SIZE
    AFTER_REDUCTION
    OTHER_VIEW
    OVERLAPPING_WRITE
    CROWDED
    WHOLE_ARRAY_OP


@cython.final
@cython.no_gc
cdef class Usage:
    # What the batch does with one buffer.
    cdef const BufferWords* buffer
    cdef int number
    cdef list accesses
    cdef list neighbours        # every access that might overlap its own, which are included
    cdef bint kept              # as the buffer's flag says
    cdef bint needed            # some op that matters reads it
    cdef bint loaded            # some stage reads it from memory, not from a register
    cdef int last_write         # index of the last op that writes it or an alias; -1 for none
    cdef int writes
    cdef Task floating          # its producer, if that may run wherever it is wanted
    cdef int first_pass, last_pass
    cdef Py_ssize_t local_at    # its place in each thread's scratch if it never needs more than a block, else -1


@cython.final
@cython.no_gc
cdef class Access:
    # A view as a loop walks it. Equal accesses are one object, and touch the same element at the same step.
    cdef Usage usage
    cdef Py_ssize_t offset
    cdef Layout layout
    cdef bint reduced           # the totals of a reduction or scan, which equal no other access
    cdef bint anywhere          # a table or a scatter's totals: any step may touch any element
    cdef Stage written_in, read_in              # the latest so far
    cdef int written_in_pass, read_in_pass      # likewise; 0 for none
    cdef list floating_readers  # tasks that a write to it would come too late for, or None
    cdef object value           # the assembler's


@cython.final
@cython.no_gc
cdef class Scalar:
    # A constant, whose value the planner never sees.
    cdef int slot, code


@cython.final
@cython.no_gc
cdef class Task:
    cdef Opcode opcode
    cdef Py_ssize_t size        # of its loop
    cdef Py_ssize_t rows        # the length of that loop's outer axis
    cdef double divisor
    cdef Access table           # a look-up's, which is also its last input
    cdef Access out
    cdef Access totals          # a reduction's output again, or a scan's running totals
    cdef list inputs            # Accesses and Scalars
    cdef int index              # of its op in the descriptor
    cdef Stage home             # where it was first placed; it may be recomputed in others
    cdef Stage latest
    cdef int cost               # of recomputing it from memory
    cdef int depth              # of the floating ops that it is computed from
    cdef Py_ssize_t traffic     # bytes an element that doing so would read
    cdef bint pinned            # an input has since been overwritten, so it cannot be recomputed
    cdef int visit


@cython.final
@cython.no_gc
cdef class Stage:
    # One flat loop, whose ops hand each other tiles in registers.
    cdef Py_ssize_t size        # -1 for a whole-array op
    cdef Py_ssize_t rows, lag, inset    # in a sweep
    cdef int position
    cdef int spills             # large temporaries that it leaves in memory
    cdef list tasks, loads, stores
    cdef Cut cut
    cdef Task founder           # the op that began it


@cython.final
cdef class Batch:
    cdef const Limits* limits
    cdef list layouts, usages, tasks, stages
    cdef int visits
    # What the op being placed has to wait for.
    cdef int earliest
    cdef int continued          # the position of the last stage that it may share but not precede, or -1
    cdef Cut cut

    cdef int plan(self, Descriptor descriptor, const Limits* limits) except -1
    cdef int close(self) except -1
    cdef Access access_of(self, const OperandWords* view, Layout space, bint reduced=*)
    cdef Access table_of(self, const OperandWords* view)
    cdef Access bins_of(self, const OperandWords* view)
    cdef int collect(self, Descriptor descriptor) except -1
    cdef int link_aliases(self) except -1
    cdef int find_floating(self) except -1
    cdef list settle_readers(self, Task writer)
    cdef int schedule(self, Task task, list companions) except -1
    cdef void wait_for(self, Stage stage, Cut cut) noexcept
    cdef int wait_for_inputs(self, Task task) except -1
    cdef int wait_to_write(self, Access out) except -1
    cdef Stage choose_stage(self, Task task)
    cdef int place(self, Task task, Stage stage) except -1
    cdef int load(self, Access access, Stage stage) except -1


cdef bint overlap(Access a, Access b) noexcept


cdef inline Py_ssize_t bytes_of(Usage usage) noexcept:
    return usage.buffer.high - usage.buffer.low


cdef inline bint has_flag(Usage usage, int flag) noexcept:
    return usage.buffer.flags & flag != 0
