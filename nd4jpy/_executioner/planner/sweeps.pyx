"""Planning, third step: joins passes into a sweep, whose stages follow each other through memory a few rows apart.

So a stencil of a stencil, a stencil in place and the steps of a time loop find their operands in cache, and their
temporaries need only a window of rows.

Threads share a sweep out in chunks of rows. At the edge E between two chunks, the left one takes each stage up to row
E - lag, and the right one starts it at row E + inset. That is all that either can do without the other. The rows in
between are the seam, which runs when both are done. Within a chunk or a seam, each stage stays `lag` rows behind.
"""
cimport cython

from nd4jpy._executioner.buffers.layout cimport Layout
from nd4jpy._executioner.descriptor.opcodes cimport ORDERED, SCAN
from nd4jpy._executioner.descriptor.words cimport HAS_MEMORY, KEPT
from nd4jpy._executioner.planner.grouping cimport Group, result_count
from nd4jpy._executioner.planner.limits cimport Limits
from nd4jpy._executioner.planner.stages cimport Access, Stage, Task, Usage, bytes_of, has_flag, overlap

cdef enum:
    MOST_STAGES = 64
    MOST_WALLS = 6
    ROOM_FOR_TEMPORARIES = 8    # times `sweep_bytes`: storing one whole would cost more than missing the cache
    NEARBY_ROWS = 8             # views of one buffer that are further apart do not share what is cached
    MOST_WHOLE_TEMPORARIES = 2  # that have no window. A sweep keeps them all at once, and separate passes would not


@cython.final
@cython.no_gc
cdef class Window:
    pass


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Touch:
    # An access, row by row.
    cdef Access access
    cdef bint writes
    cdef Py_ssize_t rows
    cdef Py_ssize_t pitch       # 0 if the rows do not advance evenly
    cdef Py_ssize_t start, end  # the bytes of the first row, in the alias group
    cdef Py_ssize_t lag, inset  # the greatest among the stages that touch it so
    cdef int group              # the first of them is in this one


cdef Touch new_touch(Access access, bint writes, Py_ssize_t rows):
    cdef Touch touch = Touch.__new__(Touch)
    cdef Layout layout = access.layout
    touch.access, touch.writes, touch.rows = access, writes, rows
    if rows > 1 and not access.anywhere and layout.shape[0] % rows == 0 and layout.strides[0] > 0:
        touch.pitch = layout.shape[0] // rows * layout.strides[0]
    touch.start = access.usage.buffer.alias_offset + access.offset + layout.low
    touch.end = touch.start + layout.high - layout.low - touch.pitch * (rows - 1)
    return touch


cdef inline Py_ssize_t floor_quotient(Py_ssize_t a, Py_ssize_t b) noexcept:
    return a // b - (a % b < 0)


cdef inline bint is_merged_last(Access access) noexcept:
    """Whether it is a total that is only complete after the pass."""
    return access.reduced and access.layout.strides[0] == 0


cdef Py_ssize_t common_pitch(Touch a, Touch b) noexcept:
    """0 if they have none. A single row suits any pitch."""
    if is_merged_last(a.access) or is_merged_last(b.access):
        return 0
    if a.rows == b.rows == 1:
        return max(a.end, b.end) - min(a.start, b.start)
    return b.pitch if a.rows == 1 else a.pitch if b.rows == 1 or a.pitch == b.pitch else 0


cdef Py_ssize_t rows_of(Stage stage, Py_ssize_t sweep_rows) except -1:
    """The length of its outer axis, or 1 if it lies within a row of its largest array, as a boundary does."""
    cdef Py_ssize_t rows = stage.founder.rows
    cdef Access access, largest = None
    for access in stage.stores + stage.loads:
        if largest is None or bytes_of(access.usage) > bytes_of(largest.usage):
            largest = access
    if largest is not None and (largest.layout.high - largest.layout.low) * sweep_rows <= bytes_of(largest.usage):
        return 1
    return rows


cdef bint reduces_by_rows(Stage stage) except -1:
    """Whether each of its reductions is complete within a row, or has one total that chunks may make in any order."""
    cdef Task task
    cdef Layout totals
    for task in stage.tasks:
        if task.totals is not None:
            totals = task.totals.layout
            if not (totals.strides[0] != 0 and totals.shape[0] % stage.rows == 0
                    or result_count(totals) == 1 and task.opcode.kind != SCAN and not task.opcode.traits & ORDERED):
                return False
    return True


