cdef object rewrite(code, make_hook, bint is_program)
