# Part of assembler.pyx: how long a stage's tiles are, and so how each array is reached.

cdef int count_live_tiles(list values) except -1:
    """Roughly how many tiles compete for the cache: the arrays, and the values that outlive the next op."""
    cdef Value value, argument
    cdef int arrays = 0, live = 0, most = 0
    for value in values:
        arrays += (value.source == LOADED) + (value.stores is not None)
        for argument in value.arguments:
            if argument.source == COMPUTED and argument.last_use == value.index:
                live -= 1
        if value.source == COMPUTED and value.last_use >= 0:
            live += 1
            most = max(most, live)
    return arrays + most


cdef int choose_tiles(Program* program, Stage stage, list values, const Limits* limits) except -1:
    """Tiles stay within long rows, so that those can be read in place, and hold whole numbers of short rows."""
    cdef Value value
    cdef Access access
    cdef Py_ssize_t run, widest = 1, narrowest_float = 8, short_row = 1
    cdef int axis
    for value in values:
        if value.source != FOLDED or (<Task>value.origin).opcode.kind == SCAN:
            widest = max(widest, itemsize_of(value.code))
        if value.code == FLOAT32:
            narrowest_float = 4
    cdef Py_ssize_t tile_bytes = min(limits.tile_bytes, abi.MAX_TILE_BYTES)
    if count_live_tiles(values) > MANY_TILES:
        tile_bytes //= 2
    cdef Py_ssize_t tile = max(1, tile_bytes // widest)

    cdef list accesses = [access for access in stage.loads + stage.stores if not access.anywhere]
    program.period = stage.size
    for access in accesses:
        run = 1
        for axis in range(access.layout.ndim - 1, 0, -1):
            run *= access.layout.shape[axis]
            if run >= limits.min_run:
                program.period = min(program.period, run)
    for access in accesses:
        run = 1
        for axis in range(access.layout.ndim - 1, 0, -1):
            run *= access.layout.shape[axis]
            if run < limits.min_run and run <= tile and program.period % run == 0:
                short_row = max(short_row, run)

    cdef Py_ssize_t block = chain_bytes // narrowest_float
    cdef Py_ssize_t unit = short_row // gcd(short_row, block) * block
    if unit > tile:
        unit = short_row
    program.span = program.tile = min(tile // unit * unit, program.period)
    if needs_no_registers(program, values):
        program.span = program.tile = min(program.tile * LONGER_WITHOUT_REGISTERS, program.period)
    elif short_row > 1 and tolerates_gaps(values):
        leave_gaps(program, stage, accesses, tile)
    return 0


cdef Value repeated_factor(Value fold, Program* program):
    """Of a sum along rows of two arrays, one that is the same contiguous row throughout each tile; or None."""
    cdef Layout layout, totals = (<Task>fold.origin).totals.layout
    cdef Value factor
    if len(fold.arguments) != 2 or fold.arguments[0] is fold.arguments[1] or totals.strides[totals.ndim - 1]:
        return None
    for factor in fold.arguments:
        if factor.source == LOADED and reach_of(<Access>factor.origin, program) == REPEATED:
            layout = (<Access>factor.origin).layout
            if (layout.strides[layout.ndim - 1] == layout.itemsize
                    and layout.shape[layout.ndim - 1] == totals.shape[totals.ndim - 1]):
                return factor
    return None


cdef bint needs_no_registers(Program* program, list values) except -1:
    """Whether it only sums pairs of arrays that are read where they are."""
    cdef Value value, argument
    cdef Layout totals
    cdef Py_ssize_t width
    cdef Reach wanted
    cdef int place
    for value in values:
        if value.source == LOADED and value.stores is None:
            continue
        if value.source != FOLDED or len(value.arguments) != 2 or (<Task>value.origin).totals.anywhere:
            return False
        totals = (<Task>value.origin).totals.layout
        width = totals.shape[totals.ndim - 1]
        if width % program.period and width < 2 * LONGER_WITHOUT_REGISTERS:
            return False  # a tile would have more rows than a fold has room for
        for place in range(2):
            argument = <Value>value.arguments[place]
            wanted = UNIFORM if place and value.pairing == SCALED_ROWS else DIRECT
            if reach_of(<Access>argument.origin, program) != wanted and argument is not repeated_factor(value, program):
                return False
    return True


cdef bint tolerates_gaps(list values) except -1:
    """Whether meaningless elements would do no harm: they reach no total, and no loop that could report them."""
    cdef Value value
    for value in values:
        if value.source == FOLDED or value.source == COMPUTED and (<Loop>value.origin).entry > KERNEL:
            return False
    return True


cdef inline bint has_gaps(Layout layout, Py_ssize_t width, Py_ssize_t pitch, Py_ssize_t period) noexcept:
    cdef int last = layout.ndim - 1
    return (last > 0 and layout.shape[last] == width and layout.strides[last] == layout.itemsize
            and layout.strides[last - 1] == pitch * layout.itemsize and layout.shape[last - 1] * width % period == 0)


cdef int leave_gaps(Program* program, Stage stage, list accesses, Py_ssize_t most) except -1:
    """If most of the operands are short rows with the same narrow gaps, tiles get those gaps too."""
    cdef Access access
    cdef Py_ssize_t length, width = 0, pitch = 0, gain = 0
    for access in stage.loads:
        if access.layout.ndim > 1 and not pitch:
            width = access.layout.shape[access.layout.ndim - 1]
            pitch = access.layout.strides[access.layout.ndim - 2] // access.layout.itemsize
            pitch *= width < pitch <= min(width + width // 3, most // 2)
        gain += pitch and has_gaps(access.layout, width, pitch, program.period)
    for access in accesses if pitch else ():
        length = access.layout.shape[access.layout.ndim - 1]
        if length != width and length % program.period:
            return 0
        gain -= reach_of(access, program) != STRIDED and reach_of(access, program) != UNIFORM
    if gain > 0 and program.period % width == 0:
        program.width, program.pitch = width, pitch
        program.tile = min(most // pitch * width, program.period)
        program.span = program.tile // width * pitch
    return 0


cdef Reach reach_of(Access access, Program* program) noexcept:
    cdef Layout layout = access.layout
    cdef int last = layout.ndim - 1
    if has_flag(access.usage, COUNTS):
        return STRIDED
    if program.pitch:
        return (DIRECT if has_gaps(layout, program.width, program.pitch, program.period)
                else UNIFORM if layout.shape[last] % program.period == 0 == layout.strides[last] else STRIDED)
    if layout.shape[last] % program.period == 0:
        if layout.strides[last] == layout.itemsize:
            return DIRECT
        if layout.strides[last] == 0:
            return UNIFORM
    if last > 0 and layout.strides[0] == 0 and layout.size // layout.shape[0] <= program.tile:
        return PERIODIC
    if last == 0 or access.usage.last_write >= 0:  # what is kept from tile to tile must not change
        return STRIDED
    if last > 1 and layout.strides[last - 1] == 0 and layout.shape[last - 1] * layout.shape[last] % program.period == 0:
        return REPEATED
    if (layout.strides[last - 1] == layout.itemsize and layout.shape[last] % program.period == 0
            and magnitude(layout.strides[last]) >= CACHE_LINE and layout.shape[last] <= MAX_PANEL_WIDTH):
        return TRANSPOSED
    return STRIDED


cdef void find_period_stride(Operand* operand, Program* program) noexcept:
    """With one, a tile is found without dividing."""
    if operand.ndim == 1:
        operand.is_regular, operand.period_stride = True, program.period * operand.strides[0]
    elif program.period == program.size or operand.shape[0] * program.period == program.size:
        operand.is_regular, operand.period_stride = True, operand.strides[0]
