cimport cython

cdef enum Origin:
    OTHER       # the user's code, or a library's
    STANDARD    # Python's own library
    NUMPY
    ENGINE      # in one of nd4jpy's subpackages
    TWIN

cdef enum:
    VERDICTS = 8

cdef struct Verdict:
    # What following a function has come to, for one kind of arguments. Times are in nanoseconds.
    size_t digest
    int patience            # calls that may yet gain nothing before it runs plainly
    double followed         # the time of the last followed call
    double allowance        # for plain calls, before the next look


@cython.final
@cython.no_gc
cdef class Record:
    # What is known of one code object, which owns it.
    cdef Origin origin
    cdef Origin home        # by its file, for a twin too
    cdef bint is_generated  # compiled from a string with no name
    cdef bint is_users      # neither that nor installed
    cdef bint runs_tests    # it is part of `unittest`, which finds the user's functions by name
    cdef bint blind         # it and all that it calls neither read nor write the contents of any array
    cdef bint has_rule      # one of its functions is in the table of rules
    cdef bint on_arrays     # it is one of nd4jpy's functions or methods of arrays, which take stand-ins
    cdef bint generator
    cdef object twin        # a code object, once it has been made
    cdef str refusal        # why there can be none
    cdef long long wasted   # the hooks that its last followed call ran for no gain
    cdef bint idles         # for a twin: a loop of its has changed to its plain copy
    cdef int next_verdict
    cdef unsigned int plain_starts  # of a generator
    cdef int cold_calls     # that ran plainly for want of a twin
    cdef Verdict verdicts[<int>VERDICTS]


cdef Record record_of(code)
