# Part of core.pyx: taking over a plain ndarray that is only an operator's temporary, as in `x * np.random.rand(n)`.
#
# Nothing can change it afterwards, so the op may wait. As in NumPy's own elision, the sign is its reference count.

cdef int binary_op = opcode.opmap["BINARY_OP"] if sys.version_info < (3, 14) else -1  # later ones borrow from locals
cdef frozenset plain_operators = frozenset({np.add, np.subtract, np.multiply, np.divide})
cdef Array probe = Array.__new__(Array)
cdef Py_ssize_t references_in_ufunc = 0


cdef bint is_temporary(value, Py_ssize_t references) except -1:
    if Py_REFCNT(value) != references or not owns_data(value) or cnp.PyArray_NBYTES(value) <= SNAPSHOT_BYTES:
        return False
    if not current_queue().fuse_depth or weakref.getweakrefcount(value):
        return False
    frame = sys._getframe()  # compiled callers do not count their references
    return frame.f_code.co_code[frame.f_lasti] == binary_op


cdef tuple with_left_temporary(ufunc, tuple inputs):
    """ndarray's operator reaches us through the ufunc, which holds references of its own. The probe counts them."""
    global references_in_ufunc
    if ufunc not in plain_operators:
        return inputs
    if inputs[1] is not probe and not references_in_ufunc:
        np.empty(1) * probe
    left = inputs[0]
    if inputs[1] is probe:
        references_in_ufunc = Py_REFCNT(left)
    elif is_temporary(left, references_in_ufunc):
        return wrap(left, False, True), inputs[1]
    return inputs
