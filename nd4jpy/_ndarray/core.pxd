cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject

from nd4jpy._executioner.buffers.storage cimport View


@cython.no_gc
cdef class Array:
    # A handle on a view. While any handle lives, its storage's contents are kept.
    cdef View view                  # None until a selection is resolved; read it through view_of()
    cdef public object _selection
    cdef public bint _readonly
    cdef readonly bint _scalar      # stands for a NumPy scalar, so it is immutable
    cdef bint public                # an NDArray, as opposed to a stand-in
    cdef object original            # the ndarray that a stand-in was made for, or None
    cdef PyObject* shown_as         # borrowed: the pending ndarray that was made for it, or NULL
    cdef dict lent                  # by storage: an export that must last as long as this handle; or None
    cdef object __weakref__


cdef Array new_array(View view, bint public, bint scalar)
cdef void bind(Array array, View view) noexcept
cdef View view_of(Array array)
cpdef object release(Array array)
cdef object element_of(View view, object reason)
cdef void note_write() noexcept
cdef Py_ssize_t public_arrays_alive() noexcept
cdef Py_ssize_t public_arrays_made() noexcept
cdef cnp.ndarray zero_pages(Py_ssize_t size, bint trapping=*)

cdef bint is_symbol(object value) noexcept

cpdef object decline(object why)
cpdef object call_ufunc(ufunc, tuple values, out=*, dtype=*)
cdef object special_power(Array base, exponent, Array out)
cdef bint clobbers(View target, tuple operands) except -1
cpdef object assign(target, value)
cdef Array reduce_plainly(function, tuple args, dict kwargs)
cdef bint is_plain_reduction(function) except -1
