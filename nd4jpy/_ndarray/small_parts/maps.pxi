# Part of small.pyx: elementwise calls. Each is first parsed into a Map, which a twin may queue instead of running.

cdef dict ufuncs = {}
cdef object unknown = object()


@cython.final
cdef class Ufunc(Shortcut):
    """A ufunc with one output, and the opcodes that NumPy would choose for it."""

    def __init__(self, ufunc):
        self.ufunc, self.inputs, self.opcodes, self.is_map, self.saving = ufunc, ufunc.nin, {}, True, 110

    cdef Opcode opcode(self, int key, int count, dtype=None):
        """`key` holds the kinds of the operands, the last one lowest. Gives None if there is no loop."""
        cdef int i, slot = (key ^ key >> KIND_BITS - 2) % REMEMBERED
        if self.recent_keys[slot] == key and self.recent[slot] != NULL and dtype is None:
            return <Opcode>self.recent[slot]
        signature = key if dtype is None else (key, dtype)
        opcode = self.opcodes.get(signature, unknown)
        if opcode is unknown:
            kinds = [key >> KIND_BITS * i & (1 << KIND_BITS) - 1 for i in range(count - 1, -1, -1)]
            opcode = self.opcodes.setdefault(signature, find_opcode(self.ufunc, kinds, dtype))
        if dtype is None:
            self.recent_keys[slot], self.recent[slot] = key, <PyObject*>opcode
        return <Opcode>opcode

    cdef bint parse(self, Map* map, PyObject** args, Py_ssize_t count) except -1:
        return self.inputs <= count <= self.inputs + 1 and self.parse_into(
            map, args, args[self.inputs] if count > self.inputs else NULL)

    cdef bint parse_into(self, Map* map, PyObject** args, PyObject* out) except -1:
        cdef int kinds[<int>MOST_INPUTS]
        cdef int key = read_operands(map, args, self.inputs, kinds)
        cdef Opcode opcode = None if key < 0 else self.opcode(key, self.inputs)
        if opcode is None or not take_opcode(map, opcode, args, kinds):
            return False
        map.is_power = self is power
        if map.is_power and opcode.output < FLOAT16:  # a negative exponent has to raise
            return False
        return take_output(map, out) and (out == NULL or map.operands[map.count].code == opcode.output)


cdef Ufunc ufunc_for(ufunc):
    """None for one that has no row in the opcode table."""
    cdef Ufunc known = ufuncs.get(ufunc)
    if known is None and find_row(ufunc) is not None:
        known = ufuncs.setdefault(ufunc, Ufunc(ufunc))
    return known


cdef Ufunc numpys(ufunc):
    return ufuncs.setdefault(ufunc, Ufunc(ufunc))


cdef Ufunc add = numpys(np.add), multiply = numpys(np.multiply), power = numpys(np.power)
cdef Ufunc square = numpys(np.square), square_root = numpys(np.sqrt), reciprocal = numpys(np.reciprocal)


cdef inline int read_operands(Map* map, PyObject** args, int count, int* kinds) noexcept:
    """Broadcasts the arrays. Gives the key of the operands' kinds, or -1."""
    cdef Strided* operand
    cdef int i, key = 0
    map.count, map.ndim, map.is_power = count, 0, False
    for i in range(count):
        operand = &map.operands[i]
        if describe_array(operand, args[i]):
            kinds[i], map.arrays[i] = operand.code, args[i]
            if not broadcast(map, operand):
                return -1
        else:
            kinds[i], map.arrays[i] = kind_of_number(args[i]), NULL
            if kinds[i] == FOREIGN:
                return -1
        key = key << KIND_BITS | kinds[i]
    return key


cdef inline bint broadcast(Map* map, const Strided* operand) noexcept:
    cdef int axis, shift = operand.ndim - map.ndim
    if shift > 0:
        for axis in range(operand.ndim - 1, -1, -1):
            map.shape[axis] = map.shape[axis - shift] if axis >= shift else 1
        map.ndim, shift = operand.ndim, 0
    for axis in range(operand.ndim):
        if map.shape[axis - shift] == 1:
            map.shape[axis - shift] = operand.shape[axis]
        elif operand.shape[axis] != 1 and operand.shape[axis] != map.shape[axis - shift]:
            return False
    return True


cdef inline bint has_cast(int source, int target) noexcept:
    return not source >= COMPLEX64 > target


