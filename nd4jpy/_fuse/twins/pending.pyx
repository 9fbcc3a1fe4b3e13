"""Real ndarrays and NumPy scalars whose contents are still in the queue.

A pending ndarray has its final identity, type, shape and flags, but points at read-only zero pages. When the queue
has run, it is given its storage's memory. One that dies first never gets any. The engine itself works on stand-ins:
`admit` gives the stand-in for an ndarray, and `present` the ndarray for a stand-in.
"""
cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_Fetch, PyErr_Restore
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetContext, PyCapsule_New, PyCapsule_SetContext
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.weakref cimport PyWeakref_NewRef
from libc.string cimport memcpy, memset
from posix.unistd cimport usleep

import sys
import types

import numpy as np

from nd4jpy._base.frames import frames_of_other_threads

from nd4jpy._executioner.buffers.controls cimport tune
from nd4jpy._executioner.buffers.layout cimport BOOL, FLOAT16, FOREIGN, MAX_DIMS, Layout, same_layout
from nd4jpy._executioner.buffers.memory cimport array_at
from nd4jpy._executioner.queueing.queue cimport Queue, current_queue, insist_on
from nd4jpy._executioner.buffers.storage cimport (
    WRITTEN, Storage, View, bytes_of, exposed, layout_of_ndarray, make_view, materialise, use_pending,
    view_of_ndarray, write_pending,
)
from nd4jpy._fuse.twins.entry cimport enter_frame
from nd4jpy._fuse.twins.interpreter cimport (
    CO_OPTIMIZED, CO_VARARGS, CO_VARKEYWORDS, Evaluator, Py_REFCNT, PyGC_Disable, PyGC_Enable, PyThreadState,
    code_of_frame, discard_frame, frame_function, frame_is_new, frame_variable, get_evaluator, is_in_hook,
    is_profiled, is_traced, raise_soon, set_evaluator,
)
from nd4jpy._fuse.twins.records cimport ENGINE, OTHER, STANDARD, TWIN, Record, record_of
from nd4jpy._fuse.twins.stack cimport TO_WAIT, stack_is_below
from nd4jpy._ndarray.core cimport Array, assign, bind, element_of, new_array, note_write, view_of, zero_pages
from nd4jpy._ndarray.small cimport has_weak_references, is_writeable

cdef extern from "ownership.h":
    void* pending_handler "&nd_pending_handler"
    void hold_through "nd_hold_through"(cnp.ndarray array, object capsule)
    PyObject* pending_capsule "nd_pending_capsule"(cnp.ndarray array, void (*destructor)(object) noexcept)
    void point_at "nd_point_at"(cnp.ndarray array, char* data)
    void move_memory "nd_move_memory"(cnp.ndarray source, cnp.ndarray target)
    void give_up "nd_give_up"(cnp.ndarray array)
    void reshape_in_place "nd_reshape_in_place"(cnp.ndarray array, Py_ssize_t* shape, Py_ssize_t* strides)
    bint is_weakly_held "nd_is_weakly_held"(PyObject* value)
    char* value_of_scalar "nd_value_of_scalar"(object scalar)
    object PyArray_Scalar(void* data, cnp.dtype dtype, PyObject* base)

cnp.import_array()

cdef enum:
    FEW = 64                # references that are kept before the dead ones are cleared out
    MOST_SPREAD = 4         # times a view's elements, that the array which is borrowed for it may have

cdef object ndarray = np.ndarray, memmap = np.memmap, generic = np.generic, FrameType = types.FrameType
cdef object tool_of = sys.monitoring.get_tool if sys.version_info >= (3, 12) else None
resting_folders = ()

include "promises.pxi"
include "tripwire.pxi"
include "tracing.pxi"


cdef Follower current_follower():
    cdef Queue queue = current_queue()
    if queue.follower is None:
        queue.follower = Follower(queue)
    return <Follower>queue.follower


cdef bint is_debugged() except -1:
    """Whether a debugger or a coverage tool is stepping through the code, where it would see what is pending."""
    return is_traced() or tool_of is not None and (tool_of(0) is not None or tool_of(1) is not None)


cdef bint is_profiling() except -1:
    return is_profiled() or tool_of is not None and tool_of(2) is not None


