cdef extern from "nd4jpy/_fuse/twins/stack.h":
    bint stack_is_below "nd_stack_is_below"(int quarters)

cdef enum:  # the quarters of the stack that must be left
    TO_FOLLOW = 3   # a call
    TO_WAIT = 2     # since every Python frame takes stack while the tripwire is set
    TO_ENTER = 1    # a fused function, which needs room to run the queue
