"""The loop over a schedule's ops, each of which takes the shortest way to the queue that it has.

A value is fixed if it depends only on constants and shapes. Recordings keep the small ones, so that shape arithmetic
is done once for each set of shapes.
"""
cimport cython
from cpython.dict cimport PyDict_Next
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.string cimport memcpy

from nd4jpy._ndarray import NDArray, core

from nd4jpy._executioner.buffers.controls cimport count
from nd4jpy._executioner.queueing.queue cimport Queue, current_queue
from nd4jpy._ndarray.core cimport call_ufunc
from nd4jpy.ops._core.recordings cimport Fixed, Recording, Recordings, is_all_fixed

cdef enum:
    MAX_RECORDINGS = 32     # of one step

cdef object declined = core.DECLINED, public_class = NDArray


@cython.final
cdef class Shortcuts:
    """The ways round an op's `forward`, which hold for as long as its attributes stay as they were."""
    cdef tuple attributes
    cdef object ufunc
    cdef Recordings recordings
    cdef Fixed read         # the inputs that must be fixed for there to be a recording
    cdef object trial       # that the latest run found due

    def __init__(self, op, bint replayable):
        self.attributes = tuple(vars(op).values())
        if replayable and "forward" not in vars(op) and len(op.args) < 8 * sizeof(Fixed):
            self.read = sum(2 ** position for position in range(len(op.args))[op._read_inputs])
            self.ufunc, self.recordings = op._forward_ufunc(), Recordings(MAX_RECORDINGS)

    cdef bint suit(self, dict state) noexcept:
        cdef Py_ssize_t cursor = 0, position = 0
        cdef PyObject* value
        if len(state) != len(self.attributes):
            return False
        while PyDict_Next(state, &cursor, NULL, &value):
            if value != <PyObject*>self.attributes[position]:
                return False
            position += 1
        return True


@cython.final
cdef class Step:
    """An op, the slots of its inputs and of its outputs, and the slots that nothing reads after it."""
    cdef readonly object op
    cdef readonly list inputs, outputs, finished
    cdef bint replayable
    cdef dict state
    cdef Shortcuts shortcuts

    def __init__(self, op, list inputs, list outputs, bint replayable):
        self.op, self.inputs, self.outputs, self.finished = op, inputs, outputs, []
        self.replayable, self.state = replayable, vars(op)

    @property
    def recordings(self):
        """What the step remembers of its runs, or None."""
        return None if self.shortcuts is None else self.shortcuts.recordings

    cdef tuple operands(self, list values):
        cdef tuple operands = PyTuple_New(len(self.inputs))
        cdef Py_ssize_t position
        for position in range(len(self.inputs)):
            value = values[<Py_ssize_t>self.inputs[position]]
            Py_INCREF(value)
            PyTuple_SET_ITEM(operands, position, value)
        return operands

    cdef object forward(self, Queue queue, tuple operands, const char* is_fixed, Fixed* fixed_results):
        cdef Shortcuts shortcuts = self.shortcuts
        cdef Py_ssize_t position
        cdef Fixed fixed = 0
        cdef bint varies = False
        if shortcuts is None or not shortcuts.suit(self.state):
            shortcuts = self.shortcuts = Shortcuts(self.op, self.replayable)
        if shortcuts.recordings is None:
            return self.op.forward(*operands)
        for position in range(len(operands)):
            if is_fixed[<Py_ssize_t>self.inputs[position]]:
                fixed |= <Fixed>1 << position
            elif type(operands[position]) is public_class:
                varies = True
            else:
                return self.op.forward(*operands)
        if shortcuts.read & ~fixed:
            return self.op.forward(*operands)
        if varies and shortcuts.ufunc is not None:
            result = call_ufunc(shortcuts.ufunc, operands)
            return self.op.forward(*operands) if result is declined else (result,)
        recording = shortcuts.recordings.find(queue, operands, fixed, ())
        if recording is not None and type(recording) is not Recording:
            if not is_all_fixed(operands, fixed):
                return self.forward_before(recording, shortcuts, queue, operands)
            recording = shortcuts.recordings.record(recording, self.op.forward, True)
        if recording is None:
            return self.op.forward(*operands)
        fixed_results[0] = (<Recording>recording).fixed_results
        return (<Recording>recording).replay(queue, operands)

    cdef object forward_before(self, trial, Shortcuts shortcuts, Queue queue, tuple operands):
        """Runs `forward`, and keeps the trial for later unless that showed it to be hopeless."""
        cdef list nodes = queue.nodes
        cdef Py_ssize_t fallbacks = count.fallbacks
        results = self.op.forward(*operands)
        if queue.nodes is nodes and count.fallbacks == fallbacks:
            shortcuts.trial = trial
        return results


def record_steps(list steps):
    """Runs the trials that are due, if nothing is queued.

    One that fails runs the queue. Amid a graph that would cut a pass, which can change the last bit of a sum.
    """
    cdef Queue queue = current_queue()
    cdef Shortcuts shortcuts
    cdef Step step
    if queue.nodes:
        return
    for step in steps:
        shortcuts = step.shortcuts
        if shortcuts is not None and shortcuts.trial is not None and shortcuts.suit(step.state):
            trial, shortcuts.trial = shortcuts.trial, None
            if shortcuts.recordings.record(trial, step.op.forward, True) is None:
                queue.flush("a trial left ops that nothing reads")


def run_steps(list steps, list values, bytes constant, evaluate, watch, dict watched, blame):
    """Queues the steps, whose values are in `values`. `constant` has a byte for each slot, which says whether it is.

    `evaluate(op, inputs)`, if given, stands for `op.forward`. Then `watch(watched[slot], value)`, if given, replaces
    the values of some slots. `blame(error, op)` is told of an error before it is raised.
    """
    cdef Queue queue = current_queue()
    cdef Py_ssize_t position, slot
    cdef Fixed fixed_results
    cdef Step step
    cdef char* is_fixed = <char*>PyMem_Malloc(len(constant) + 1)
    if is_fixed == NULL:
        raise MemoryError
    memcpy(is_fixed, <char*>constant, len(constant))
    try:
        for step in steps:
            fixed_results = 0
            try:
                if evaluate is None:
                    results = step.forward(queue, step.operands(values), is_fixed, &fixed_results)
                else:
                    results = evaluate(step.op, list(step.operands(values)))
            except Exception as error:
                blame(error, step.op)
                raise
            if len(results) != len(step.outputs):
                raise ValueError(f"{step.op.op_name} gave {len(results)} outputs instead of {len(step.outputs)}")
            for position in range(len(step.outputs)):
                slot = step.outputs[position]
                values[slot] = results[position]
                is_fixed[slot], fixed_results = fixed_results & 1, fixed_results >> 1
                if watch is not None and slot in watched:
                    values[slot] = watch(watched[slot], values[slot])
            results = None
            for slot in step.finished:
                values[slot] = None
    finally:
        PyMem_Free(is_fixed)
