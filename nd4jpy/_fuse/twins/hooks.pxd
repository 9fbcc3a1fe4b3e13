from nd4jpy._fuse.twins.pending cimport Follower


cdef object call(callee, tuple args, dict kwargs)
cdef int begin_call(Follower follower) except -1
cdef int end_call(Follower follower, error) except -1