cdef Py_ssize_t cover(list spans, Py_ssize_t low, Py_ssize_t high, Py_ssize_t reach) except -1:
    """Stretches a span within reach over these bytes, or adds one. Gives the growth."""
    cdef Py_ssize_t i, known_low, known_high
    for i in range(len(spans)):
        known_low, known_high = spans[i]
        if low - reach <= known_high and known_low <= high + reach:
            spans[i] = min(low, known_low), max(high, known_high)
            return max(known_low - low, 0) + max(high - known_high, 0)
    spans.append((low, high))
    return high - low


cdef inline bint is_temporary(Usage usage) noexcept:
    return usage.loaded and usage.writes and not has_flag(usage, KEPT | HAS_MEMORY)


@cython.final
@cython.no_gc
cdef class Trial:
    # A sweep that grows group by group.
    cdef const Limits* limits
    cdef Py_ssize_t rows, size  # of its first large stage
    cdef dict touches           # lists, by the identity of a list of neighbours
    cdef dict spans             # likewise, the ranges of bytes that its stages are at when the first is at row 0
    cdef list temporaries       # those that it makes
    cdef Py_ssize_t busy_bytes  # the sum of the spans
    cdef int stages
    cdef bint linked            # the latest group depends on an earlier one

    cdef bint add(self, Group group, int number) except -1:
        cdef Stage stage
        self.linked = False
        for stage in group.stages:
            if stage.size <= 0 or not self.add_stage(stage, number):
                return False
        return self.busy_bytes <= ROOM_FOR_TEMPORARIES * self.limits.sweep_bytes

    cdef bint add_stage(self, Stage stage, int number) except -1:
        cdef Access access
        cdef Touch touch
        stage.rows, stage.lag, stage.inset = rows_of(stage, self.rows), 0, 0
        self.stages += 1
        if (stage.size % stage.rows or stage.rows > 2 * self.rows or self.stages > MOST_STAGES
                or stage.size // stage.rows > 8 * max(self.size // self.rows, 8) or not reduces_by_rows(stage)):
            return False
        cdef list touches = [new_touch(access, False, stage.rows) for access in stage.loads]
        touches += [new_touch(access, True, stage.rows) for access in stage.stores]
        if not self.follow(stage, touches, number):
            return False
        for touch in touches:
            touch.lag, touch.inset, touch.group = stage.lag, stage.inset, number
            self.remember(touch)
        return (stage.lag + stage.inset + 1) * self.limits.sweep_chunks <= self.rows

    cdef bint follow(self, Stage stage, list touches, int number) except -1:
        """Sets the least lag and inset that keep the stage behind all that it conflicts with, if there are such."""
        cdef Touch touch, earlier
        cdef Py_ssize_t pitch, lag, inset
        cdef bint is_free = True
        for touch in touches:
            for earlier in self.touches.get(id(touch.access.usage.neighbours), ()):
                if not ((touch.writes or earlier.writes) and overlap(touch.access, earlier.access)):
                    continue
                pitch = common_pitch(touch, earlier)
                if pitch == 0:
                    return False
                lag = earlier.lag + floor_quotient(touch.end - 1 - earlier.start, pitch)
                inset = earlier.inset + floor_quotient(earlier.end - 1 - touch.start, pitch)
                if is_free:
                    stage.lag, stage.inset, is_free = lag, inset, False
                stage.lag, stage.inset = max(stage.lag, lag), max(stage.inset, inset)
                self.linked |= earlier.group != number
        if is_free and stage.stores and 2 * stage.rows < self.rows:  # a wall: it should run when the sweep gets there
            touch = <Touch>touches[len(stage.loads)]
            stage.lag = touch.access.offset // max(bytes_of(touch.access.usage) // self.rows, 1)
            stage.inset = -stage.lag
        stage.inset = max(stage.inset, -stage.lag)
        return True

    cdef int remember(self, Touch touch) except -1:
        cdef Usage usage = touch.access.usage
        cdef Touch known
        key = id(usage.neighbours)
        if key not in self.touches and usage.first_pass == touch.group and is_temporary(usage):
            self.temporaries.append(usage)
        if touch.pitch:
            self.busy_bytes += cover(self.spans.setdefault(key, []), touch.start - touch.lag * touch.pitch,
                                     touch.end - touch.lag * touch.pitch, NEARBY_ROWS * touch.pitch)
        for known in self.touches.setdefault(key, []):
            if known.access is touch.access and known.writes == touch.writes and known.rows == touch.rows:
                known.lag, known.inset = max(known.lag, touch.lag), max(known.inset, touch.inset)
                return 0
        self.touches[key].append(touch)
        return 0

    cdef Py_ssize_t bytes_left_over(self, int number) except -1:
        """Of the temporaries that would have to be stored whole if the sweep ended with this group."""
        cdef Usage usage
        cdef Py_ssize_t total = 0
        for usage in self.temporaries:
            total += bytes_of(usage) * (usage.last_pass > number)
        return total


cdef list join_sweeps(list groups, const Limits* limits):
    """Replaces runs of groups by sweeps. The groups are numbered from 1, as in the usages."""
    cdef list joined = []
    cdef int first = 0, end
    cdef Group sweep
    while first < len(groups):
        end = end_of_sweep(groups, first, limits)
        sweep = sweep_of(groups, first, end, limits) if end > first + 1 else None
        joined += groups[first:end] if sweep is None else [sweep]
        first = end
    return joined


cdef Group first_large(list groups, int first, const Limits* limits):
    """The group that a sweep from here would take its rows from, or None. The walls of a temporary may come first."""
    cdef Group group
    cdef Stage stage
    cdef Usage usage
    for group in groups[first:first + MOST_WALLS + 1]:
        stage = <Stage>group.stages[0]
        usage = stage.founder.out.usage
        if stage.size <= 0:
            return None
        if not (is_temporary(usage) and 2 * group.largest * stage.founder.out.layout.itemsize < bytes_of(usage)):
            return group if group.largest >= limits.sweep_size else None
    return None


cdef int end_of_sweep(list groups, int first, const Limits* limits) except -1:
    """Among the places that leave the least to be stored, the last at which the busy rows still fit the cache."""
    cdef Group group = first_large(groups, first, limits)
    cdef Stage stage
    cdef Py_ssize_t left_over, least = -1
    cdef int place, end = first + 1
    if group is None or end == len(groups):
        return end
    cdef Trial trial = Trial.__new__(Trial)
    for stage in group.stages:
        if stage.size == group.largest:
            trial.limits, trial.rows, trial.size = limits, stage.founder.rows, stage.size
    trial.touches, trial.spans, trial.temporaries = {}, {}, []
    for place in range(first, len(groups)):
        if not trial.add(<Group>groups[place], place + 1):
            break
        if trial.linked:
            left_over = trial.bytes_left_over(place + 1)
            if least < 0 or left_over < least or left_over == least and trial.busy_bytes <= limits.sweep_bytes:
                least, end = left_over, place + 1
            elif least == 0 and trial.busy_bytes > limits.sweep_bytes:
                break
    return end


cdef Group sweep_of(list groups, int first, int end, const Limits* limits):
    """None if it would hold too much at once."""
    cdef Group group, sweep = Group.__new__(Group)
    cdef Stage stage
    cdef Access access
    cdef Usage usage
    cdef dict uses = {}
    cdef int whole = 0
    sweep.stages, sweep.windows = [stage for group in groups[first:end] for stage in group.stages], []
    for stage in sweep.stages:
        if stage.size > sweep.largest:
            sweep.largest, sweep.rows = stage.size, stage.rows
        sweep.seam_rows = max(sweep.seam_rows, stage.lag + stage.inset)
        for access in stage.loads + stage.stores:
            if is_temporary(access.usage) and first < access.usage.first_pass and access.usage.last_pass <= end:
                uses.setdefault(access.usage, []).append((stage, new_touch(access, False, stage.rows)))
    for usage, touches in uses.items():
        window = window_of(usage, touches)
        if window is None:
            whole += bytes_of(usage) >= limits.large_bytes
        else:
            sweep.windows.append(window)
            sweep.seam_rows = max(sweep.seam_rows, window.right_end - window.left_start)
    return sweep if whole <= MOST_WHOLE_TEMPORARIES else None


cdef Window window_of(Usage usage, list touches):
    """None unless each row of every access lies within one row of the temporary."""
    cdef Window window = Window.__new__(Window)
    cdef Stage stage
    cdef Touch touch
    cdef list lefts = [], rights = []
    for _, touch in touches:
        window.pitch = window.pitch or touch.pitch
    for stage, touch in touches:
        if (window.pitch == 0 or touch.access.anywhere or touch.rows > 1 and touch.pitch != window.pitch
                or touch.start // window.pitch != (touch.end - 1) // window.pitch):
            return None
        lefts.append(touch.start // window.pitch - stage.lag)
        rights.append(touch.start // window.pitch + stage.inset)
    window.usage, window.left_start, window.left_end = usage, min(lefts), max(lefts)
    window.right_start = max(min(rights), window.left_end)
    window.right_end = max(max(rights), window.right_start)
    return window
