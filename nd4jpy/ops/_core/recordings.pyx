"""Remembers what an op's Python code queues for inputs of some layouts, and queues that again without running it.

The code is tried on dummies whose writes are still queued. It cannot learn their values without running the queue, so
if the queue has not run, the ops that it left there serve any values.
"""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.long cimport PyLong_AsLongAndOverflow
from libc.string cimport memcmp, memcpy

import numpy as np

from nd4jpy._ndarray import NDArray, core

from nd4jpy._executioner.buffers.controls cimport tune
from nd4jpy._executioner.buffers.layout cimport FOREIGN, Layout, dense_layout
from nd4jpy._executioner.buffers.storage cimport Storage, View, bytes_of, exposed, lazy_view, make_view, write_pending
from nd4jpy._executioner.descriptor.nodes cimport Node, make_node
from nd4jpy._executioner.queueing.queue cimport Queue, current_queue
from nd4jpy._ndarray.core cimport Array, assign, new_array
from nd4jpy._ndarray.small cimport errors_watched

cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(object)

cdef enum:
    MAX_OPS = 256           # in a recording
    MAX_ARRAYS = 64         # among the inputs, or the results
    FIXED_BYTES = 4096      # the most that a recording keeps of an array that the op's code made
    MAX_SPREAD = 4          # times its elements' bytes, that an input may span
    MAX_FAILURES = 2        # a failed trial may cost as much as the op

cdef enum Standing:
    AT_HAND                 # small and ready, so that an op on it runs at once
    WAITING
    FRESH                   # as `core.is_fresh`

cdef object public_class = NDArray
# What code may raise on reading a dummy's ones. The real run then finds any fault of the real values.
cdef tuple complaints = (ValueError, TypeError, LookupError, ArithmeticError, NotImplementedError, MemoryError, Warning)


@cython.final
@cython.no_gc
cdef class Place:
    """A view at an offset from an input, or in a temporary. Those are numbered after the inputs."""
    cdef Py_ssize_t base, offset
    cdef Layout layout


@cython.final
cdef class RecordedOp:
    cdef Node model             # all but its operands
    cdef tuple inputs           # Places, and the Constants and fixed Views that every replay shares
    cdef Place out, aside
    cdef list last_uses         # the temporaries that nothing needs after it


@cython.final
@cython.no_gc
cdef class Result:
    cdef object place           # a Place, a fixed View, or the position of an input that is given back itself
    cdef bint readonly, scalar


cdef inline object located(place, list bases):
    if type(place) is not Place:
        return place
    cdef View base = <View>bases[(<Place>place).base]
    if base.layout is (<Place>place).layout and not (<Place>place).offset:
        return base
    return make_view(base.storage, base.offset + (<Place>place).offset, (<Place>place).layout)


@cython.final
cdef class Recording:
    cdef list replay(self, Queue queue, tuple inputs):
        """Queues the ops on these inputs, and gives the results."""
        cdef list results = [], bases = [(<Array>each).view if type(each) is public_class else None for each in inputs]
        cdef Py_ssize_t base
        cdef RecordedOp op
        cdef Result result
        cdef Array array
        cdef View view
        cdef Node node
        try:
            for layout in self.temporaries:
                view = lazy_view(<Layout>layout)
                bases.append(view)
                view.storage.handles = 1  # in case the queue runs before its last reader has joined
            for op in self.ops:
                node = make_node(op.model.opcode, tuple([located(place, bases) for place in op.inputs]),
                                 <View>located(op.out, bases), op.model.space)
                node.aside = <View>located(op.aside, bases)
                node.divisor, node.function = op.model.divisor, op.model.function
                queue.push(node)
                for base in op.last_uses:
                    (<View>bases[base]).storage.handles -= 1
                    bases[base] = None
            for result in self.results:
                if type(result.place) is int:
                    array = inputs[result.place]
                else:
                    array = new_array(<View>located(result.place, bases), True, result.scalar)
                    array._readonly = result.readonly
                results.append(array)
        finally:
            for base in range(len(inputs), len(bases)):
                if bases[base] is not None:
                    (<View>bases[base]).storage.handles -= 1
        return results


