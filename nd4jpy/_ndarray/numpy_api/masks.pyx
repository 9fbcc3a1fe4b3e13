"""Which regime costs less for a mask: ops on the whole arrays, or `compaction`. A wrong guess costs only time."""
cimport numpy as cnp
from libc.stdint cimport uint64_t

from nd4jpy._ndarray import core

from nd4jpy._executioner.buffers.controls cimport tune

cnp.import_array()

# The `masks` benchmark chose these.
cdef enum:
    SAMPLES = 256               # pairs of neighbours that stand for a whole mask
    LINE = 64                   # bytes in a cache line

    # Costs in additions for each element, as an opcode's is.
    STREAM = 3                  # of reading or writing an array in a pass
    MOVE = 8                    # of compacting or scattering an array, for each part of it that the mask touches
    CUT = 8                     # of computing a mask in a pass of its own

    # Noting a selection and replaying it takes some tens of microseconds, so it must stand for far more work.
    WORTH_NOTING = 6 << 20      # bytes that NumPy would copy
    RUN = 200                   # bytes that it could copy in the time that it takes to start a run or a row
    UNSTORED = 1 << 18          # elements of an array that need not get memory if its mask is never counted
    READ_ANYWAY = 1 << 21       # elements of one that is only spared a second reading

cdef double RARE = 1.0 / 64     # with a smaller share of true elements, skipping the rest always wins

SPARSE = "the mask is sparse"
COUNT_NEEDED = "a mask is counted, to see how best to index by it"


cdef struct Shares:
    double chosen               # of the elements, those that are true
    double starts               # and those that start a run


cdef Shares sample(cnp.ndarray mask) noexcept:
    cdef Py_ssize_t offset, place, before, chosen = 0, starts = 0
    cdef uint64_t state = 0
    cdef int axis, inner = -1
    for axis in range(mask.ndim):
        if mask.shape[axis] > 1 and (inner < 0 or abs(mask.strides[axis]) < abs(mask.strides[inner])):
            inner = axis
    if not cnp.PyArray_SIZE(mask):
        return Shares(0, 0)
    for _ in range(SAMPLES):  # at scattered places, or a mask with a period could be met at one phase each time
        offset = before = 0
        for axis in range(mask.ndim):
            state = state * 6364136223846793005ULL + 1442695040888963407ULL
            place = <Py_ssize_t>((state >> 32) * <uint64_t>min(mask.shape[axis], 0x7FFFFFFF) >> 32)
            offset += place * mask.strides[axis]
            if axis == inner and place:
                before = mask.strides[axis]
        chosen += mask.data[offset] != 0
        starts += (mask.data[offset] != 0) & (mask.data[offset - before] == 0)
    return Shares(chosen / <double>SAMPLES, starts / <double>SAMPLES)


def widened(mask, int axes):
    """The mask with axes added, so that it broadcasts along the items that it chooses."""
    return mask[(..., *[None] * axes)] if axes else mask


def pays_to_wait(Py_ssize_t size, bint is_queued, bint is_read):
    """Whether to index an array of this size without a look at the mask, given what queued ops do with the array."""
    return tune.small_size == 0 or is_queued and size >= UNSTORED or is_read and size >= READ_ANYWAY


def pays_to_note(Py_ssize_t size, Py_ssize_t itemsize, cnp.ndarray mask not None):
    """Whether a mask whose values are known chooses too much of such an array to compact it at once."""
    cdef double items = cnp.PyArray_SIZE(mask), copied = <double>size * itemsize
    if tune.small_size == 0:
        return True
    if copied + RUN * items / (1 if size > items else 4) < WORTH_NOTING:  # a random mask has no more runs
        return False
    cdef Shares shares = sample(mask)
    copied = shares.chosen * copied + RUN * items * (shares.chosen if size > items else shares.starts)
    return shares.chosen > 4 * RARE and copied >= WORTH_NOTING


def pays_to_count(Py_ssize_t cost):
    """Whether ops of this cost are worth cutting a pass to see if their mask is sparse."""
    return cost > CUT


cdef cnp.ndarray known_values(mask):
    if cnp.PyArray_Check(mask):
        return mask
    return mask._value() if isinstance(mask, core.Array) and core.is_ready(mask) else None


def is_sparse(mask, list arrays, double cost=0):
    """Whether ops of this cost do better on what the mask chooses of the arrays. It is not if it is still queued."""
    cdef cnp.ndarray values = known_values(mask)
    if values is None:
        return False
    cdef Shares shares = sample(values)
    cdef double row, saved = cost * (1 - shares.chosen)
    for array in arrays:
        row = array.size / <double>max(cnp.PyArray_SIZE(values), 1) * array.dtype.itemsize
        saved -= MOVE * min(1.0, shares.chosen + shares.starts * LINE / max(row, 1.0))
        # An array that is still queued is at hand in the pass, and would have to be stored to be compacted.
        saved += STREAM if cnp.PyArray_Check(array) or core.is_ready(array) else -STREAM
    return saved > 0


def is_rare(mask):
    """Whether it is known to be false nearly everywhere, so that NumPy's `where=` has next to nothing to do."""
    cdef cnp.ndarray values = known_values(mask) if tune.small_size and getattr(mask, "ndim", 0) else None
    return values is not None and sample(values).chosen < RARE