cdef inline bint take_opcode(Map* map, Opcode opcode, PyObject** args, const int* kinds) except -1:
    cdef int i
    map.opcode = <PyObject*>opcode
    for i in range(map.count):
        if map.arrays[i] == NULL:
            map.operands[i] = Strided(<char*>map.constants[i], NULL, NULL, 0, opcode.inputs[i])
            if not convert_number(<char*>map.constants[i], opcode.inputs[i], args[i], kinds[i]):
                return False
        elif not has_cast(kinds[i], opcode.inputs[i]):
            return False
    return not errors_watched()


cdef inline bint take_output(Map* map, PyObject* out) noexcept:
    cdef double size = 1
    cdef int i
    map.out = out
    if out != NULL:
        return (describe_array(&map.operands[map.count], out) and is_writeable(<cnp.ndarray>out)
                and take_target(map, &map.operands[map.count]))
    for i in range(map.count if map.ndim > 1 else 0):
        if not runs_in_c_order(&map.operands[i]):
            return False
    for i in range(map.ndim):
        size *= map.shape[i]
    map.size = <Py_ssize_t>min(size, 2.0 ** 62)
    return 0 < size < 2.0 ** 32  # beyond that, the general path asks whether it is a mistake


cdef inline bint take_target(Map* map, const Strided* target) noexcept:
    cdef int axis, shift = target.ndim - map.ndim
    for axis in range(map.ndim if shift >= 0 else 0):
        if map.shape[axis] != 1 and map.shape[axis] != target.shape[axis + shift]:
            return False
    map.size = size_of(target)
    return shift >= 0 and map.size > 0 and is_distinct(target)


cdef object run_map(Map* map, int temporaries):
    """Gives the result, or None. Each bit of `temporaries` says that nothing else refers to that operand."""
    cdef Strided* out = &map.operands[map.count]
    cdef unsigned long long number[2]
    cdef int i
    result = None
    if not maps_directly(<Opcode>map.opcode):
        return None
    if map.out != NULL:
        if clobbers_an_input(map):
            return None
        result = <object>map.out
    elif map.ndim == 0:
        out[0] = Strided(<char*>number, NULL, NULL, 0, (<Opcode>map.opcode).output)
    else:
        for i in range(map.count):
            if temporaries >> i & 1 and can_take_result(map, i):
                result, out[0] = <object>map.arrays[i], map.operands[i]
                break
        else:
            result = new_result(out, (<Opcode>map.opcode).output, map.ndim, map.shape)
    map_directly(<Opcode>map.opcode, map.operands, not (map.is_power and is_special_power(map)))
    return scalar_at(out.data, out.code) if result is None else result


cdef inline bint is_special_power(Map* map) noexcept:
    """Whether the exponent may be one for which NumPy's loop does something simpler, and exact."""
    if map.arrays[1] != NULL or not FLOAT32 <= map.operands[1].code <= FLOAT64:
        return True
    cdef char* data = map.operands[1].data
    cdef double exponent = (<double*>data)[0] if map.operands[1].code == FLOAT64 else (<float*>data)[0]
    return exponent in (-1, 0, 0.5, 1, 2)


cdef inline bint clobbers_an_input(Map* map) noexcept:
    cdef int i
    for i in range(map.count):
        if map.arrays[i] != NULL and may_clobber(&map.operands[map.count], &map.operands[i]):
            return True
    return False


cdef inline bint can_take_result(Map* map, int place) noexcept:
    cdef PyObject* array = map.arrays[place]
    cdef Strided* operand = &map.operands[place]
    return (array != NULL and operand.code == (<Opcode>map.opcode).output and operand.ndim == map.ndim
            and size_of(operand) == map.size and cnp.PyArray_BASE(<cnp.ndarray>array) == NULL
            and cnp.PyArray_CHKFLAGS(<cnp.ndarray>array, cnp.NPY_ARRAY_OWNDATA | cnp.NPY_ARRAY_C_CONTIGUOUS)
            and is_writeable(<cnp.ndarray>array) and not has_weak_references(<cnp.ndarray>array))


cdef bint parse_power(Map* map, PyObject** args, PyObject* out) except -1:
    """The operator, which calls other ufuncs for three exponents."""
    cdef Strided base
    cdef long long whole = 0
    cdef int kind = kind_of_number(args[1])
    if describe_array(&base, args[0]):
        if kind == WEAK_INT and not read_integer(args[1], kind, &whole):
            return False
        if whole == 2 and base.code != BOOL:
            return square.parse_into(map, args, out)
        if base.code != FLOAT32 and base.code != FLOAT64:
            return False
        if whole == -1:
            return reciprocal.parse_into(map, args, out)
        if kind == WEAK_FLOAT and PyFloat_AS_DOUBLE(<object>args[1]) == 0.5:
            return square_root.parse_into(map, args, out)
    return power.parse_into(map, args, out)


