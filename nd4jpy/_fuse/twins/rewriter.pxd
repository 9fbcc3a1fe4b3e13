cdef object rewrite(code, make_hook)
