"""A bounded pool of freed buffers. Touching fresh pages can cost as much as the pass that fills them.

Results are ordinary ndarrays that own their data: NumPy's allocator hook hands their memory back here.
"""
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_INCREF, PyTypeObject
from libc.stdint cimport uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memmove, memset
from posix.mman cimport MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap

from nd4jpy._base.machine import physical_memory

from nd4jpy._executioner.buffers.layout cimport Layout

cdef extern from "numpy/arrayobject.h":
    """
    #include <sys/mman.h>
    /* Through the fields that NumPy documents. Setting the thread's handler instead would cost half a microsecond. */
    static inline void nd_give_memory(PyArrayObject *array, PyObject *handler, size_t size) {
        ((PyArrayObject_fields *)array)->mem_handler = Py_NewRef(handler);
        PyArray_ENABLEFLAGS(array, NPY_ARRAY_OWNDATA);
        PyTraceMalloc_Track(389047 /* np.lib.tracemalloc_domain */, (uintptr_t)PyArray_DATA(array), size);
    }
    #ifdef MADV_HUGEPAGE
    #define nd_advise_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define nd_advise_huge_pages(start, size)
    #endif
    """
    ctypedef struct PyDataMemAllocator:
        void* ctx
        void* (*malloc)(void*, size_t) noexcept
        void* (*calloc)(void*, size_t, size_t) noexcept
        void* (*realloc)(void*, void*, size_t) noexcept
        void (*free)(void*, void*, size_t) noexcept
    ctypedef struct PyDataMem_Handler:
        char name[127]
        uint8_t version
        PyDataMemAllocator allocator
    void give_memory "nd_give_memory"(cnp.ndarray array, object handler, size_t size)
    cnp.ndarray PyArray_NewFromDescr(PyTypeObject* cls, cnp.dtype dtype, int ndim, cnp.npy_intp* shape,
                                     cnp.npy_intp* strides, void* data, int flags, void* template)
    void advise_huge_pages "nd_advise_huge_pages"(void* start, size_t size)

cnp.import_array()

cdef enum:
    ALIGNMENT = 64
    PAGE = 4096
    HUGE_PAGE = 2 << 20
    MAPPED_FROM = 4 << 20           # as NumPy, which asks for huge pages from this size
    ALIGNED_FROM = 4 << 10          # smaller arrays are better off with NumPy's own allocator
    POOLED_FROM = 32 << 10          # smaller blocks would crowd the pool, so the latest few are kept apart
    SMALL_SLOTS = 16
    SLOTS = 64
    KEPT_ON_A_MISS = 64 << 20       # beyond this a miss frees old blocks, so the pool barely adds to peak memory

cdef struct Header:                 # sits just before the data
    void* start
    size_t mapped                   # 0 if from malloc
    size_t capacity

