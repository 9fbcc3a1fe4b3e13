cdef list pair_vector_products(list nodes)
