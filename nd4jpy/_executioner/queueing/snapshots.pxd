cdef list copy_threatened_lines(list nodes)
