cdef object call(callee, tuple args, dict kwargs)
cdef int load_rules() except -1
