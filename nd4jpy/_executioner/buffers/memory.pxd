cimport numpy as cnp

from nd4jpy._executioner.buffers.layout cimport Layout

# All of these need the GIL, which is the pool's lock.
cdef char* take_block(size_t size) noexcept     # 64-byte aligned; NULL if there is no memory
cdef void give_block(char* data) noexcept
cdef cnp.ndarray allocate_dense(cnp.dtype dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides)
cdef cnp.ndarray array_at(char* data, Layout layout, bint writeable, object base)
