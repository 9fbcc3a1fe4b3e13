"""The steps of a standard LSTM or GRU of n units, forward and backward, with no Python between them.

The samples of a batch never meet, so each thread takes some of them through all the steps, and waits for no other.

Step t fills memo[t + 1], and the first states are in memo[0]. A row of the memo has places of n elements:

    LSTM    the four gates in the weights' order, c, tanh(c), h
    GRU     the three gates with the candidate last, the echo, h

The echo is what the reset gate meets or makes: h's product with the candidate's weights if it `resets_after` that
product, and otherwise the reset h.
"""
cimport numpy as cnp
from libc.string cimport memcpy, memset

import numpy as np

from nd4jpy import _kernels
from nd4jpy._kernels.tables import Kernels

from nd4jpy._executioner.buffers.controls cimport tune
from nd4jpy._executioner.cpu.thread_pool cimport atomic_add, run_job, thread_limit
from nd4jpy._executioner.cpu.tiles cimport divide_up
from nd4jpy._kernels.abi cimport Kernel, Multiplier, Panel

cnp.import_array()

cdef enum:
    CELL = 4                    # places in a row of the memo
    SQUASHED = 5
    ECHO = 3
    SUMS = 4                    # the places that start from the bias, and those of a row of the gradient
    SIGMOID = 10                # the opNums of the two transforms
    TANH = 15
    MOST_ROWS = 48              # of a share, so that its rows stay in cache from the product to the gates
    FETCH_AHEAD = 512

PLACES = {"lstm": 7, "gru": 5}

cdef object tile_loops = _kernels.load("tile_loops"), elementwise = Kernels(_kernels.load("elementwise"))
cdef Py_ssize_t panel_bytes = tile_loops.panel_bytes

ctypedef fused real:
    float
    double

cdef struct Series:             # an array [T, B, ...]. Strides are in bytes
    char* data
    Py_ssize_t step, row, item

cdef struct Factor:             # a matrix as `panels_of` lays it out
    char* panels
    Py_ssize_t depth, columns

cdef struct Run:
    Multiplier multiply
    Kernel sigmoid, tanh
    bint is_lstm, resets_after, is_backward
    Py_ssize_t steps, batch, units, share_rows, next_row
    Py_ssize_t admit, keep, show, reset, update, candidate, h  # where each starts in a row of the memo, in elements
    Factor weights, recurrent, echoing                          # a GRU's candidate has the last to itself
    char* bias
    Series memo, x, of_h, of_c, gradient

cdef struct Block:              # the rows of one share at one step
    char* data
    Series* layout
    Py_ssize_t rows


cdef inline char* place(Series* series, Py_ssize_t step, Py_ssize_t row) noexcept nogil:
    return series.data + step * series.step + row * series.row


cdef inline Block block(Series* series, Py_ssize_t step, Py_ssize_t first, Py_ssize_t rows) noexcept nogil:
    return Block(place(series, step, first), series, rows)


cdef inline char* row_of(Block rows, Py_ssize_t row) noexcept nogil:
    return rows.data + row * rows.layout.row


cdef void add_product(Run* run, Block result, Py_ssize_t to, Block left, Py_ssize_t start,
                      Factor* right) noexcept nogil:
    """Adds to the result's columns from `to` the product of the left ones from `start`."""
    cdef Py_ssize_t i, lanes = panel_bytes // result.layout.item
    cdef Panel panel
    panel.depth, panel.right_step, panel.adds = right.depth, panel_bytes, True
    panel.left_row, panel.left_step, panel.result_row = left.layout.row, left.layout.item, result.layout.row
    for i in range(divide_up(right.columns, lanes)):
        panel.right, panel.columns = right.panels + i * right.depth * panel_bytes, min(lanes, right.columns - i * lanes)
        panel.fetch = <size_t>panel.right + FETCH_AHEAD
        run.multiply(&panel, result.data + to * result.layout.item + i * panel_bytes,
                     left.data + start * left.layout.item, result.rows, 1)


cdef inline void apply(Kernel kernel, void* source, void* target, Py_ssize_t count) noexcept nogil:
    cdef char* operands[2]
    operands[0], operands[1] = <char*>source, <char*>target
    kernel(operands, count)


# One step of a share. `kind` is there for its type alone.

