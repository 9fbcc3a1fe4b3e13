# Part of pending.pyx: the life of one pending ndarray.

@cython.final
@cython.no_gc
@cython.freelist(32)
cdef class Promise:
    pass


cdef cnp.ndarray new_promise(Array array, Promise ring):
    cdef Promise promise = Promise.__new__(Promise)
    cdef Layout layout = array.view.layout if array.view is not None else unsettled_layout(array._selection)
    promise.array, promise.pages = array, zero_pages(layout.high - layout.low, tune.traps_early_reads)
    capsule = PyCapsule_New(pending_handler, "mem_handler", drop_promise)
    cdef cnp.ndarray shown = array_at(promise.pages.data, layout, True, None)
    PyCapsule_SetContext(capsule, <void*>promise)
    Py_INCREF(promise)
    hold_through(shown, capsule)
    promise.ndarray, promise.previous, promise.next = <PyObject*>shown, ring.previous, <PyObject*>ring
    (<Promise>ring.previous).next = ring.previous = <PyObject*>promise
    array.shown_as = promise.ndarray
    if array.view is not None:
        array.view.storage.shown_as = promise.ndarray
    return shown


cdef Layout unsettled_layout(selection):
    """As if the mask were all true, which is the most that the selection can need."""
    pages = zero_pages(selection.size * selection.dtype.itemsize)
    return layout_of_ndarray(ndarray(selection.shape, selection.dtype, pages))


cdef void unlink(Promise promise) noexcept:
    if promise.next != NULL:
        (<Promise>promise.previous).next, (<Promise>promise.next).previous = promise.next, promise.previous
        promise.previous = promise.next = promise.array.shown_as = NULL
        if promise.array.view is not None and promise.array.view.storage.shown_as == promise.ndarray:
            promise.array.view.storage.shown_as = NULL


cdef void drop_promise(object capsule) noexcept:
    cdef PyObject* promise = <PyObject*>PyCapsule_GetContext(capsule)
    if promise != NULL:
        unlink(<Promise>promise)
        Py_XDECREF(promise)


cdef inline cnp.ndarray root_of(cnp.ndarray array):
    cdef PyObject* root = <PyObject*>array
    cdef PyObject* base = cnp.PyArray_BASE(array)
    while base != NULL and cnp.PyArray_Check(<object>base):
        root, base = base, cnp.PyArray_BASE(<cnp.ndarray>base)
    return <cnp.ndarray>root


cdef Promise promise_of(cnp.ndarray array):
    """That of the pending ndarray which this is or views; None for an ordinary array."""
    cdef PyObject* capsule = pending_capsule(root_of(array), drop_promise)
    return None if capsule == NULL else <Promise>PyCapsule_GetContext(<object>capsule)


cdef int add_view(Promise promise, view) except -1:
    if promise.views is None:
        promise.views = []
    elif len(promise.views) % FEW == 0:
        promise.views = [reference for reference in promise.views if reference() is not None]
    promise.views.append(PyWeakref_NewRef(view, None))
    return 0


cdef int fill_zeros(Promise promise, bint queued) except -1:
    """Queued, the zeros can stay in registers. Otherwise they are the system's, and untouched pages cost nothing."""
    cdef Storage storage = promise.array.view.storage
    promise.array._readonly = False
    if not (queued and assign(promise.array, False) is promise.array):
        storage.owner = np.zeros(storage.layout.shape_tuple, storage.layout.dtype,
                                 "C" if storage.layout.c_contiguous else "F")
        storage.data = storage.owner.data
    promise.zeroed = False
    return 0


cdef extern from "Python.h":
    Py_ssize_t references_to "Py_REFCNT"(PyObject*)


cdef inline bint is_only_promised(PyObject* stand_in) noexcept:
    """Nothing of the engine's holds it, as a selection or a tape may, or remembers it, as a roll's halo does."""
    return references_to(stand_in) == 1 and not is_weakly_held(stand_in)


cdef inline bint is_unsettled(Promise promise) noexcept:
    return promise.array.view is None or promise.array.view.storage.shown_as != promise.ndarray


cdef int settle(Promise promise) except -1:
    cdef View view = view_of(promise.array)
    cdef cnp.ndarray shown = <cnp.ndarray>promise.ndarray
    if view.storage.owner is not None and not cnp.PyArray_CHKFLAGS(view.storage.owner, cnp.NPY_ARRAY_OWNDATA):
        promise.array._become(promise.array.copy("K"))
        view = promise.array.view
    reshape_in_place(shown, view.layout.shape, view.layout.strides)
    view.storage.shown_as = promise.ndarray
    return 0


cdef object keep_promise(Promise promise):
    """Gives the ndarray and its views their memory. If its contents were lost, it empties them and returns why."""
    cdef cnp.ndarray view, shown = <cnp.ndarray>promise.ndarray
    cdef Storage storage = promise.array.view.storage
    unlink(promise)
    failure = failure_of(storage)
    if failure is None:
        try:
            if promise.zeroed:
                fill_zeros(promise, False)
            materialise(storage)
        except MemoryError as error:
            failure = MemoryError, str(error)
    for reference in promise.views or ():
        view = reference()
        if view is not None and failure is not None:
            give_up(view)
        elif view is not None and 0 <= view.data - promise.pages.data <= promise.pages.shape[0]:
            point_at(view, storage.data + (view.data - promise.pages.data))
    if failure is None:
        move_memory(storage.owner, shown)
        storage.owner, storage.wrapped = shown, True
    else:
        give_up(shown)
    return failure
