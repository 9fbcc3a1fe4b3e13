from nd4jpy._fuse.twins.pending cimport Follower, Tracing


cdef object call(callee, tuple args, dict kwargs)
cdef int begin_call(Follower follower) except -1
cdef int end_call(Follower follower, error) except -1
cdef int after_engine(Follower follower) except -1
cdef int await_value(Follower follower, value, bint writing=*) except -1
cdef list children_of(value)
cdef bint keeps_arguments(Tracing tracing, callee, tuple args) except -1
cdef bint is_followed_by_hooks(callee) except -1
