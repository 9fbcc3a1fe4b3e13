"""Loops of the ops that are not elementwise: sliding windows over images, the histogram and searches.

Images come as planes, one for each sample and channel. A `Window` is given for the rows and for the columns. Callers
keep its fields below 2**31, so no index here overflows, and make strides and dilations positive.
"""

from libc.math cimport INFINITY, fabs, isfinite, pow, sqrt
from libc.stdint cimport int64_t, uint8_t

ctypedef fused real:
    float
    double

ctypedef fused number:
    float
    double
    int64_t

ctypedef struct Window:
    Py_ssize_t size, stride, padding, dilation

# Window positions, or taps within one window, from `start` up to `stop`.
ctypedef struct Span:
    Py_ssize_t start, stop

cdef enum:
    MAXIMUM, AVERAGE, P_NORM


cdef inline Span inside(Py_ssize_t offset, Py_ssize_t step, Py_ssize_t count, Py_ssize_t length) noexcept nogil:
    """The k below `count` for which offset + k * step lies in [0, length)."""
    cdef Span span
    if offset >= 0 and offset + (count - 1) * step < length:  # the usual case, without a division
        span.start, span.stop = 0, count
        return span
    span.stop = min(count, (length - 1 - offset) // step + 1) if offset < length else 0
    span.start = min(span.stop, (step - 1 - offset) // step) if offset < 0 else 0
    return span


def im2col(const number[:, :, ::1] images, number[:, :, :, :, ::1] columns, Window down, Window across):
    """Copy each window's elements into `columns`, with zeros for the padding."""
    cdef Py_ssize_t plane, i, j, r, q, top, left
    cdef Span rows, within
    with nogil:
        for plane in range(columns.shape[0]):
            for i in range(columns.shape[1]):
                top = i * down.dilation - down.padding
                rows = inside(top, down.stride, columns.shape[3], images.shape[1])
                for j in range(columns.shape[2]):
                    left = j * across.dilation - across.padding
                    within = inside(left, across.stride, columns.shape[4], images.shape[2])
                    for r in range(columns.shape[3]):
                        for q in range(columns.shape[4]):
                            columns[plane, i, j, r, q] = 0
                        if not rows.start <= r < rows.stop:
                            continue
                        for q in range(within.start, within.stop):
                            columns[plane, i, j, r, q] = images[plane, top + r * down.stride, left + q * across.stride]


def col2im(const number[:, :, :, :, ::1] columns, number[:, :, ::1] images, Window down, Window across):
    """Add each element of `columns` to the pixel that `im2col` would take it from."""
    cdef Py_ssize_t plane, i, j, r, q, top, left
    cdef Span rows, within
    with nogil:
        for plane in range(columns.shape[0]):
            for i in range(columns.shape[1]):
                top = i * down.dilation - down.padding
                rows = inside(top, down.stride, columns.shape[3], images.shape[1])
                for j in range(columns.shape[2]):
                    left = j * across.dilation - across.padding
                    within = inside(left, across.stride, columns.shape[4], images.shape[2])
                    for r in range(rows.start, rows.stop):
                        for q in range(within.start, within.stop):
                            images[plane, top + r * down.stride, left + q * across.stride] += columns[plane, i, j, r, q]


cdef inline void combine(
    double* totals, const real* values, Py_ssize_t count, Py_ssize_t step, bint is_maximum
) noexcept nogil:
    """Fold every `step`th value into `totals`. Pointers, so that a caller's constant step lets the loop vectorise."""
    cdef Py_ssize_t simd_index
    cdef double value, total
    if is_maximum:
        for simd_index in range(count):
            value, total = values[simd_index * step], totals[simd_index]
            total = value if value > total else total
            totals[simd_index] = value if value != value else total
    else:
        for simd_index in range(count):
            totals[simd_index] += values[simd_index * step]


def pool(
    const real[:, :, ::1] images, real[:, :, ::1] pooled, double[:, ::1] scratch, Window down, Window across, int kind,
    double extra
):
    """Reduce each window's pixels: first down the rows, which are contiguous, and then across.

    `scratch` has two rows, each as long as a row of `images` and of `pooled`, and at least 1.
    """
    cdef Py_ssize_t plane, i, j, r, q, row, left, count, width = images.shape[2], places = pooled.shape[2]
    cdef Span taps, within
    cdef bint is_maximum = kind == MAXIMUM
    cdef double value, nothing = -INFINITY if is_maximum else 0
    cdef double* by_column = &scratch[0, 0]
    cdef double* totals = &scratch[1, 0]
    with nogil:
        for plane in range(pooled.shape[0]):
            for r in range(pooled.shape[1]):
                for q in range(scratch.shape[1]):
                    by_column[q] = totals[q] = nothing
                taps = inside(r * down.stride - down.padding, down.dilation, down.size, images.shape[1])
                for i in range(taps.start, taps.stop if width else 0):
                    row = r * down.stride - down.padding + i * down.dilation
                    if kind != P_NORM:
                        combine(by_column, &images[plane, row, 0], width, 1, is_maximum)
                        continue
                    for q in range(width):
                        value = fabs(images[plane, row, q])
                        by_column[q] += value * value if extra == 2 else pow(value, extra)

                for j in range(across.size):
                    left = j * across.dilation - across.padding
                    within = inside(left, across.stride, places, width)
                    left, count = left + within.start * across.stride, within.stop - within.start
                    if not count:
                        continue
                    if across.stride == 1:
                        combine(totals + within.start, by_column + left, count, 1, is_maximum)
                    elif across.stride == 2:
                        combine(totals + within.start, by_column + left, count, 2, is_maximum)
                    else:
                        combine(totals + within.start, by_column + left, count, across.stride, is_maximum)

                for q in range(0 if is_maximum else places):
                    if kind == P_NORM:
                        totals[q] = sqrt(totals[q]) if extra == 2 else pow(totals[q], 1 / extra)
                    elif extra:
                        totals[q] /= down.size * across.size
                    else:
                        within = inside(q * across.stride - across.padding, across.dilation, across.size, width)
                        totals[q] /= (taps.stop - taps.start) * (within.stop - within.start)
                for q in range(places):
                    pooled[plane, r, q] = <real>totals[q]


def finite_range(const real[::1] values):
    """The smallest and the largest finite value."""
    cdef double low = INFINITY, high = -INFINITY
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            if isfinite(values[i]):
                low, high = min(low, values[i]), max(high, values[i])
    return (low, high) if low <= high else (0.0, 0.0)


def histogram(const real[::1] values, int64_t[::1] counts, double low, double high):
    """Add each value but NaN to its bin's count. Values outside the range go to the end bins."""
    cdef Py_ssize_t i, last = counts.shape[0] - 1
    # Halving is exact, and keeps the difference of two huge bounds finite.
    cdef double scale = 1.0 if isfinite(high - low) else 0.5
    cdef double width = (high * scale - low * scale) / counts.shape[0], place
    with nogil:
        for i in range(values.shape[0]):
            if values[i] == values[i]:
                place = (values[i] * scale - low * scale) / width
                counts[last if place >= last else <Py_ssize_t>place if place > 0 else 0] += 1


cdef inline Py_ssize_t find_in_row(const uint8_t* row, Py_ssize_t length, bint from_end) noexcept nogil:
    cdef Py_ssize_t i, start, done = 0
    cdef uint8_t seen
    while length - done >= 64:  # whole blocks without a hit are skipped by a loop that vectorises
        start, seen = length - done - 64 if from_end else done, 0
        for i in range(64):
            seen |= row[start + i]
        if seen:
            break
        done += 64
    for i in range(done, length):
        if row[length - 1 - i if from_end else i]:
            return length - 1 - i if from_end else i
    return -1


def find_true(const uint8_t[:, :, ::1] mask, int64_t[:, ::1] found, bint from_end):
    """The first or last position along the middle axis at which `mask` is set, or -1."""
    cdef Py_ssize_t outer, step, place, inner, left, length = mask.shape[1], width = mask.shape[2]
    with nogil:
        for outer in range(mask.shape[0]):
            if width == 1 and length:
                found[outer, 0] = find_in_row(&mask[outer, 0, 0], length, from_end)
                continue
            for inner in range(width):
                found[outer, inner] = -1
            left = width
            for step in range(length):
                place = length - 1 - step if from_end else step
                for inner in range(width):
                    if found[outer, inner] < 0 and mask[outer, place, inner]:
                        found[outer, inner] = place
                        left -= 1
                if not left:
                    break