cdef void step_lstm(Run* run, Block present, Block past, real kind) noexcept nogil:
    cdef Py_ssize_t row, i, n = run.units, after = run.candidate + n
    cdef Py_ssize_t admit = run.admit, keep = run.keep, candidate = run.candidate, show = run.show, h = run.h
    cdef real* now
    cdef real* before
    for row in range(present.rows):
        now, before = <real*>row_of(present, row), <real*>row_of(past, row)
        apply(run.sigmoid, now, now, candidate)
        apply(run.tanh, now + candidate, now + candidate, n)
        apply(run.sigmoid, now + after, now + after, SUMS * n - after)
        for i in range(n):
            now[CELL * n + i] = now[keep + i] * before[CELL * n + i] + now[admit + i] * now[candidate + i]
        apply(run.tanh, now + CELL * n, now + SQUASHED * n, n)
        for i in range(n):
            now[h + i] = now[show + i] * now[SQUASHED * n + i]


cdef void step_gru(Run* run, Block present, Block past, real kind) noexcept nogil:
    cdef Py_ssize_t row, i, n = run.units, reset = run.reset, update = run.update, candidate = run.candidate, h = run.h
    cdef real* now
    cdef real* before
    cdef real one = 1
    if run.resets_after:
        add_product(run, present, ECHO * n, past, h, &run.echoing)
    for row in range(present.rows):
        now, before = <real*>row_of(present, row), <real*>row_of(past, row)
        apply(run.sigmoid, now, now, 2 * n)
        if run.resets_after:
            for i in range(n):
                now[candidate + i] += now[reset + i] * now[ECHO * n + i]
        else:
            for i in range(n):
                now[ECHO * n + i] = now[reset + i] * before[h + i]
    if not run.resets_after:
        add_product(run, present, candidate, present, ECHO * n, &run.echoing)
    for row in range(present.rows):
        now, before = <real*>row_of(present, row), <real*>row_of(past, row)
        apply(run.tanh, now + candidate, now + candidate, n)
        for i in range(n):
            now[h + i] = now[update + i] * before[h + i] + (one - now[update + i]) * now[candidate + i]


cdef void go_forward(Run* run, Py_ssize_t first, Py_ssize_t rows, real kind) noexcept nogil:
    cdef Py_ssize_t step, row
    cdef Block present, past
    for step in range(run.steps):
        present, past = block(&run.memo, step + 1, first, rows), block(&run.memo, step, first, rows)
        for row in range(rows):
            memcpy(row_of(present, row), run.bias, SUMS * run.units * sizeof(real))
        add_product(run, present, 0, block(&run.x, step, first, rows), 0, &run.weights)
        add_product(run, present, 0, past, run.h, &run.recurrent)
        if run.is_lstm:
            step_lstm(run, present, past, kind)
        else:
            step_gru(run, present, past, kind)


# The gradient of one step's sums. That of the states is carried back in the gradient's last rows.

cdef void pull_lstm(Run* run, Py_ssize_t step, Py_ssize_t row, real* of_sums, real* carried) noexcept nogil:
    cdef Py_ssize_t i, n = run.units, admit = run.admit, keep = run.keep, candidate = run.candidate, show = run.show
    cdef const real* now = <real*>place(&run.memo, step + 1, row)
    cdef const real* before = <real*>place(&run.memo, step, row)
    cdef const real* given_h = <real*>place(&run.of_h, step, row)
    cdef const real* given_c = <real*>place(&run.of_c, step, row)
    cdef real of_h, of_c, squashed, a, k, g, s, one = 1
    for i in range(n):
        a, k, g, s, squashed = now[admit + i], now[keep + i], now[candidate + i], now[show + i], now[SQUASHED * n + i]
        of_h = carried[i] + given_h[i]
        of_c = carried[n + i] + given_c[i] + of_h * s * (one - squashed * squashed)
        of_sums[keep + i] = of_c * before[CELL * n + i] * k * (one - k)
        of_sums[admit + i], of_sums[candidate + i] = of_c * g * a * (one - a), of_c * a * (one - g * g)
        of_sums[show + i] = of_h * squashed * s * (one - s)
        carried[i], carried[n + i] = 0, of_c * k


cdef void pull_update(Run* run, Py_ssize_t step, Py_ssize_t row, real* of_sums, real* carried) noexcept nogil:
    cdef Py_ssize_t i, n = run.units, update = run.update, candidate = run.candidate
    cdef const real* now = <real*>place(&run.memo, step + 1, row)
    cdef const real* old_h = <real*>place(&run.memo, step, row) + run.h
    cdef const real* given_h = <real*>place(&run.of_h, step, row)
    cdef real of_h, u, g, one = 1
    for i in range(n):
        of_h, u, g = carried[i] + given_h[i], now[update + i], now[candidate + i]
        of_sums[update + i] = of_h * (old_h[i] - g) * u * (one - u)
        of_sums[candidate + i], of_sums[ECHO * n + i], carried[i] = of_h * (one - u) * (one - g * g), 0, of_h * u


