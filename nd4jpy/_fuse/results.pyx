"""Turning the NDArrays in a fused function's result into ndarrays."""
from cpython.object cimport PyObject

from nd4jpy._fuse.containers import rebuilt_sequence
from nd4jpy._ndarray import NDArray, release

cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject* value)

cdef enum:
    DEEPEST = 32
    SHARED_ITEMS = 1000


def release_arrays(result, bint is_shared, bint thorough):
    """`result` with an ndarray for each NDArray. Lists and dicts are changed in place, so they keep their identity.

    Unless `thorough`, containers that something else holds too are searched for only so many items. The call may have
    passed a long one on without reading it, whereas it has already paid for each item of one that it built.
    """
    return Search(thorough).released(result, is_shared, 0)


cdef class Search:
    cdef dict seen          # by id: the value, which keeps that id taken, and what stands for it
    cdef Py_ssize_t budget
    cdef bint thorough

    def __init__(self, bint thorough):
        self.seen, self.budget, self.thorough = {}, SHARED_ITEMS, thorough

    cdef object released(self, value, bint is_shared, int depth):
        if id(value) in self.seen:
            return self.seen[id(value)][1]
        if type(value) is NDArray:
            self.seen[id(value)] = value, release(value)
        elif depth < DEEPEST and isinstance(value, (tuple, list, dict)) and self.affords(value, is_shared):
            self.seen[id(value)] = value, value
            self.seen[id(value)] = value, self.with_items_released(value, is_shared, depth)
        else:
            return value
        return self.seen[id(value)][1]

    cdef bint affords(self, container, bint is_shared) except -1:
        if is_shared and not self.thorough:
            if len(container) > self.budget:
                return False
            self.budget -= len(container)
        return True

    cdef object with_items_released(self, container, bint is_shared, int depth):
        cdef bint is_dict = isinstance(container, dict), changed = False
        cdef list items = list(container.values() if is_dict else container)
        cdef list keys = list(container) if is_dict else None
        cdef Py_ssize_t place
        for place in range(len(items)):
            item = items[place]
            if type(item) is NDArray or isinstance(item, (tuple, list, dict)):
                # The container, `items` and `item` account for three references.
                items[place] = self.released(item, is_shared or Py_REFCNT(<PyObject*>item) > 3, depth + 1)
                if items[place] is not item:
                    changed = True
                    if not isinstance(container, tuple):
                        container[keys[place] if is_dict else place] = items[place]
        return rebuilt_sequence(container, items) if changed and isinstance(container, tuple) else container