@cython.final
cdef class Follower:
    def __init__(self, Queue queue):
        self.queue, self.scalars, self.adopted, self.mapped = queue, {}, {}, {}
        self.driven, self.borrowed, self.postponed = [], [], {}
        self.ring = Promise.__new__(Promise)
        self.ring.previous = self.ring.next = <PyObject*>self.ring

    def lose_thread(self):
        """In a forked child, where its thread does not exist."""
        global threads_held_up
        threads_held_up = 0
        self.resume_collector(self.pauses_collector)
        self.stop_waiting()

    # ---- waiting

    cdef bint may_queue(self) except -1:
        return not self.in_callback and (
            self.waiting or not (self.queue.unfused_depth or threads_held_up or is_debugged()))

    cdef int start_waiting(self) except -1:
        if not self.waiting:
            self.waiting = self.queue.owes_arrays = True
            self.adopted_bytes, self.scalars_allowed = 0, FEW
            set_tripwire()
        return 0

    cdef int stop_waiting(self) except -1:
        global threads_holding
        if self.waiting:
            threads_holding -= self.holds_threads
            self.waiting = self.holds_threads = self.queue.owes_arrays = False
            clear_tripwire()
        return 0

    cdef bint hold_idle_threads(self) except -1:
        """Threads that rest in the standard library, as a notebook's and a pool's do, trip the wire when they wake.

        They can wait there for the completion. Gives false if another thread is at work.
        """
        global threads_holding
        if not self.holds_threads:
            self.in_engine += 1
            try:
                frames = frames_of_other_threads()
            finally:
                self.in_engine -= 1
            for frame in frames:
                if record_of(frame.f_code).origin != STANDARD and not frame.f_code.co_filename.startswith(
                        resting_folders):
                    return False
            self.holds_threads = self.waiting  # the collector may have completed everything meanwhile
            threads_holding += self.holds_threads
        return True

    cdef bint begin_fragile(self) noexcept:
        """Keeps finalisers and signal handlers out, since they may complete everything."""
        self.in_engine += 1
        self.in_fragile += 1
        return self.pause_collector()

    cdef void end_fragile(self, bint collecting) noexcept:
        self.in_engine -= 1
        self.in_fragile -= 1
        self.resume_collector(collecting)

    cdef bint pause_collector(self) noexcept:
        cdef bint collecting = PyGC_Disable()
        self.pauses_collector |= collecting
        return collecting

    cdef void resume_collector(self, bint collecting) noexcept:
        if collecting:
            self.pauses_collector = False
            PyGC_Enable()

    cdef int run_postponed(self) except -1:
        global signals_postponed
        while self.postponed and not (self.in_fragile or self.in_blind or self.queue.busy):
            handler, args, kwargs = self.postponed.pop(next(iter(self.postponed)))
            signals_postponed -= 1
            handler(*args, **kwargs)
        return 0

    cdef int complete(self, object reason) except -1:
        """Runs the queue and makes every array an ordinary one. After a signal they may all still be pending."""
        if not self.waiting:
            return self.run_postponed()
        adopted = self.adopted  # freeing its arrays can run finalisers, so that comes last
        cdef bint collecting = self.begin_fragile()
        try:
            self.copy_borrowed()
            forget_dead_scalars(self)
            self.queue.flush(reason)
        finally:
            try:
                if self.waiting and not (self.queue.overdue or self.queue.busy):
                    self.deliver()
            finally:
                self.end_fragile(collecting)
        del adopted
        return self.run_postponed()

    cdef int deliver(self) except -1:
        cdef Promise promise
        cdef Array array
        failure = None
        for selection in self.unsettled():
            try:
                self.settle_shape(selection)
            except (MemoryError, RuntimeError) as error:
                failure = type(error), str(error)
                give_up(selection)
        self.queue.flush("a selection is needed")  # settling one queues the ops that were noted on it
        while self.ring.next != <PyObject*>self.ring:
            promise = <Promise>self.ring.next
            failure = keep_promise(promise) or failure
        for scalar, array in self.scalars.values():
            failure = fill_scalar(scalar, array) or failure
        for array in self.adopted.values():
            array.view.storage.trusted_by = None
        self.adopted = {}
        if self.scalars or self.mapped:
            self.scalars, self.mapped = {}, {}
        note_write()
        self.stop_waiting()
        if failure is not None and failure[0] is MemoryError:  # an interruption is on its way already
            raise MemoryError(failure[1])
        return 0

    cdef bint is_awaited(self, cnp.ndarray array, bint writing) except -1:
        """Whether queued ops have to run before NumPy reads the array, or writes to it."""
        cdef Storage storage
        cdef Extent extent
        if not self.waiting:
            return False
        if promise_of(array) is not None or self.mapped and self.maps_again(root_of(array)):
            return True
        extent = extent_of(array)
        for storage in self.queue.visible:
            if (use_pending(storage) if writing else write_pending(storage)) and meets(extent, storage):
                return True
        return writing and self.is_borrowed(array)

    cdef int await_array(self, cnp.ndarray array, bint writing, object reason) except -1:
        if writing:
            note_write()
        if self.is_awaited(array, writing) or array.descr.hasobject:
            self.complete(reason)
        return 0

    cdef bint is_pending_scalar(self, value) except -1:
        return len(self.scalars) > 0 and isinstance(value, generic) and address_of(value) in self.scalars

    # ---- into the engine

    cdef object admit(self, value, int depth=0):
        """What the engine gets for an argument: stand-ins for arrays and pending scalars, in lists and tuples too.

        A depth of -1 promises that the array will only be read.
        """
        cdef cnp.ndarray array, root
        cdef Promise promise
        cdef Layout layout
        cdef Storage storage
        cdef Array stand_in
        if type(value) is tuple or type(value) is list:
            if depth == MAX_DIMS:
                return value
            if type(value) is tuple and len(<tuple>value) == 2:  # an operator's
                return self.admit((<tuple>value)[0], depth + 1), self.admit((<tuple>value)[1], depth + 1)
            items = [self.admit(item, depth + 1) for item in value]
            return items if type(value) is list else tuple(items)
        if type(value) is not ndarray and type(value) is not memmap:
            return self.scalars[address_of(value)][1] if self.is_pending_scalar(value) else value
        array = <cnp.ndarray>value
        if self.borrowed and depth >= 0:
            self.copy_borrowed(array)
        promise = promise_of(array)
        if promise is not None and promise.zeroed:
            fill_zeros(promise, 2 * cnp.PyArray_SIZE(array) >= promise.array.view.layout.size)
        if promise is not None and promise.ndarray == <PyObject*>array:
            stand_in = promise.array
        else:
            stand_in = self.adopted.get(address_of(array))
        if stand_in is None:
            layout, root = layout_of_ndarray(array), root_of(array)
            if layout.code == FOREIGN or layout.size == 0:
                self.await_array(array, True, "NumPy needs the values")
                return array
            storage = view_of(promise.array if promise is not None else self.adopt(root)).storage
            if promise is None and not (storage.layout.low <= array.data - root.data + layout.low
                                        and array.data - root.data + layout.high <= storage.layout.high):
                root = array
            if root is array:
                stand_in = self.adopt(array)
            else:
                stand_in = new_array(make_view(storage, array.data - root.data, layout), False, False)
                stand_in.original = array
        stand_in._readonly = not cnp.PyArray_ISWRITEABLE(array)
        return stand_in

    cdef Array adopt(self, cnp.ndarray root):
        """All the views of one ndarray share a storage, so that the planner sees exactly how they overlap."""
        cdef Array stand_in = self.adopted.get(address_of(root))
        if stand_in is None:
            if self.maps_again(root):
                self.complete("a file is mapped to memory twice")
            if type(root) is memmap:
                self.mapped[root.filename] = root
            self.start_waiting()
            stand_in = self.adopted[address_of(root)] = new_array(view_of_ndarray(root, True), False, False)
            stand_in.original, stand_in.view.storage.trusted_by = root, self.queue
            self.adopted_bytes += bytes_of(stand_in.view.storage)
        return stand_in

    cdef object borrow(self, value):
        """A stand-in for an ndarray's present values that takes no copy until its memory may change; or None."""
        if type(value) is not ndarray or cnp.PyArray_SIZE(value) < tune.small_size or self.is_awaited(value, False):
            return None
        cdef cnp.ndarray root = value if cnp.PyArray_ISONESEGMENT(value) else root_of(value)
        cdef Layout layout = layout_of_ndarray(value)
        cdef Storage storage
        cdef Py_ssize_t offset = (<cnp.ndarray>value).data - root.data
        if layout.code == FOREIGN or layout.size == 0 or type(root) is not ndarray or not (
                cnp.PyArray_ISONESEGMENT(root) and cnp.PyArray_SIZE(root) <= MOST_SPREAD * layout.size
                and 0 <= offset + layout.low and offset + layout.high <= cnp.PyArray_NBYTES(root)):
            return None
        self.borrowed = [storage for storage in self.borrowed if self.is_on_loan(storage)]
        if len(self.borrowed) >= FEW or self.is_awaited(root, False):
            return None
        storage = view_of_ndarray(root, True).storage
        self.start_waiting()
        storage.trusted_by = self.queue
        self.borrowed.append(storage)
        return new_array(make_view(storage, offset, layout), False, False)

    cdef bint is_on_loan(self, Storage storage) noexcept:
        return storage.handles > 0 or use_pending(storage)

    cdef int copy_borrowed(self, cnp.ndarray overlapping=None) except -1:
        cdef Storage storage
        cdef Py_ssize_t place
        for place in range(len(self.borrowed) - 1, -1, -1):
            storage = self.borrowed[place]
            if overlapping is None or meets(extent_of(overlapping), storage):
                if self.is_on_loan(storage):
                    storage.owner = cnp.PyArray_NewCopy(storage.owner, cnp.NPY_KEEPORDER)
                    storage.data, storage.wrapped = storage.owner.data, False
                del self.borrowed[place]
        return 0

    cdef bint is_borrowed(self, cnp.ndarray array) except -1:
        for storage in self.borrowed:
            if meets(extent_of(array), <Storage>storage):
                return True
        return False

    cdef bint maps_again(self, cnp.ndarray root) except -1:
        """Two maps of one file are aliases, though their addresses differ."""
        return type(root) is memmap and self.mapped.get(root.filename, root) is not root

    cdef int limit_adopted(self) except -1:
        """Completes if the arrays that only the queue keeps alive have come to too much."""
        cdef Array stand_in
        cdef Py_ssize_t dropped = 0
        if self.adopted_bytes > tune.max_retained_bytes or len(self.adopted) > tune.max_queued_ops:
            for stand_in in self.adopted.values():
                if Py_REFCNT(stand_in.original) <= 3:  # the stand-in's, the storage's and this call's
                    dropped += bytes_of(stand_in.view.storage)
            self.adopted_bytes = dropped
            if dropped > tune.max_retained_bytes or len(self.adopted) > tune.max_queued_ops:
                self.complete("the queue is full")
        return 0

    # ---- out of the engine

    cdef object present(self, value):
        """What followed code gets for a result: ndarrays and scalars for stand-ins, in lists and tuples too."""
        cdef Array array, whole
        cdef cnp.ndarray root
        cdef View view
        cdef Storage storage
        if type(value) is tuple or type(value) is list:
            for item in value:
                if isinstance(item, Array) and not (<Array>item).public:
                    return type(value)([self.present(item) for item in value])
        if not isinstance(value, Array) or (<Array>value).public:
            return value
        array = <Array>value
        if array.original is not None:
            return array.original
        if array.shown_as != NULL:
            return <object>array.shown_as
        if array._scalar:
            return self.present_scalar(array)
        view = array.view
        if view is None:
            return self.promise(array)
        storage = view.storage
        cdef bint is_whole = view.offset == 0 and not array._readonly and covers(view.layout, storage.layout)
        if storage.shown_as != NULL:
            root, is_whole = <cnp.ndarray>storage.shown_as, False
        elif storage.owner is None:
            root = self.promise(array if is_whole else new_array(make_view(storage, 0, storage.layout), False, False))
        else:
            root = storage.owner
            is_whole = is_whole and not storage.wrapped
            if not storage.wrapped:  # computed already, so it joins the ordinary arrays
                self.start_waiting()
                if use_pending(storage) and not exposed(storage):
                    self.queue.visible.append(storage)
                whole = self.adopted[address_of(root)] = new_array(make_view(storage, 0, storage.layout), False, False)
                whole.original, storage.wrapped, storage.trusted_by = root, True, self.queue
                self.adopted_bytes += bytes_of(storage)
        if is_whole:
            return root
        shown = array_at(root.data + view.offset, view.layout, not array._readonly, root)
        self.note_view(shown)
        return shown

    cdef object present_scalar(self, Array array):
        cdef View view = array.view
        cdef unsigned long long placeholder[2]
        if view.layout.code == BOOL or not self.queue.blocks(view.storage, False):  # np.True_ cannot be filled in later
            return element_of(view, "Python needs the value")
        memset(placeholder, 255 if view.layout.code >= FLOAT16 else 0, sizeof(placeholder))  # NaN
        scalar = PyArray_Scalar(placeholder, view.layout.dtype, NULL)
        if Py_REFCNT(scalar) > 1:
            return element_of(view, "Python needs the value")
        self.start_waiting()
        if len(self.scalars) >= self.scalars_allowed:
            forget_dead_scalars(self)
            self.scalars_allowed = 2 * len(self.scalars) + FEW
        self.scalars[address_of(scalar)] = scalar, array
        return scalar

    cdef cnp.ndarray promise(self, Array array):
        self.start_waiting()
        return new_promise(array, self.ring)

    cdef View view_for(self, cnp.ndarray array, bint writing):
        """As `admit`, for an array that has kernels and a shape, and is not empty."""
        cdef Promise promise = promise_of(array)
        if promise is not None and promise.ndarray == <PyObject*>array and not promise.zeroed:
            return promise.array.view
        if promise is None and not self.borrowed and cnp.PyArray_BASE(array) == NULL:
            return self.adopt(array).view
        return (<Array?>self.admit(array, 0 if writing else -1)).view

    cdef object present_in(self, View view, PyObject* temporary):
        """A pending ndarray for a new storage. It may be `temporary`, an operand that is about to be dropped."""
        cdef Promise promise = None if temporary == NULL else promise_of(<cnp.ndarray>temporary)
        if promise is None or not (promise.ndarray == temporary and promise.array.view.layout is view.layout
                                   and is_only_promised(<PyObject*>promise.array)
                                   and is_writeable(<cnp.ndarray>temporary)
                                   and not has_weak_references(<cnp.ndarray>temporary)):
            return self.promise(new_array(view, False, False))
        promise.array.view.storage.shown_as, view.storage.shown_as = NULL, temporary
        bind(promise.array, view)
        return <object>temporary

    cdef int note_view(self, value) except -1:
        """Views that NumPy has made of pending arrays will have to be pointed at the memory too."""
        cdef Promise promise
        cdef bint collecting = self.begin_fragile()
        try:
            for view in value if type(value) is tuple or type(value) is list else (value,):
                promise = promise_of(<cnp.ndarray>view) if cnp.PyArray_Check(view) else None
                if promise is not None and promise.ndarray != <PyObject*>view:
                    add_view(promise, view)
        finally:
            self.end_fragile(collecting)
        return 0

    # ---- selections

    cdef bint has_shape(self, cnp.ndarray array) except -1:
        cdef Promise promise = promise_of(array)
        return promise is None or not is_unsettled(promise)

    cdef int settle_shape(self, cnp.ndarray array) except -1:
        """`x[mask]` has no true length until something is about to look at it."""
        cdef Promise promise = promise_of(array) if self.waiting else None
        if promise is not None and is_unsettled(promise):
            collecting = self.begin_fragile()
            try:
                settle(promise)
            finally:
                self.end_fragile(collecting)
        return 0

    cdef list unsettled(self):
        cdef PyObject* link = self.ring.next
        cdef list unsettled = []
        while link != <PyObject*>self.ring:
            if is_unsettled(<Promise>link):
                unsettled.append(<object>(<Promise>link).ndarray)
            link = (<Promise>link).next
        return unsettled


