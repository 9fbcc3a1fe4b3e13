"""Planning, second step: joins stages into passes wherever they only depend on each other row by row.

Such a pass takes a few rows through all of its stages while they are in cache. That one rule makes a single pass of
a softmax, of the columns of an (n, 3) temporary, and of differences along the last axis.
"""
cimport cython

from nd4jpy._executioner.buffers.layout cimport Layout
from nd4jpy._executioner.planner.limits cimport Limits
from nd4jpy._executioner.planner.stages cimport Access, Stage, Usage, bytes_of, overlap

cdef enum:
    FEW_ROWS = 64       # fewer long rows than this share out badly between threads
    DEEP = 1024         # rows, beside which it costs little that each chunk has totals of its own


@cython.final
@cython.no_gc
cdef class Group:
    pass


cdef Py_ssize_t gcd(Py_ssize_t a, Py_ssize_t b) noexcept:
    while b:
        a, b = b, a % b
    return a


cdef Py_ssize_t result_count(Layout out) noexcept:
    return out.high // out.itemsize


cdef list group_stages(list stages, const Limits* limits):
    cdef list groups = []
    cdef Stage stage
    cdef Group group
    cdef Access access
    cdef Py_ssize_t rows
    cdef int number
    for stage in stages:
        number = latest_dependency(stage)
        rows = 0 if number == 0 else rows_if_joined(stage, <Group>groups[number - 1], number, limits)
        if rows:
            group = <Group>groups[number - 1]
        else:
            group, rows = Group.__new__(Group), own_rows(stage, limits)
            group.stages = []
            groups.append(group)
            number = len(groups)
        group.stages.append(stage)
        group.rows, group.largest = rows, max(group.largest, stage.size)
        for access in stage.loads:
            access.read_in_pass = max(access.read_in_pass, number)
            note_pass(access.usage, number)
        for access in stage.stores:
            access.written_in_pass = number
            note_pass(access.usage, number)
    return groups


cdef inline void note_pass(Usage usage, int number) noexcept:
    usage.first_pass = min(usage.first_pass or number, number)
    usage.last_pass = max(usage.last_pass, number)


cdef inline int conflicting_pass(Access access, bint writing, Access other) noexcept:
    cdef int number = max(other.written_in_pass, other.read_in_pass if writing else 0)
    return number if number and overlap(access, other) else 0


cdef int latest_dependency(Stage stage) except -1:
    """The number, from 1, of the last pass that the stage must not precede; 0 if there is none."""
    cdef Access access, other
    cdef int writing, number = 0
    for writing in range(2):
        for access in stage.stores if writing else stage.loads:
            for other in access.usage.neighbours:
                number = max(number, conflicting_pass(access, writing, other))
    return number


cdef Py_ssize_t own_rows(Stage stage, const Limits* limits) except -1:
    """The finest split of a stage. Reductions along rows want theirs whole; others will keep partial totals."""
    cdef Py_ssize_t rows = max(stage.size, 1)
    cdef Access access
    cdef Layout out
    for access in stage.stores:
        out = access.layout
        if access.reduced and out.strides[0] != 0:
            if (out.shape[0] >= FEW_ROWS or stage.size // out.shape[0] <= limits.max_row_size
                    or result_count(out) >= limits.wide_columns):
                rows = gcd(rows, out.shape[0])
    return rows


cdef bint stands_alone(Stage stage, const Limits* limits) except -1:
    cdef Access access
    for access in stage.stores:
        if (access.reduced and access.layout.strides[0] == 0 and result_count(access.layout) >= limits.wide_columns
                and stage.size < DEEP * result_count(access.layout)):
            return True
    return stage.size < 0


cdef Py_ssize_t rows_if_joined(Stage stage, Group group, int number, const Limits* limits) except -1:
    """The rows that the group would have with the stage in it, or 0 if the stage has to wait for all of it."""
    cdef Access access, other
    cdef Py_ssize_t linked, rows = gcd(group.rows, own_rows(stage, limits))
    cdef int writing
    if stands_alone(stage, limits) or stands_alone(<Stage>group.stages[0], limits):
        return 0
    for writing in range(2):
        for access in stage.stores if writing else stage.loads:
            for other in access.usage.neighbours:
                if conflicting_pass(access, writing, other) == number:
                    linked = gcd(rows, gcd(access.layout.shape[0], other.layout.shape[0]))
                    if not keep_to_rows(access, other, linked):
                        return 0
                    rows = linked
    return rows if max(group.largest, stage.size) // rows <= limits.max_row_size else 0


cdef inline Py_ssize_t span(Layout layout) noexcept:
    return layout.shape[0] * layout.strides[0]


cdef inline Py_ssize_t end_of_first_row(Access access, Py_ssize_t rows) noexcept:
    return access.offset + access.layout.high - span(access.layout) // rows * (rows - 1)


cdef bint keep_to_rows(Access a, Access b, Py_ssize_t rows) noexcept:
    """Whether row i of one access can only meet row i of the other. `rows` divides both outer axes."""
    if a.anywhere or b.anywhere or a.usage is not b.usage or span(a.layout) != span(b.layout) or span(a.layout) <= 0:
        return False
    cdef Py_ssize_t start = min(a.offset + a.layout.low, b.offset + b.layout.low)
    return max(end_of_first_row(a, rows), end_of_first_row(b, rows)) - start <= span(a.layout) // rows


cdef bint fits_in_rows(Access access, Py_ssize_t rows) noexcept:
    """Whether row i of the access lies in the i-th of `rows` equal parts of its storage."""
    cdef Py_ssize_t size = bytes_of(access.usage)
    return (not access.anywhere and access.layout.shape[0] % rows == 0 and span(access.layout) == size
            and end_of_first_row(access, rows) <= size // rows)
