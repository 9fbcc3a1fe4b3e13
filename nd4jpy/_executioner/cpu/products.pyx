"""Matrix products on our own threads, for the shapes that BLAS serves badly.

BLAS copies both factors into panels first. With a few rows on the left that costs as much as multiplying, so here the
right factor is read in place. A convolution's right factor is a view of windows, from which panels are filled directly.
"""
cimport numpy as cnp
from libc.string cimport memset

from nd4jpy import _kernels

from nd4jpy._executioner.buffers.controls cimport count, tune
from nd4jpy._executioner.buffers.layout cimport MAX_DIMS
from nd4jpy._executioner.buffers.memory cimport give_block, take_block
from nd4jpy._executioner.cpu.thread_pool cimport atomic_add, run_job, thread_limit
from nd4jpy._executioner.cpu.tiles cimport divide_up
from nd4jpy._kernels.abi cimport INTO_L2, Multiplier, Packer, Panel, prefetch

cnp.import_array()

cdef enum:
    PACKED_DEPTH = 256          # rows of a panel, so that the left factor's tile stays in L1
    PACKED_BYTES = 128 << 10    # of the panels that stay in L2 together; or, in place, of the results
    DEPTH_IN_PLACE = 32         # each of these rows is a stream from memory
    STRETCH = 1024              # of those rows, before their sum joins the result
    BYTES_AHEAD = 256           # by which the prefetches lead in each stream
    ROWS_IN_PLACE = 32          # with more on the left, packing repays itself
    PANELS_BYTES = PACKED_BYTES + PACKED_BYTES // PACKED_DEPTH  # each has a spare row, for its last store
    MOST_PACKED_COLUMNS = PACKED_BYTES // PACKED_DEPTH // 4
    SLAB = 32                   # rows that are packed into all the panels at once, so that each is read as a stream
    LEAST_ROWS = 96             # of a share, since each share of the rows packs the same panels
    LEAST_PANELS = 3            # likewise, since each share of the columns reads the same left factor
    SHARES_A_THREAD = 4
    MULTIPLICATIONS_AN_ADDITION = 4     # in `parallel_work`, which counts additions that go through memory

_tile_loops = _kernels.load("tile_loops")
cdef Py_ssize_t panel_bytes = _tile_loops.panel_bytes, tile_rows = _tile_loops.panel_tile_rows

cdef struct Product:
    Multiplier multiply
    Packer pack
    char* data[3]               # the result, the left factor and the right one
    Py_ssize_t strides[3][<int>MAX_DIMS]    # along the result's axes, or the depth in place of the one that it lacks
    Py_ssize_t* batch_shape
    int batch_axes
    Py_ssize_t rows, depth, columns, itemsize
    Py_ssize_t* depth_offsets   # in the right factor
    Py_ssize_t* column_shape    # of that factor's last axes
    Py_ssize_t* column_strides
    int column_axes
    char* right_end
    bint in_place, has_distant_rows
    Py_ssize_t share_rows, share_columns, row_shares, column_shares, shares, next_share
    char* panels                # PANELS_BYTES for each thread


ctypedef fused real:
    float
    double


