cimport cython
cimport numpy as cnp

from nd4jpy._executioner.queue cimport Queue
from nd4jpy._executioner.storage cimport View


@cython.no_gc
cdef class Array:
    # A handle on a view. While any handle lives, its storage's contents are kept.
    cdef View view                  # None until a selection is resolved; read it through view_of()
    cdef public object _selection
    cdef public bint _readonly
    cdef readonly bint _scalar      # stands for a NumPy scalar, so it is immutable
    cdef bint public                # an NDArray, as opposed to a fused function's stand-in
    cdef readonly object _argument  # the ndarray that it stands in for, if it is a fused function's argument
    cdef Queue maker                # counts it, if it is a stand-in
    cdef object __weakref__


cdef Array new_array(View view, bint public, bint scalar)
cdef View view_of(Array array)
cpdef object release(Array array)
cdef object enter_quiet()
cdef int leave_quiet(object token) except -1
cdef Py_ssize_t count_stand_ins() except -1
cdef bint is_symbol(object value) noexcept
