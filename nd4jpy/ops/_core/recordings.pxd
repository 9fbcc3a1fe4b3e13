cimport cython

from nd4jpy._executioner.queueing.queue cimport Queue

cdef enum:
    MAX_WORDS = 96      # of a key

# One bit for each input or result, set if it is fixed: its storage keeps the same values for good.
ctypedef unsigned long long Fixed


cdef struct Words:
    Py_ssize_t count        # beyond MAX_WORDS if there is no key
    Py_ssize_t items[<int>MAX_WORDS]


cdef inline void put(Words* words, Py_ssize_t word) noexcept:
    if words.count < MAX_WORDS:
        words.items[words.count] = word
    words.count += 1


cdef inline void put_address(Words* words, value) noexcept:
    put(words, <Py_ssize_t><void*>value)


cdef inline bint is_all_fixed(tuple inputs, Fixed fixed) noexcept:
    return fixed == (<Fixed>1 << len(inputs)) - 1


cdef inline void give_up(Words* words) noexcept:
    words.count += MAX_WORDS + 1


@cython.final
cdef class Recording:
    cdef bytes key
    cdef tuple temporaries      # the layouts of the storages that each replay makes
    cdef tuple ops, results
    cdef list anchors           # handles, so that the engine keeps the fixed storages
    cdef Fixed fixed_results

    cdef list replay(self, Queue queue, tuple inputs)


@cython.final
cdef class Recordings:
    cdef dict entries           # by key: a Recording, or False if there can be none, or None if seen once
    cdef dict failures          # by which inputs were fixed
    cdef Recording latest
    cdef Py_ssize_t limit

    cdef object find(self, Queue queue, tuple inputs, Fixed fixed, tuple numbers)
    cdef Recording record(self, trial, work, bint may_fix)
