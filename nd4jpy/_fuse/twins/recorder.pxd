cimport cython

from nd4jpy._executioner.queueing.queue cimport Listener

cpdef enum Kind:
    FALLBACK    # a call of NumPy's that the engine left to it
    AT_ONCE     # one that is not small, but would gain nothing from the queue
    ITEMS       # one that goes through an array or a list in Python's objects
    COMPILED
    UNFOLLOWED
    CUT


@cython.final
cdef class Tally:
    # What one line has done. A library's line has a tally for each of the user's lines that led to it.
    cdef readonly str file
    cdef readonly int line
    cdef readonly Tally caller
    cdef readonly double plain_time, fused_time     # nanoseconds
    cdef readonly long long small_ops
    cdef readonly dict ops                          # by name, how many ran in passes
    cdef readonly dict reasons

    cdef Reason reason(self, Kind kind, str name, str why, bint within_numpy)


@cython.final
cdef class Reason:
    cdef readonly Kind kind
    cdef readonly str name, why
    cdef readonly bint within_numpy     # `why` is about a call that the named function makes
    cdef readonly str file
    cdef readonly int line
    cdef readonly long long count
    cdef readonly double time


@cython.final
cdef class Spot:
    # A running instruction, with the calls that lead to it from the user's code.
    cdef size_t key
    cdef Tally tally
    cdef str numpy_function     # the outermost, if it lies in NumPy's Python code
    cdef list codes             # so that no other code takes their addresses
    cdef Reason reason          # its latest, which was for
    cdef size_t callee          # this callee
    cdef object why             # and this cause


@cython.final
cdef class Recorder(Listener):
    cdef readonly dict tallies
    cdef readonly list passes, cuts, fallbacks, events      # the first so many of each
    cdef readonly long long pass_count, cut_count, fallback_count, small_ops, bytes_moved
    cdef readonly double started, stopped
    cdef size_t serial          # what is learnt about effort under one recorder holds for it alone
    cdef Listener outer
    cdef list spots
    cdef double sampled         # the time up to which all is accounted for
    cdef double paused          # and when the queue last began a step
    cdef long long ticks_seen, exact_samples
    cdef Spot absent            # code without hooks is running for this spot,
    cdef long long absent_from  # until the count of hooks changes from this

    cdef Spot here(self)
    cdef Spot find_spot(self, size_t instruction)
    cdef Spot new_spot(self, size_t key)
    cdef Tally tally_of(self, frame, Tally caller)
    cdef double sample(self, long long hooks) except -1
    cdef int hand_over(self, long long hooks) except -1
    cdef Reason note(self, Kind kind, callee, why)
    cdef int list_fallback(self, Kind kind, callee, why) except -1
    cdef int cut(self, Tally tally, str name, str why) except -1
    cdef int list_event(self, list events, event) except -1


cdef str name_of(callee)