cdef void pull_reset(Run* run, Py_ssize_t step, Py_ssize_t row, real* of_sums, real* carried) noexcept nogil:
    cdef Py_ssize_t i, n = run.units, reset = run.reset, candidate = run.candidate
    cdef const real* now = <real*>place(&run.memo, step + 1, row)
    cdef const real* old_h = <real*>place(&run.memo, step, row) + run.h
    cdef real r, of_r, one = 1
    for i in range(n):
        r = now[reset + i]
        if run.resets_after:
            of_r, of_sums[ECHO * n + i] = of_sums[candidate + i] * now[ECHO * n + i], of_sums[candidate + i] * r
        else:
            of_r, carried[i] = of_sums[ECHO * n + i] * old_h[i], carried[i] + of_sums[ECHO * n + i] * r
        of_sums[reset + i] = of_r * r * (one - r)


cdef void go_backward(Run* run, Py_ssize_t first, Py_ssize_t rows, real kind) noexcept nogil:
    cdef Py_ssize_t step, row, echo = ECHO * run.units
    cdef Block of_sums, carried = block(&run.gradient, run.steps, first, rows)
    memset(carried.data, 0, rows * run.gradient.row)
    for step in range(run.steps - 1, -1, -1):
        of_sums = block(&run.gradient, step, first, rows)
        if run.is_lstm:
            for row in range(rows):
                pull_lstm(run, step, first + row, <real*>row_of(of_sums, row), <real*>row_of(carried, row))
        else:
            for row in range(rows):
                pull_update(run, step, first + row, <real*>row_of(of_sums, row), <real*>row_of(carried, row))
            if not run.resets_after:
                add_product(run, of_sums, echo, of_sums, run.candidate, &run.echoing)
            for row in range(rows):
                pull_reset(run, step, first + row, <real*>row_of(of_sums, row), <real*>row_of(carried, row))
            if run.resets_after:
                add_product(run, carried, 0, of_sums, echo, &run.echoing)
        add_product(run, carried, 0, of_sums, 0, &run.recurrent)


cdef void run_share(Run* run, Py_ssize_t first, real kind) noexcept nogil:
    if run.is_backward:
        go_backward(run, first, min(run.share_rows, run.batch - first), kind)
    else:
        go_forward(run, first, min(run.share_rows, run.batch - first), kind)


cdef void run_shares(void* argument, int thread) noexcept nogil:
    cdef Run* run = <Run*>argument
    cdef Py_ssize_t first = atomic_add(&run.next_row, run.share_rows)
    while first < run.batch:
        if run.memo.item == sizeof(float):
            run_share[float](run, first, 0)
        else:
            run_share[double](run, first, 0)
        first = atomic_add(&run.next_row, run.share_rows)


cdef cnp.ndarray panels_of(matrix, Factor* factor):
    """The matrix as [panel, row, lane]. The caller keeps the array for as long as it uses `factor`."""
    cdef Py_ssize_t itemsize = matrix.itemsize, lanes = panel_bytes // itemsize
    factor.depth, factor.columns = matrix.shape
    cdef Py_ssize_t whole = factor.columns // lanes, rest = factor.columns % lanes
    cdef Py_ssize_t size = divide_up(factor.columns, lanes) * factor.depth * lanes
    cdef cnp.ndarray panels = np.empty(size + lanes, matrix.dtype)
    cdef Py_ssize_t skipped = lanes - <size_t>panels.data % panel_bytes // itemsize  # so that no load straddles lines
    panels = panels[skipped : skipped + size].reshape(-1, factor.depth, lanes)
    panels[:whole] = matrix[:, : whole * lanes].reshape(factor.depth, whole, lanes).swapaxes(0, 1)
    if rest:
        panels[whole, :, :rest], panels[whole, :, rest:] = matrix[:, whole * lanes :], 0
    factor.panels = panels.data
    return panels


cdef int require(array, tuple shape, dtype) except -1:
    if array.shape != shape or array.dtype != dtype or not array.size:
        raise ValueError(f"the steps of a layer need {dtype} of shape {shape}, not {array.dtype} of {array.shape}")
    return 0