cdef char* idle[<int>SLOTS]         # oldest first
cdef char* idle_small[<int>SMALL_SLOTS]
cdef int idle_count = 0, latest_small = 0
cdef size_t idle_bytes = 0
cdef size_t limit = min(1 << 30, physical_memory() // 16)
cdef size_t colour = 0


cdef inline Header* header_of(char* data) noexcept:
    return <Header*>data - 1


cdef char* new_block(size_t size) noexcept:
    global colour
    cdef size_t mapped = 0, first
    cdef void* start
    if size > (<size_t>1) << 62:
        return NULL
    if size >= MAPPED_FROM:
        mapped = size + HUGE_PAGE + 2 * PAGE
        start = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
        if start == MAP_FAILED:
            return NULL
        # Stagger the blocks within a page, or the streams of one pass would compete for the same cache sets.
        colour = (colour + 9 * ALIGNMENT) % PAGE
        first = (<size_t>start + HUGE_PAGE - 1) // HUGE_PAGE * HUGE_PAGE
        advise_huge_pages(<void*>first, size + PAGE)
        first += ALIGNMENT + colour
    else:
        start = malloc(size + 2 * ALIGNMENT)
        if start == NULL:
            return NULL
        first = (<size_t>start + 2 * ALIGNMENT) // ALIGNMENT * ALIGNMENT
    header_of(<char*>first)[0] = Header(start, mapped, size)
    return <char*>first


cdef void free_block(char* data) noexcept:
    cdef Header header = header_of(data)[0]
    if header.mapped:
        munmap(header.start, header.mapped)
    else:
        free(header.start)


cdef char* remove_idle(int index) noexcept:
    global idle_count, idle_bytes
    cdef char* data = idle[index]
    idle_count -= 1
    idle_bytes -= header_of(data).capacity
    memmove(&idle[index], &idle[index + 1], (idle_count - index) * sizeof(char*))
    return data


cdef void shrink_to(size_t size) noexcept:
    while idle_count and (idle_bytes > size or size == 0):
        free_block(remove_idle(0))


cdef char* take_small_block(size_t size) noexcept:
    global latest_small
    cdef int age, index
    cdef char* data
    for age in range(SMALL_SLOTS):
        index = (latest_small - age) & SMALL_SLOTS - 1
        data = idle_small[index]
        if data != NULL and size <= header_of(data).capacity <= size + size // 8:
            idle_small[index] = idle_small[latest_small]
            idle_small[latest_small], latest_small = NULL, (latest_small - 1) & SMALL_SLOTS - 1
            return data
    return new_block(size)


cdef void give_small_block(char* data) noexcept:
    global latest_small
    latest_small = (latest_small + 1) & SMALL_SLOTS - 1
    if idle_small[latest_small] != NULL:
        free_block(idle_small[latest_small])
    idle_small[latest_small] = data


cdef char* take_block(size_t size) noexcept:
    cdef int index
    cdef char* data
    if size < POOLED_FROM:
        return take_small_block(size)
    for index in range(idle_count - 1, -1, -1):  # the newest is the likeliest to be in cache
        if size <= header_of(idle[index]).capacity <= size + size // 8:
            return remove_idle(index)
    if idle_bytes > KEPT_ON_A_MISS:
        shrink_to(max(<size_t>KEPT_ON_A_MISS, idle_bytes - min(size, idle_bytes)))
    data = new_block(size)
    if data == NULL:
        shrink_to(0)
        data = new_block(size)
    return data


cdef void give_block(char* data) noexcept:
    global idle_count, idle_bytes
    if data == NULL:
        return
    cdef size_t capacity = header_of(data).capacity
    if capacity >= limit:
        free_block(data)
        return
    if capacity < POOLED_FROM:
        give_small_block(data)
        return
    shrink_to(limit - capacity)
    if idle_count == SLOTS:
        free_block(remove_idle(0))
    idle[idle_count] = data
    idle_count += 1
    idle_bytes += capacity


cdef void* hook_malloc(void* context, size_t size) noexcept with gil:
    return take_block(size)


cdef void* hook_calloc(void* context, size_t count, size_t size) noexcept with gil:
    cdef char* data = take_block(count * size)
    return data if data == NULL else memset(data, 0, count * size)


cdef void* hook_realloc(void* context, void* old, size_t size) noexcept with gil:
    cdef char* data = take_block(size)
    if data != NULL and old != NULL:
        memcpy(data, old, min(size, header_of(<char*>old).capacity))
        give_block(<char*>old)
    return data


cdef void hook_free(void* context, void* data, size_t size) noexcept with gil:
    give_block(<char*>data)


cdef PyDataMem_Handler hooks
memcpy(hooks.name, b"nd4jpy_pool", 12)
hooks.version = 1
hooks.allocator.malloc, hooks.allocator.calloc = hook_malloc, hook_calloc
hooks.allocator.realloc, hooks.allocator.free = hook_realloc, hook_free
cdef object handler = PyCapsule_New(&hooks, "mem_handler", NULL)


cdef inline cnp.ndarray new_array(char* data, cnp.dtype dtype, int ndim, const Py_ssize_t* shape,
                                  const Py_ssize_t* strides, int flags):
    Py_INCREF(dtype)  # NumPy steals it
    return PyArray_NewFromDescr(<PyTypeObject*>cnp.ndarray, dtype, ndim, <cnp.npy_intp*>shape, <cnp.npy_intp*>strides,
                                data, flags, NULL)


cdef cnp.ndarray allocate_dense(cnp.dtype dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides):
    """An uninitialised array of a dtype with kernels. With NULL for `strides` it is in C order."""
    cdef size_t size = dtype.itemsize
    cdef cnp.ndarray array
    cdef int axis
    for axis in range(ndim):
        size *= shape[axis]
    cdef char* data = NULL if size < ALIGNED_FROM else take_block(size)
    if data == NULL:  # if there is no memory, NumPy says so in its own words
        return new_array(NULL, dtype, ndim, shape, strides, 0)
    try:
        array = new_array(data, dtype, ndim, shape, strides, cnp.NPY_ARRAY_WRITEABLE)
    except BaseException:
        give_block(data)
        raise
    give_memory(array, handler, size)
    return array


cdef cnp.ndarray array_at(char* data, Layout layout, bint writeable, object base):
    """An array over memory that `base` keeps alive."""
    cdef cnp.ndarray array = new_array(data, layout.dtype, layout.ndim, layout.shape, layout.strides,
                                       cnp.NPY_ARRAY_WRITEABLE if writeable else 0)
    cnp.set_array_base(array, base)
    return array


def pool_bytes():
    return idle_bytes


def pool_limit():
    return limit


def set_pool_limit(size_t size):
    global limit
    limit = size
    shrink_to(size)
    if size < SMALL_SLOTS * POOLED_FROM:
        release_pool()


def release_pool():
    shrink_to(0)
    for _ in range(SMALL_SLOTS):
        give_small_block(NULL)
