"""Remembers plans by the structure of their batch: its ops, layouts and sharing, but not its data or scalars.

Whatever the planner reads from a node or a storage must be part of `Structure`, or a plan would be reused wrongly.
"""
cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.string cimport memcpy

from nd4jpy._executioner.buffers.controls cimport count, tune
from nd4jpy._executioner.buffers.layout cimport Layout
from nd4jpy._executioner.descriptor.nodes cimport CALL, MAP, Constant, Loop, Node
from nd4jpy._executioner.cpu.plans cimport Plan, make_plans
from nd4jpy._executioner.buffers.storage cimport Storage, View, exposed, storages_overlap

cdef enum:
    LEAST_OPS = 16      # what a smaller batch counts as, for the sake of its entry's fixed size

# Key -> (plans, the loops whose addresses are in the key), oldest first.
cdef dict cache = {}
cdef Py_ssize_t ops_in_cache = 0


@cython.final
@cython.no_gc
cdef class Structure:
    def __dealloc__(self):
        PyMem_Free(self.words)

    cdef int read(self, list nodes) except -1:
        cdef Node node
        cdef Py_ssize_t* words = self.extend(10)
        self.storages, self.constants, self.reusable = [], [], True
        words[:10] = [tune.tile_bytes, tune.min_run, tune.block_size, tune.chunk_size, tune.max_row_size,
                      tune.wide_columns, tune.stream_bytes, tune.large_bytes, tune.prefetch_burst, self.threads]
        for node in nodes:
            words = self.extend(3)
            words[0] = 0 if node.kind == CALL else <Py_ssize_t><void*>node.action
            words[1] = node.kind | (node.totals is not None) << 2 | len(node.inputs) << 3
            memcpy(&words[2], &node.divisor, sizeof(double))
            self.add_layout(node.space)
            self.add_view(node.out)
            if node.totals is not None:
                self.add_view(node.totals)
            for operand in node.inputs:
                if type(operand) is View:
                    self.add_view(<View>operand)
                else:
                    self.add_constant(<Constant>operand)
            if node.kind == MAP and (<Loop>node.action).owner is not None:
                self.reusable = False
        for node in nodes:
            if exposed(node.out.storage) and self.reusable:
                self.reusable = not has_alias(node.out.storage, self.storages)
        return 0

    cdef Py_ssize_t* extend(self, Py_ssize_t more) except NULL:
        cdef void* grown
        if self.length + more > self.capacity:
            grown = PyMem_Realloc(self.words, (2 * self.capacity + more + 256) * sizeof(Py_ssize_t))
            if grown == NULL:
                raise MemoryError
            self.words, self.capacity = <Py_ssize_t*>grown, 2 * self.capacity + more + 256
        self.length += more
        return self.words + self.length - more

    cdef int add_layout(self, Layout layout) except -1:
        cdef Py_ssize_t* words
        if layout is self.latest_layout:
            self.extend(1)[0] = -1
            return 0
        self.latest_layout, words = layout, self.extend(3 + 2 * layout.ndim)
        words[0], words[1], words[2] = layout.ndim, layout.code, layout.itemsize
        memcpy(words + 3, layout.shape, 2 * layout.ndim * sizeof(Py_ssize_t))  # the strides follow the shape
        return 0

    cdef int add_view(self, View view) except -1:
        cdef Storage storage = view.storage
        cdef bint known = storage.number < len(self.storages) and self.storages[storage.number] is storage
        cdef Py_ssize_t* words = self.extend(2 if known else 5)
        if not known:
            storage.number = len(self.storages)
            self.storages.append(storage)
            words[2] = ((storage.handles > 0) | exposed(storage) << 1 | storage.wrapped << 2
                        | (storage.data == NULL) << 3 | storage.counts << 4)
            words[3], words[4] = storage.layout.low, storage.layout.high
        words[0], words[1] = storage.number, view.offset
        return self.add_layout(view.layout)

    cdef int add_constant(self, Constant constant) except -1:
        """Equal constants share a number, so that equal expressions of them are computed once."""
        cdef int slot = ((constant.bits[0] ^ constant.bits[0] >> 29) * 0x9E3779B97F4A7C15ULL >> 32) % CONSTANT_SLOTS
        if not is_at(constant, constant.number, self.constants):  # one that several ops share must keep its number
            if not is_at(constant, self.recent_constants[slot], self.constants):
                self.recent_constants[slot] = len(self.constants)
                self.constants.append(constant)
            constant.number = self.recent_constants[slot]
        self.extend(1)[0] = ~(<Py_ssize_t>constant.number << 8 | constant.code)  # negative, unlike a view's first word
        return 0


cdef inline bint is_at(Constant constant, int number, list constants) except -1:
    cdef Constant other = <Constant>constants[number] if number < len(constants) else None
    return (other is not None and other.code == constant.code
            and other.bits[0] == constant.bits[0] and other.bits[1] == constant.bits[1])


cdef bint has_alias(Storage storage, list others) except -1:
    cdef Storage other
    for other in others:
        if other is not storage and exposed(other) and storages_overlap(storage, other):
            return True
    return False


cdef list find_plans(Structure structure, list nodes, bint reporting):
    """Plans that nothing else is using, for the batch that `structure` has just read."""
    global ops_in_cache
    cdef Node node
    cdef list plans
    key = (<char*>structure.words)[:structure.length * sizeof(Py_ssize_t)]
    cdef tuple entry = None if reporting or not structure.reusable else cache.get(key)
    if entry is not None and not any_in_use(<list>entry[0]):
        return <list>entry[0]
    plans = make_plans(nodes, structure.threads, reporting)
    count.plans += 1
    if entry is None and structure.reusable and not reporting:
        cache[key] = plans, [None if node.kind == CALL else node.action for node in nodes]
        ops_in_cache += max(len(nodes), LEAST_OPS)
        while ops_in_cache > tune.max_planned_ops:
            ops_in_cache -= max(len(cache.pop(next(iter(cache)))[1]), LEAST_OPS)
    return plans


cdef bint any_in_use(list plans) except -1:
    cdef Plan plan
    for plan in plans:
        if plan.in_use:
            return True
    return False


def cached_ops():
    """The size of the cache, which `tuning.max_planned_ops` bounds."""
    return ops_in_cache