cdef int describe(Series* series, cnp.ndarray array, tuple shape, dtype, bint is_dense) except -1:
    require(array, shape, dtype)
    if not cnp.PyArray_ISALIGNED(array) or is_dense and not cnp.PyArray_IS_C_CONTIGUOUS(array):
        raise ValueError("the steps of a layer need aligned arrays, and their results in C order")
    series.data, series.step, series.row, series.item = array.data, array.strides[0], array.strides[1], array.strides[2]
    if is_dense:  # an axis of one element may claim any stride
        series.item = cnp.PyArray_ITEMSIZE(array)
        series.row = series.item * array.shape[2]
    return 0


cdef int prepare(Run* run, str order, bint resets_after, memo, recurrent_weights) except -1:
    cdef str kind = memo.dtype.char
    cdef Py_ssize_t n = len(recurrent_weights)
    if order not in ("ruc", "urc") and sorted(order) != sorted("ifco"):
        raise ValueError(f"there are no compiled steps for gates in the order {order!r}")
    run.is_lstm, run.resets_after = len(order) == 4, resets_after
    run.units, run.steps, run.batch, places = n, len(memo) - 1, memo.shape[1], PLACES["lstm" if run.is_lstm else "gru"]
    require(recurrent_weights, (n, len(order) * n), memo.dtype)
    describe(&run.memo, memo, (run.steps + 1, run.batch, places * n), memo.dtype, True)
    run.admit, run.keep, run.show, run.reset, run.update, run.candidate = [order.find(gate) * n for gate in "iforuc"]
    run.h, run.multiply = (places - 1) * n, <Multiplier><size_t>tile_loops.multipliers[kind][0]
    run.sigmoid = <Kernel><size_t>elementwise.of("transform", SIGMOID)[f"{kind}->{kind}"]
    run.tanh = <Kernel><size_t>elementwise.of("transform", TANH)[f"{kind}->{kind}"]
    return 0


cdef int launch(Run* run, recurrent_weights, bint is_backward) except -1:
    """No result depends on the shares."""
    parts = [recurrent_weights] if run.is_lstm else np.split(recurrent_weights, [run.candidate], 1)
    panels = [panels_of(part.T if is_backward else part, &run.echoing if place else &run.recurrent)
              for place, part in enumerate(parts)]
    cdef double work = <double>run.steps * run.batch * run.units * run.units
    cdef int threads = <int>min(<double>min(thread_limit(), run.batch), 1 + work / max(tune.parallel_work, 1))
    run.share_rows = divide_up(run.batch, threads * divide_up(run.batch, threads * MOST_ROWS))
    run.is_backward, run.next_row = is_backward, 0
    with nogil:
        run_job(run_shares, run, threads)
    del panels
    return 0


def forward(str order not None, bint resets_after, memo, x, weights, recurrent_weights, bias, h, c=None):
    """Fills the memo. `order` spells the gates, as "ifco" and "ruc" do. The bias has four places, a GRU's echo last.

    All the arrays are of one float type, and none is empty.
    """
    cdef Run run
    prepare(&run, order, resets_after, memo, recurrent_weights)
    x = np.require(x, requirements="A")
    describe(&run.x, x, (run.steps, run.batch, len(weights)), memo.dtype, False)
    require(weights, (len(weights), len(order) * run.units), memo.dtype)
    require(bias, (SUMS * run.units,), memo.dtype)
    cdef cnp.ndarray dense_bias = np.ascontiguousarray(bias), panels = panels_of(weights, &run.weights)
    run.bias = dense_bias.data
    first = memo[0].reshape(run.batch, -1, run.units)
    first[:, :-1], first[:, -1] = 0, h
    if run.is_lstm:
        first[:, <int>CELL] = c
    launch(&run, recurrent_weights, False)
    del panels


def backward(str order not None, bint resets_after, gradient, memo, recurrent_weights, of_h, of_c=None):
    """Fills `gradient` [T + 1, B, 4 n], given those of every h and c.

    Row t is the gradient of that step's first four places. The last starts with that of the first h, and then of c.
    """
    cdef Run run
    prepare(&run, order, resets_after, memo, recurrent_weights)
    shape, of_h = (run.steps, run.batch, run.units), np.require(of_h, requirements="CA")
    describe(&run.of_h, of_h, shape, memo.dtype, True)
    if run.is_lstm:
        of_c = np.require(of_c, requirements="CA")
        describe(&run.of_c, of_c, shape, memo.dtype, True)
    describe(&run.gradient, gradient, (run.steps + 1, run.batch, SUMS * run.units), memo.dtype, True)
    launch(&run, recurrent_weights, True)