cdef void add_rows(real* target, Py_ssize_t target_row, const real* source, Py_ssize_t rows,
                   Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t row, i
    for row in range(rows):
        for i in range(width):
            target[i] += source[row * width + i]
        target = <real*>(<char*>target + target_row)


cdef void multiply_in_place(Product* product, Panel* panel, char** data, Py_ssize_t rows, Py_ssize_t first,
                            Py_ssize_t width, char* spare) noexcept nogil:
    """`width` is a whole number of panels. Stretches of the depth are summed apart, to be as accurate as BLAS."""
    cdef Py_ssize_t stretch, result_row = panel.result_row
    cdef char* result = data[0] + first * product.itemsize
    cdef char* right = data[2] + first * product.itemsize
    multiply_stretch(product, panel, result, data[1], right, rows, width, 0)
    panel.result_row = width * product.itemsize
    for stretch in range(1, divide_up(product.depth, STRETCH)):
        multiply_stretch(product, panel, spare, data[1], right, rows, width, stretch * STRETCH)
        if product.itemsize == 4:
            add_rows(<float*>result, result_row, <float*>spare, rows, width)
        else:
            add_rows(<double*>result, result_row, <double*>spare, rows, width)
    panel.result_row = result_row


cdef void multiply_stretch(Product* product, Panel* panel, char* result, char* left, char* right, Py_ssize_t rows,
                           Py_ssize_t width, Py_ssize_t done) noexcept nogil:
    cdef Py_ssize_t end = width * product.itemsize, lead = min(BYTES_AHEAD, end)
    cdef Py_ssize_t step = product.strides[2][product.batch_axes], stop = min(done + STRETCH, product.depth)
    cdef Py_ssize_t depth = DEPTH_IN_PLACE // (2 if rows <= tile_rows else 1)  # memory does better with fewer streams
    panel.right_step, panel.columns, panel.adds = step, panel_bytes // product.itemsize, False
    while done < stop:
        panel.depth, panel.right = min(depth, stop - done), right + done * step
        panel.fetch = <size_t>panel.right + lead
        product.multiply(panel, result, left + done * panel.left_step, rows, (end - lead) // panel_bytes)
        # The last panels prefetch the first ones of the next rows.
        panel.fetch, panel.right = <size_t>panel.right + depth * step, panel.right + end - lead
        product.multiply(panel, result + end - lead, left + done * panel.left_step, rows, lead // panel_bytes)
        done, panel.adds = done + depth, True


cdef void list_columns(Py_ssize_t* offsets, Product* product, Py_ssize_t first, Py_ssize_t width) noexcept nogil:
    cdef int axis, last = product.column_axes - 1
    cdef Py_ssize_t i, rest, left_in_row = 0
    for i in range(width):
        if left_in_row:
            offsets[i] = offsets[i - 1] + product.column_strides[last]
        else:
            offsets[i], rest = 0, first + i
            left_in_row = product.column_shape[last] - rest % product.column_shape[last]
            for axis in range(last, -1, -1):
                offsets[i] += rest % product.column_shape[axis] * product.column_strides[axis]
                rest //= product.column_shape[axis]
        left_in_row -= 1


cdef void multiply_packed(Product* product, Panel* panel, char** data, Py_ssize_t rows, Py_ssize_t first,
                          Py_ssize_t width, char* panels) noexcept nogil:
    cdef Py_ssize_t lanes = panel_bytes // product.itemsize, across = divide_up(width, lanes)
    cdef Py_ssize_t depth = divide_up(product.depth, divide_up(product.depth, PACKED_DEPTH))
    cdef Py_ssize_t done = 0, row, slab, i
    cdef Py_ssize_t slab_rows = SLAB if product.has_distant_rows else depth
    cdef Py_ssize_t columns[<int>MOST_PACKED_COLUMNS]
    cdef char* left
    list_columns(columns, product, first, width)
    panel.right_step = panel_bytes
    while done < product.depth:
        panel.depth, panel.adds = min(depth, product.depth - done), done > 0
        for slab in range(divide_up(panel.depth, slab_rows)):
            row = slab * slab_rows
            for i in range(across):
                product.pack(panels + (i * (depth + 1) + row) * panel_bytes, data[2],
                             product.depth_offsets + done + row, min(slab_rows, panel.depth - row),
                             columns + i * lanes, min(lanes, width - i * lanes), product.right_end - data[2])
        row = 0
        while row < rows:
            left = data[1] + row * panel.left_row + done * panel.left_step
            for i in range(across):
                if panel.left_step == product.itemsize:
                    fetch_rows(left + tile_rows * panel.left_row, panel, i, across)
                panel.right = panels + i * (depth + 1) * panel_bytes
                panel.columns, panel.fetch = min(lanes, width - i * lanes), <size_t>panel.right + 2 * BYTES_AHEAD
                product.multiply(panel, data[0] + row * panel.result_row + (first + i * lanes) * product.itemsize, left,
                                 min(tile_rows, rows - row), 1)
            row += tile_rows
        done += depth


cdef inline void fetch_rows(char* left, Panel* panel, Py_ssize_t row, Py_ssize_t step) noexcept nogil:
    """One panel's part of the left factor's next tile."""
    cdef Py_ssize_t line
    while row < tile_rows:
        for line in range(panel.depth * panel.left_step // 64 + 1):
            prefetch(<size_t>left + row * panel.left_row + 64 * line, INTO_L2)
        row += step


cdef void run_share(Product* product, Py_ssize_t share, char* panels) noexcept nogil:
    cdef Py_ssize_t row = share % product.row_shares * product.share_rows
    cdef Py_ssize_t first = share // product.row_shares % product.column_shares * product.share_columns
    cdef Py_ssize_t item = share // (product.row_shares * product.column_shares), whole = 0
    cdef Py_ssize_t rows = min(product.share_rows, product.rows - row)
    cdef Py_ssize_t width = min(product.share_columns, product.columns - first)
    cdef char* data[3]
    cdef Panel panel
    cdef int axis, i
    for i in range(3):
        data[i] = product.data[i] + (row * product.strides[i][product.batch_axes] if i < 2 else 0)
    for axis in range(product.batch_axes - 1, -1, -1):
        for i in range(3):
            data[i] += item % product.batch_shape[axis] * product.strides[i][axis]
        item //= product.batch_shape[axis]
    panel.result_row = product.strides[0][product.batch_axes]
    panel.left_row, panel.left_step = product.strides[1][product.batch_axes], product.strides[1][product.batch_axes + 1]
    if product.in_place:
        whole = width - width % (panel_bytes // product.itemsize)
        multiply_in_place(product, &panel, data, rows, first, whole, panels)
    if whole < width:
        multiply_packed(product, &panel, data, rows, first + whole, width - whole, panels)


cdef void run_shares(void* argument, int thread) noexcept nogil:
    cdef Product* product = <Product*>argument
    cdef Py_ssize_t share = atomic_add(&product.next_share, 1)
    cdef char* panels = product.panels + thread * PANELS_BYTES
    cdef Py_ssize_t lanes = panel_bytes // product.itemsize
    cdef Py_ssize_t used = divide_up(product.share_columns, lanes) * (product.depth + 1) * panel_bytes
    if product.columns % lanes:  # lanes that are not filled must hold nothing that is slow to multiply
        memset(panels, 0, min(PANELS_BYTES, used))
    while share < product.shares:
        run_share(product, share, panels)
        share = atomic_add(&product.next_share, 1)


cdef void share_out(Product* product, Py_ssize_t items, int threads) noexcept:
    """No result depends on this: each is summed in the same order in any share."""
    cdef Py_ssize_t lanes = panel_bytes // product.itemsize, panels = divide_up(product.columns, lanes)
    cdef Py_ssize_t most = PACKED_BYTES // (product.rows if product.in_place else PACKED_DEPTH) // panel_bytes
    cdef Py_ssize_t wanted = divide_up(threads * (1 if product.in_place or threads == 1 else SHARES_A_THREAD), items)
    cdef Py_ssize_t column_shares = divide_up(panels, most)
    cdef Py_ssize_t row_shares = max(min(divide_up(wanted, column_shares), product.rows // LEAST_ROWS), 1)
    if row_shares > threads:
        row_shares -= row_shares % threads
    column_shares = max(column_shares, min(divide_up(wanted, row_shares), panels // LEAST_PANELS))
    while column_shares < panels and items * row_shares * column_shares % threads:
        column_shares += 1
    product.share_columns = divide_up(panels, column_shares) * lanes
    product.share_rows = divide_up(divide_up(product.rows, row_shares), tile_rows) * tile_rows
    product.column_shares = divide_up(product.columns, product.share_columns)
    product.row_shares = divide_up(product.rows, product.share_rows)
    product.shares, product.next_share = items * product.row_shares * product.column_shares, 0


cdef Py_ssize_t length_of(cnp.ndarray array, int first, int end) noexcept:
    cdef Py_ssize_t length = 1
    cdef int axis
    for axis in range(first, end):
        length *= array.shape[axis]
    return length


cdef void list_offsets(Py_ssize_t* offsets, cnp.ndarray array, int first, int end) noexcept:
    """Of the elements along some axes, in C order."""
    cdef Py_ssize_t i, known = 1
    cdef int axis
    offsets[0] = 0
    for axis in range(end - 1, first - 1, -1):
        for i in range(known, known * array.shape[axis]):
            offsets[i] = offsets[i - known] + array.strides[axis]
        known *= array.shape[axis]


cdef bint broadcast(Py_ssize_t* strides, cnp.ndarray array, int batch_axes, cnp.ndarray out) noexcept:
    """Lines the array's batch axes up with those of the result, if it can."""
    cdef int axis, own, missing = out.ndim - 2 - batch_axes
    if batch_axes < 0 or missing < 0:
        return False
    for axis in range(out.ndim):
        own = axis - missing
        strides[axis] = 0 if own < 0 or array.shape[own] == 1 else array.strides[own]
        if 0 <= own < batch_axes and array.shape[own] != 1 and array.shape[own] != out.shape[axis]:
            return False
    return True


cdef int describe(Product* product, cnp.ndarray out, cnp.ndarray left, cnp.ndarray right, int first_depth,
                  int first_column) except -1:
    cdef int axis, last = out.ndim - 1
    if not (first_depth < first_column < right.ndim and broadcast(product.strides[0], out, out.ndim - 2, out)
            and broadcast(product.strides[1], left, left.ndim - 2, out)
            and broadcast(product.strides[2], right, first_depth, out)):
        raise ValueError("the factors' batches do not broadcast to the result's")
    product.rows, product.depth = left.shape[left.ndim - 2], left.shape[left.ndim - 1]
    product.columns, product.itemsize = out.shape[last], cnp.PyArray_ITEMSIZE(out)
    if not (product.rows == out.shape[last - 1] and cnp.PyArray_SIZE(out) and product.depth
            and product.depth == length_of(right, first_depth, first_column)
            and product.columns == length_of(right, first_column, right.ndim)
            and (product.columns == 1 or out.strides[last] == product.itemsize)
            and cnp.PyArray_TYPE(out) == cnp.PyArray_TYPE(left) == cnp.PyArray_TYPE(right)):
        raise ValueError("the factors do not suit each other or the result")
    multiplier, packer = _tile_loops.multipliers[out.descr.char]
    product.multiply, product.pack = <Multiplier><size_t>multiplier, <Packer><size_t>packer
    product.batch_axes, product.batch_shape = last - 1, <Py_ssize_t*>out.shape
    product.data[0], product.data[1], product.data[2] = out.data, left.data, right.data
    product.column_shape, product.column_axes = <Py_ssize_t*>right.shape + first_column, right.ndim - first_column
    product.column_strides = <Py_ssize_t*>right.strides + first_column
    product.right_end = right.data + product.itemsize
    for axis in range(right.ndim):
        product.right_end += max(right.strides[axis], 0) * (right.shape[axis] - 1)
    product.in_place = (first_depth == right.ndim - 2 and product.strides[2][last] == product.itemsize
                        and product.rows <= ROWS_IN_PLACE)
    return 0


def multiply(cnp.ndarray out not None, cnp.ndarray left not None, cnp.ndarray right not None, int depth_axes=1,
             int column_axes=1):
    """Sets `out` to `left @ right`. All three are aligned floats of one type, and none is empty.

    The rows of `right`, and its columns, may each be several axes.
    """
    cdef Product product
    cdef int first_column = right.ndim - column_axes, first_depth = first_column - depth_axes
    describe(&product, out, left, right, first_depth, first_column)
    cdef Py_ssize_t items = length_of(out, 0, product.batch_axes)
    cdef double work = cnp.PyArray_SIZE(out) * (1 + <double>product.depth / MULTIPLICATIONS_AN_ADDITION)
    cdef int threads = <int>min(<double>thread_limit(), 1 + work / max(tune.parallel_work, 1))
    cdef Py_ssize_t panels = threads * PANELS_BYTES
    share_out(&product, items, threads)
    product.panels = take_block(panels + product.depth * sizeof(Py_ssize_t))
    if product.panels == NULL:
        raise MemoryError("unable to allocate the panels of a matrix product")
    product.depth_offsets = <Py_ssize_t*>(product.panels + panels)
    list_offsets(product.depth_offsets, right, first_depth, first_column)
    product.has_distant_rows = product.depth > 1 and abs(product.depth_offsets[1]) >= 4 * panel_bytes
    with nogil:
        run_job(run_shares, &product, <int>min(threads, product.shares))
    give_block(product.panels)
    count.products += 1