@cython.final
cdef class Recordings:
    """Those of one piece of code, for at most `limit` kinds of input."""

    def __init__(self, Py_ssize_t limit):
        self.entries, self.failures, self.limit = {}, {}, limit

    def __len__(self):
        return len(self.entries)

    cdef object find(self, Queue queue, tuple inputs, Fixed fixed, tuple numbers):
        """The Recording for these inputs and for the `numbers` that the code reads, a trial if one is due, or None."""
        cdef Words words
        if queue.trace is not None or errors_watched() or not write_key(&words, queue, inputs, fixed, numbers):
            return None
        cdef Py_ssize_t size = words.count * sizeof(Py_ssize_t)
        if self.latest is not None and len(self.latest.key) == size \
                and not memcmp(<char*>self.latest.key, words.items, size):
            return self.latest
        key = PyBytes_FromStringAndSize(<char*>words.items, size)
        entry = self.entries.get(key, self)
        if type(entry) is Recording:
            self.latest = <Recording>entry
            return entry
        if entry is False or self.failures.get(fixed, 0) >= MAX_FAILURES:
            return None
        if entry is not None:
            if len(self.entries) >= self.limit:
                self.entries = {}
            self.entries[key] = None
            if not is_all_fixed(inputs, fixed):  # those cannot wait, or each link of a chain would take one more run
                return None
        return Trial(key, queue, inputs, fixed)

    cdef Recording record(self, due, work, bint may_fix):
        """Tries `work(*inputs)`, which gives a list of arrays, and gives None on failure. The queue may have run then.

        Only with `may_fix` can a result be fixed, and so share its memory with those of other replays.
        """
        cdef Queue queue = current_queue()
        cdef Trial trial = due
        if queue.held or queue.nodes and len(queue.nodes) + MAX_OPS > tune.max_queued_ops:
            return None
        cdef Recording recording = trial.run(queue, work)
        if recording is None or recording.fixed_results and not may_fix:
            recording, self.failures[trial.fixed] = None, self.failures.get(trial.fixed, 0) + 1
        elif recording.ops and may_fix and is_all_fixed(trial.inputs, trial.fixed):
            recording = with_small_results_kept(recording, queue, trial.inputs)
        elif recording.ops and trial.at_hand:  # the direct path is quicker than the queue
            recording = None
        if recording is not None:
            recording.key = trial.key
        if trial.key in self.entries:
            self.entries[trial.key] = False if recording is None else recording
        return recording


cdef Standing standing_of(Queue queue, View view) noexcept:
    if write_pending(view.storage):
        return FRESH if view.storage.last_use == view.storage.last_write else WAITING
    return AT_HAND if view.layout.size < tune.small_size and not queue.forced_depth else WAITING


cdef bint write_key(Words* words, Queue queue, tuple inputs, Fixed fixed, tuple numbers) except -1:
    """All that the code can learn without running the queue. False if that does not fit in a key."""
    cdef Py_ssize_t position, axis
    cdef View view
    if len(inputs) >= MAX_ARRAYS:
        return False
    words.count = 0
    put(words, <Py_ssize_t>fixed)
    for position in range(len(inputs)):
        value = inputs[position]
        if type(value) is not public_class:
            put_number(words, value)
            continue
        view = (<Array>value).view
        if view is None or view.layout.code == FOREIGN:
            return False
        put(words, view.layout.code | view.layout.ndim << 8 | (<Array>value)._readonly << 16
            | (<Array>value)._scalar << 17 | view.layout.dtype.type_num << 18)
        if fixed >> position & 1:
            put(words, <Py_ssize_t>view.storage.serial)
            put(words, view.offset)
        elif 0 < bytes_of_layout(view.layout) <= MAX_SPREAD * view.layout.size * view.layout.itemsize + FIXED_BYTES:
            put(words, standing_of(queue, view))
        else:  # no write to an empty dummy could wait, and a sparse one would take far more memory than the op
            return False
        for axis in range(view.layout.ndim):
            put(words, view.layout.shape[axis])
            put(words, view.layout.strides[axis])
    for value in numbers:
        put_number(words, value)
    return words.count <= MAX_WORDS


cdef int put_number(Words* words, value) except -1:
    cdef int overflow = 0
    cdef double real
    cdef Py_ssize_t bits[2]
    put_address(words, type(value))
    if type(value) is float:  # by its bits, since the zeros compare equal and a NaN does not
        real, bits[1] = value, 0
        memcpy(bits, &real, sizeof(double))
        put(words, bits[0])
        put(words, bits[1])
    elif type(value) is int or type(value) is bool:
        put(words, PyLong_AsLongAndOverflow(value, &overflow))
    else:
        overflow = 1
    if overflow:
        give_up(words)
    return 0


cdef Recording with_small_results_kept(Recording recording, Queue queue, tuple inputs):
    """For fixed inputs: a recording that gives the values themselves, if they are few."""
    cdef Result result
    for result in recording.results:
        if type(result.place) is Place and bytes_of_layout(
                recording.temporaries[(<Place>result.place).base - len(inputs)]) > FIXED_BYTES:
            return recording
    cdef list values = recording.replay(queue, inputs)
    for result, value in zip(recording.results, values):
        result.place = (<Array>value).view
        queue.settle((<Array>value).view.storage, False, "the result is kept for later runs")
    recording.anchors += values
    recording.temporaries = recording.ops = ()
    recording.fixed_results = (<Fixed>1 << len(values)) - 1
    return recording


cdef inline Py_ssize_t bytes_of_layout(Layout layout) noexcept:
    return layout.high - layout.low


include "trial.pxi"
