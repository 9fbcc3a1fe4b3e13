# Part of queue.pyx: the road from queued ops to passes that are ready to run.

cdef list plan_passes(Queue queue, list nodes, bint reporting):
    cdef Limits limits = current_limits()
    cdef Bindings bindings
    cdef bint collecting = PyGC_Disable()  # a finaliser could read an array, and the queue is busy
    try:
        bindings = describe(copy_threatened_lines(compute_slices_directly(pair_vector_products(nodes))))
        if queue.back_end is not None:
            return [foreign_pass(queue.back_end, bindings)]
        return [new_pass(<Plan>plan, bindings, limits.threads)
                for plan in find_plans(bindings.descriptor, limits, reporting)]
    finally:
        if collecting:
            PyGC_Enable()
