# Part of small.pyx: sums, means, extremes, `any` and `all`.

@cython.final
cdef class Reducing(Shortcut):
    cdef Row row
    cdef Ufunc step
    cdef bint divides
    cdef list opcodes       # by type code

    def __init__(self, str handle, ufunc):
        self.row, self.step, self.divides = named[handle], numpys(ufunc), handle == "mean"
        self.opcodes = [unknown] * TYPE_COUNT

    cdef object run(self, PyObject** args, Py_ssize_t count, tuple names, Py_ssize_t limit):
        cdef Strided array, out
        cdef Folding folding
        cdef Py_ssize_t shape[<int>DIRECT_DIMS]
        cdef unsigned long long number[1]
        cdef int axis, axes, ndim = 0
        cdef bint keepdims = False
        if not (1 <= count <= 2 and describe_array(&array, args[0]) and array.ndim
                and 0 < size_of(&array) < limit):
            return None
        axes = read_axes(array.ndim, args, count, names, &keepdims)
        cdef Opcode opcode = self.opcode(array.code)
        if axes <= 0 or opcode is None or not as_folding(&folding, &array, axes) or errors_watched():
            return None
        cdef Opcode step = None
        if opcode.output == array.code:
            step = self.step.opcode(array.code << KIND_BITS | array.code, 2)
            if step is None or not steps_directly(step):
                return None
        elif folding.shape[2] != 1 or folding.strides[1] != 1:
            return None
        for axis in range(array.ndim):
            if keepdims or not axes >> axis & 1:
                shape[ndim] = 1 if axes >> axis & 1 else array.shape[axis]
                ndim += 1
        out.data = <char*>number
        result = new_result(&out, opcode.output, ndim, shape) if ndim else None
        fold_directly(opcode, step, &folding, folding.shape[1] if self.divides else 1, out.data)
        return result if ndim else scalar_at(out.data, opcode.output)

    cdef Opcode opcode(self, int code):
        """In the array's own type, or from booleans to the type that NumPy counts them in; else None."""
        if self.opcodes[code] is unknown:
            self.opcodes[code] = self.row.opcode([code, code], 2)
            if code == BOOL and self.opcodes[code] is None:
                self.opcodes[code] = self.row.opcode([BOOL, FLOAT64 if self.divides else INT64], 2)
        return <Opcode>self.opcodes[code]


cdef int read_axes(int ndim, PyObject** args, Py_ssize_t count, tuple names, bint* keepdims) except -2:
    """A bit for each axis to reduce, or -1."""
    cdef PyObject* given = args[1] if count == 2 else <PyObject*>None
    cdef Py_ssize_t place
    cdef long long axis
    cdef int axes = 0
    for place in range(0 if names is None else len(names)):
        if <str>names[place] == "axis" and count == 1:
            given = args[count + place]
        elif <str>names[place] == "keepdims" and type(<object>args[count + place]) is bool:
            keepdims[0] = <object>args[count + place] is True
        else:
            return -1
    if given == <PyObject*>None:
        return (1 << ndim) - 1
    cdef bint is_tuple = type(<object>given) is tuple
    cdef PyObject** items = PySequence_Fast_ITEMS(<object>given) if is_tuple else &given
    for place in range(len(<tuple>given) if is_tuple else 1):
        if not (read_index(items[place], False, &axis) and -ndim <= axis < ndim) or axes >> (axis + ndim) % ndim & 1:
            return -1
        axes |= 1 << (axis + ndim) % ndim
    return axes


cdef bint as_folding(Folding* folding, const Strided* array, int axes) noexcept:
    """Whether the axes before, among and after the reduced ones each merge into one."""
    cdef int axis, group = 0
    folding.data = array.data
    for axis in range(3):
        folding.shape[axis], folding.strides[axis] = 1, itemsizes[array.code]
    for axis in range(array.ndim):
        if array.shape[axis] == 1:
            continue
        if axes >> axis & 1 and group == 2 or array.strides[axis] <= 0:
            return False
        group = 1 if axes >> axis & 1 else 2 if group else 0
        if folding.shape[group] > 1 and folding.strides[group] != array.shape[axis] * array.strides[axis]:
            return False
        folding.shape[group] *= array.shape[axis]
        folding.strides[group] = array.strides[axis]
    return runs_in_c_order(array)


define(Reducing("sum", np.add), 1000, (np.sum, np.ndarray.sum))
define(Reducing("mean", np.add), 2500, (np.mean, np.ndarray.mean))
define(Reducing("max", np.maximum), 1000, (np.max, np.amax, np.ndarray.max))
define(Reducing("min", np.minimum), 1000, (np.min, np.amin, np.ndarray.min))
define(Reducing("any", np.logical_or), 1000, (np.any, np.ndarray.any))
define(Reducing("all", np.logical_and), 1000, (np.all, np.ndarray.all))