cdef inline size_t address_of(value) noexcept:
    """`id`, without its call and its audit event."""
    return <size_t><PyObject*>value


cdef struct Extent:
    char* low
    char* high


cdef inline Extent extent_of(cnp.ndarray array) noexcept:
    cdef Extent extent = Extent(array.data, array.data + cnp.PyArray_ITEMSIZE(array))
    cdef Py_ssize_t reach
    cdef int axis
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        extent.low, extent.high = extent.low + min(reach, 0), extent.high + max(reach, 0)
    return extent


cdef inline bint meets(Extent extent, Storage storage) noexcept:
    return extent.low < storage.data + storage.layout.high and storage.data + storage.layout.low < extent.high


cdef inline bint covers(Layout layout, Layout whole) noexcept:
    return layout is whole or layout.dtype is whole.dtype and same_layout(layout, whole)


cdef int forget_dead_scalars(Follower follower) except -1:
    if follower.scalars:
        follower.scalars = {key: pair for key, pair in follower.scalars.items() if is_held_elsewhere(pair)}
    return 0


cdef bint is_held_elsewhere(tuple pair) except -1:
    scalar = pair[0]
    return Py_REFCNT(scalar) > 2


cdef object fill_scalar(scalar, Array array):
    """Gives it its value, or else returns why there is none."""
    cdef View view = array.view
    failure = failure_of(view.storage)
    if failure is None:
        memcpy(value_of_scalar(scalar), view.storage.data + view.offset, view.layout.itemsize)
    return failure


cdef object failure_of(Storage storage):
    if storage.failure is None and storage.suspended == WRITTEN:
        return RuntimeError, "this array was never computed"
    return storage.failure
