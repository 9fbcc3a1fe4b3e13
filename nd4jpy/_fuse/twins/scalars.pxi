# Part of hooks.pyx: arithmetic on Python's numbers and NumPy's commonest. Each function gives None if it cannot.

cdef enum:
    SCALAR_SAVING = 28      # nanoseconds, with the hook's own
    FLOAT64_SAVING = 12     # less than the hook costs, so a loop of nothing else goes on without hooks

cdef object numpy_bool = np.bool_, numpy_true = np.True_, numpy_false = np.False_
cdef object numpy_int32 = np.int32, numpy_int64 = np.int64


cdef inline bint read_real(PyObject* value, double* number) noexcept:
    if is_float64(value) or type(<object>value) is float:
        number[0] = PyFloat_AS_DOUBLE(<object>value)
    elif is_short_int(value):
        number[0] = short_int_of(value)
    else:
        return False
    return True


cdef inline bint compare(Arithmetic op, double a, double b) noexcept:
    return (a < b if op == LESS else a <= b if op == AT_MOST else a == b if op == EQUAL else a != b if op == UNEQUAL
            else a > b if op == MORE else a >= b)


cdef inline int read_whole(PyObject* value, long long* number) noexcept:
    """Gives the bits of its type, 1 for Python's, or 0 if it is not an integer of at most 32 bits' worth."""
    if is_short_int(value):
        number[0] = short_int_of(value)
        return 1
    if type(<object>value) is numpy_int32:
        number[0] = (<int*>value_of_scalar(value))[0]
        return 32
    if type(<object>value) is not numpy_int64:
        return 0
    number[0] = (<long long*>value_of_scalar(value))[0]
    return 64 * (number[0] == <int>number[0])


cdef object integer_binary(Arithmetic op, PyObject** operands):
    cdef long long i, j, result
    cdef int left = read_whole(operands[0], &i), right = read_whole(operands[1], &j), narrow
    if op == OVER or not (left and right and are_ready(waiting_follower(), operands, 2)):
        return None
    note_direct(SCALAR_SAVING)
    if op > OVER:
        return numpy_true if compare(op, i, j) else numpy_false
    result = i + j if op == PLUS else i - j if op == MINUS else i * j
    if max(left, right) == 64:
        return scalar_at(<char*>&result, INT64)
    narrow = <int>result
    return scalar_at(<char*>&narrow, INT32) if narrow == result else None


cdef inline object scalar_binary(Arithmetic op, PyObject** operands):
    cdef long long i, j
    cdef double a, b, result
    if op != OVER and is_short_int(operands[0]) and is_short_int(operands[1]):
        i, j = short_int_of(operands[0]), short_int_of(operands[1])
        if op > OVER:
            return compare(op, i, j)
        return i + j if op == PLUS else i - j if op == MINUS else i * j
    if not (read_real(operands[0], &a) and read_real(operands[1], &b)):
        return integer_binary(op, operands)
    cdef bint is_numpys = is_float64(operands[0]) or is_float64(operands[1])
    if is_numpys and pending.threads_waiting and not are_ready(waiting_follower(), operands, 2):
        return None
    if op > OVER:
        if not is_numpys:
            return compare(op, a, b)
        note_direct(FLOAT64_SAVING)
        return numpy_true if compare(op, a, b) else numpy_false
    result = a + b if op == PLUS else a - b if op == MINUS else a * b if op == TIMES else a / b
    if not isnormal(result) and (errors_watched() if is_numpys else op == OVER):  # only then can there be an error
        return None
    if not is_numpys:
        return result
    note_direct(FLOAT64_SAVING)
    return new_float64(result)


cdef object scalar_extreme(Arithmetic beats, PyObject** operands):
    """As `max` and `min` have it, the first stays unless the second beats it."""
    cdef PyObject* swapped[2]
    swapped[0], swapped[1] = operands[1], operands[0]
    wins = scalar_binary(beats, swapped)
    return None if wins is None else <object>operands[<int>(wins is True or wins is numpy_true)]


cdef inline object scalar_unary(Arithmetic op, PyObject** operands):
    if not is_float64(operands[0]) or not are_ready(waiting_follower(), operands, 1):
        return None
    note_direct(FLOAT64_SAVING)
    return new_float64(-float64_of(operands[0]) if op == NEGATED else fabs(float64_of(operands[0])))
