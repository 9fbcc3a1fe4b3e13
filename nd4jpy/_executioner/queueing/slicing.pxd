cdef list compute_slices_directly(list nodes)