cdef inline bint parse_value(Map* map, int code, PyObject* value) except -1:
    cdef int kind
    if read_operands(map, &value, 1, &kind) < 0:
        return False
    cdef Opcode opcode = conversion(code if map.arrays[0] == NULL else kind, code)
    return opcode is not None and take_opcode(map, opcode, &value, &kind)


cdef bint parse_assignment(Map* map, cnp.ndarray target, PyObject* value) except -1:
    cdef Strided described
    return (describe_array(&described, <PyObject*>target) and parse_value(map, described.code, value)
            and take_output(map, <PyObject*>target))


cdef bint assign_part(const Strided* part, PyObject* value) except -1:
    """`part[...] = value`, for a part that may be written. Gives False if it cannot."""
    cdef Map map
    if not (parse_value(&map, part.code, value) and take_target(&map, part) and map.size < MOST_DIRECT):
        return False
    map.operands[1] = part[0]
    if clobbers_an_input(&map):
        return False
    map_directly(<Opcode>map.opcode, map.operands, True)
    return True


@cython.final
cdef class Copy(Shortcut):
    cdef bint parse(self, Map* map, PyObject** args, Py_ssize_t count) except -1:
        return (count == 1 and describe_array(map.operands, args[0]) and map.operands[0].ndim > 0
                and parse_value(map, map.operands[0].code, args[0]) and take_output(map, NULL))


@cython.final
cdef class AsType(Shortcut):
    cdef dict codes     # by the plain names of a dtype

    def __init__(self):
        self.codes = {kind: type_code(np.dtype(kind)) for kind in (bool, int, float, complex)}
        for code in range(TYPE_COUNT):
            dtype = <object>dtype_of(code)
            self.codes.update(dict.fromkeys((dtype.type, dtype.name, dtype.char, dtype.str[1:]), code))

    cdef bint parse(self, Map* map, PyObject** args, Py_ssize_t count) except -1:
        if not (count == 2 and describe_array(map.operands, args[0]) and map.operands[0].ndim > 0):
            return False
        cdef int code = FOREIGN, each
        if type(<object>args[1]) is type or type(<object>args[1]) is str:
            code = self.codes.get(<object>args[1], FOREIGN)
        for each in range(TYPE_COUNT):
            code = each if args[1] == descrs[each] else code
        # A broadcast axis comes last in NumPy's result.
        return (code != FOREIGN and is_distinct(map.operands) and parse_value(map, code, args[0])
                and take_output(map, NULL))


@cython.final
cdef class Where(Shortcut):
    cdef list opcodes

    def __init__(self):
        self.opcodes = [None] * TYPE_COUNT

    cdef bint parse(self, Map* map, PyObject** args, Py_ssize_t count) except -1:
        cdef int kinds[<int>MOST_INPUTS]
        cdef int key = read_operands(map, args, 3, kinds) if count == 3 else -1
        if key < 0 or kinds[0] != BOOL or map.ndim == 0:
            return False
        cdef Opcode promoting = add.opcode(key & (1 << 2 * KIND_BITS) - 1, 2)
        if promoting is None:
            return False
        cdef int code = promoting.output
        if self.opcodes[code] is None:
            self.opcodes[code] = (<Row>named["where"]).opcode([BOOL, code, code, code], 4)
        return take_opcode(map, <Opcode>self.opcodes[code], args, kinds) and take_output(map, NULL)


@cython.final
cdef class Clip(Shortcut):
    cdef Ufunc ufunc

    def __init__(self):
        self.ufunc = numpys(np._core.umath.clip)

    cdef bint parse(self, Map* map, PyObject** args, Py_ssize_t count) except -1:
        # The queue has a faster form than the ufunc's loop.
        return (count == 3 and is_ndarray(args[0]) and self.ufunc.parse_into(map, args, NULL)
                and map.size < tune.quick_size)


define(Copy(), 0, (np.ndarray.copy,)).is_map = True
define(AsType(), 100, (np.ndarray.astype,)).is_map = True
define(Where(), 500, (np.where,)).is_map = True
define(Clip(), 1500, (np.clip, np.ndarray.clip)).is_map = True
