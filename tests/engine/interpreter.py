"""A second back end: runs a grid descriptor and its bindings in NumPy, one op at a time.

It computes in memory of its own, laid out as the descriptor says, so a wrong flag or alias group changes its answers.
"""

from contextlib import contextmanager

import numpy as np

from nd4jpy._executioner import current_queue, flush
from nd4jpy._executioner.descriptor.decoding import ConstantOperand, decode


def interpolate(table, x):
    knots, heights, _ = table[:-2].reshape(3, -1)
    return np.interp(x, knots, heights, *table[-2:])


def bin_of(edges, x):
    places = np.where(x == edges[-1], len(edges) - 1, np.searchsorted(edges, x, "right")) - 1
    return np.where(places < len(edges) - 1, places, -1)


def scattered(length, places, weights=1):
    inside, totals = (places >= 0) & (places < length), np.zeros(length, np.result_type(weights))
    np.add.at(totals, places[inside], np.broadcast_to(weights, places.shape)[inside])
    return totals


def from_parts(real, imaginary):
    return np.stack(np.broadcast_arrays(real, imaginary), -1).view(np.result_type(real, 1j))[..., 0]


# By (family, opNum). A row that names a ufunc needs no entry.
MAPS = {("pairwise", 1): np.array, ("transform", 1032): np.array, ("transform", 1033): np.where,
        ("engine", 0): np.array, ("engine", 1): np.real, ("engine", 2): np.imag, ("engine", 3): from_parts}
LOOKUPS = {("engine", 4): np.take, ("engine", 5): np.searchsorted, ("engine", 7): interpolate,
           ("engine", 6): lambda table, x: np.searchsorted(table, x, "right"), ("engine", 8): bin_of}
SCATTERS = {("engine", 9), ("engine", 10)}
FOLDS = {("reduce", 0): np.sum, ("reduce", 1): np.sum, ("reduce", 3): np.max, ("reduce", 4): np.min,
         ("reduce", 8): np.prod, ("reduce", 20): np.any, ("reduce", 21): np.all,
         ("index_reduce", 0): np.argmax, ("index_reduce", 1): np.argmin}
SCANS = {("transform", 2001): np.add, ("transform", 2003): np.maximum, ("transform", 2004): np.minimum,
         ("transform", 2008): np.multiply}


def load(buffers, bindings):
    """For each buffer, a stretch of bytes and the place of its first element there."""
    ends = {}
    for number, buffer in enumerate(buffers):
        origin = buffer.alias_offset if buffer.alias_group else -buffer.low
        ends[buffer.alias_group or -number] = max(ends.get(buffer.alias_group or -number, 0), origin + buffer.high)
    stretches, places = {key: np.full(end, 0xA5, np.uint8) for key, end in ends.items()}, []
    for number, buffer in enumerate(buffers):
        stretch = stretches[buffer.alias_group or -number]
        origin = buffer.alias_offset if buffer.alias_group else -buffer.low
        if "has_memory" in buffer.flags:
            stretch[origin + buffer.low : origin + buffer.high] = bindings.memory(number)
        places.append((stretch, origin))
    return places


def result_of(op, inputs, aside):
    row = op.opcode.row
    key, shape = (row.family, row.op_num), op.space.shape_tuple
    table = inputs.pop() if key in LOOKUPS else None
    inputs = [np.broadcast_to(x, shape).astype(letter) for x, letter in zip(inputs, op.opcode.signature, strict=False)]
    if key in LOOKUPS:
        return LOOKUPS[key](table, *inputs)
    if key in SCATTERS:
        return scattered(op.out.layout.size, *inputs)
    if key not in FOLDS and key not in SCANS:
        return (MAPS.get(key) or getattr(np._core.umath, row.ufunc))(*inputs)
    kept = op.out.layout.shape_tuple if aside is None else aside.shape
    axes = tuple(axis for axis in range(len(shape)) if kept[axis] != shape[axis])
    if key in SCANS:
        return SCANS[key].accumulate(inputs[0], *axes) if axes else inputs[0]
    merged = np.moveaxis(inputs[0], axes, range(-len(axes), 0)).reshape(*kept, -1)
    totals = FOLDS[key](merged, -1)
    return totals if op.divisor == 1 else totals / np.float64(op.divisor)


def interpret(descriptor, bindings):
    ops, buffers = decode(descriptor)
    places = load(buffers, bindings)

    def value(operand):
        if isinstance(operand, ConstantOperand):
            return bindings.constant(operand.slot)
        (stretch, origin), layout = places[operand.buffer], operand.layout
        if "counts" in buffers[operand.buffer].flags:
            stretch = np.arange(len(stretch) // layout.itemsize, dtype=layout.dtype)
        if not layout.size:
            return np.empty(layout.shape_tuple, layout.dtype)
        return np.ndarray(layout.shape_tuple, layout.dtype, stretch, origin + operand.offset, layout.strides_tuple)

    for index, op in enumerate(ops):
        out, inputs = value(op.out), [value(operand) for operand in op.inputs]
        if bindings.function(index):
            bindings.function(index)(out, *inputs)
        else:
            out[...] = np.asarray(result_of(op, inputs, op.aside and value(op.aside))).astype(op.opcode.dtype)
    for number, (buffer, (stretch, origin)) in enumerate(zip(buffers, places, strict=True)):
        if {"kept", "written"} <= buffer.flags:
            bindings.memory(number)[:] = stretch[origin + buffer.low : origin + buffer.high]


@contextmanager
def interpreted(back_end=interpret):
    """This thread's batches go to the interpreter instead of the planner and the kernels."""
    flush()
    current_queue().back_end = back_end
    try:
        yield
        flush()
    finally:
        current_queue().back_end = None
