# Part of small.pyx: joining, flipping, and new arrays like others.

cdef enum:
    MOST_PARTS = 16


@cython.final
cdef class Concatenate(Shortcut):
    cdef object run(self, PyObject** args, Py_ssize_t count, tuple names, Py_ssize_t limit):
        """Along the first axis, and of one dtype."""
        cdef Strided parts[<int>MOST_PARTS]
        cdef Strided operands[2]
        cdef Py_ssize_t shape[<int>DIRECT_DIMS]
        cdef Py_ssize_t place, size = 0
        cdef int axis
        if count != 1 or names is not None or not (type(<object>args[0]) is tuple or type(<object>args[0]) is list):
            return None
        count = len(<object>args[0])
        if not 0 < count <= MOST_PARTS:
            return None
        shape[0] = 0
        for place in range(count):
            if not (describe_array(&parts[place], PySequence_Fast_ITEMS(<object>args[0])[place])
                    and 0 < parts[place].ndim == parts[0].ndim and parts[place].code == parts[0].code
                    and (parts[0].ndim == 1 or is_c_contiguous(&parts[place]))):
                return None
            for axis in range(1, parts[0].ndim):
                shape[axis] = parts[0].shape[axis]
                if parts[place].shape[axis] != shape[axis]:
                    return None
            shape[0] += parts[place].shape[0]
            size += size_of(&parts[place])
        if not 0 < size < limit:
            return None
        cdef Opcode copy = conversion(parts[0].code, parts[0].code)
        maps_directly(copy)  # its first use can run Python, which must not come between the parts
        result = new_result(&operands[1], parts[0].code, parts[0].ndim, shape)
        for place in range(count):
            operands[0], operands[1].shape, size = parts[place], parts[place].shape, size_of(&parts[place])
            if is_c_contiguous(operands):
                memcpy(operands[1].data, operands[0].data, size * itemsizes[operands[0].code])
            elif size:
                map_directly(copy, operands, True)
            operands[1].data += size * itemsizes[operands[0].code]
        return result


@cython.final
cdef class Flip(Shortcut):
    cdef object run(self, PyObject** args, Py_ssize_t count, tuple names, Py_ssize_t limit):
        cdef Strided array
        if not (count == 1 and names is None and describe_array(&array, args[0]) and array.ndim == 1
                and array.shape[0]):
            return None
        cdef Py_ssize_t stride = -array.strides[0]
        return view_at(<cnp.ndarray>args[0], array.data - (array.shape[0] - 1) * stride, 1, array.shape, &stride)


@cython.final
cdef class Like(Shortcut):
    cdef bint zeroed

    def __init__(self, bint zeroed):
        self.zeroed = zeroed

    cdef object run(self, PyObject** args, Py_ssize_t count, tuple names, Py_ssize_t limit):
        cdef Strided array, out
        if not (count == 1 and names is None and describe_array(&array, args[0]) and is_c_contiguous(&array)
                and 0 < size_of(&array) < limit):
            return None
        result = new_result(&out, array.code, array.ndim, array.shape)
        if self.zeroed:
            memset(out.data, 0, size_of(&array) * itemsizes[array.code])
        return result


define(Concatenate(), 350, (np.concatenate,))
define(Flip(), 400, (np.flip,)).gives_view = True
define(Like(True), 700, (np.zeros_like,))
define(Like(False), 50, (np.empty_like,))
