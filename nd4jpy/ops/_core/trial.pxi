# Part of recordings.pyx: running an op's code on dummies, and taking what it queued back out of the queue.

@cython.final
cdef class Likeness:
    """What a dummy has in common with the array that it stands for."""
    cdef Layout layout
    cdef Standing standing
    cdef bint readonly, scalar

    def __init__(self, Queue queue, Array real):
        self.layout, self.standing = real.view.layout, standing_of(queue, real.view)
        self.readonly, self.scalar = real._readonly, real._scalar


@cython.final
cdef class Trial:
    """It holds no array but the fixed ones, so it can wait to be run. It runs once."""
    cdef bytes key
    cdef Queue queue
    cdef tuple inputs           # Likenesses, numbers and fixed arrays
    cdef Fixed fixed
    cdef bint at_hand           # whether some input that is not fixed is so
    cdef bint sound             # no op writes to memory that a replay would not make, and nothing else is amiss
    cdef list given             # the dummies, and the other inputs as they are
    cdef list storages          # by the numbers of Places; None for an input that has no dummy
    cdef dict bases             # the other way round
    cdef dict shared            # a handle on each fixed storage
    cdef unsigned long long first_serial

    def __init__(self, bytes key, Queue queue, tuple inputs, Fixed fixed):
        cdef Py_ssize_t position
        self.key, self.fixed, self.sound = key, fixed, True
        self.inputs = tuple([
            Likeness(queue, value) if type(value) is public_class and not fixed >> position & 1 else value
            for position, value in enumerate(inputs)])
        self.given, self.storages, self.bases, self.shared = [], [], {}, {}

    cdef Recording run(self, Queue queue, work):
        """None if the code read a value, or did anything else that a replay would not repeat."""
        self.queue, self.first_serial = queue, lazy_view(None).storage.serial
        cdef list nodes = queue.nodes
        cdef Py_ssize_t length = len(nodes), issued = queue.issued, effort = queue.work
        cdef Py_ssize_t large_ops = queue.large_ops, latest_large_size = queue.latest_large_size
        self.make_dummies()
        cdef Py_ssize_t start = len(nodes)
        try:
            with np.errstate(all="ignore"):
                results = work(*self.given)
        except complaints:
            return None
        if queue.nodes is not nodes or len(nodes) - start > MAX_OPS:
            return None
        cdef Py_ssize_t end = len(nodes)
        cdef Recording recording = self.transcribed(nodes[start:], results)
        results = self.given = None
        # Ops that stay are harmless, as the planner drops those whose results nobody can read.
        if not self.sound or queue.nodes is not nodes or len(nodes) != end or self.is_held():
            return None
        withdrawn = nodes[length:]  # freeing them may run any code, so they outlive the queue's repair
        del nodes[length:]
        queue.issued, queue.work = issued, effort
        queue.large_ops, queue.latest_large_size = large_ops, latest_large_size
        for storage in self.shared:
            if (<Storage>storage).queue is queue:
                (<Storage>storage).last_use = min((<Storage>storage).last_use, issued)
        del withdrawn[:]
        return None if self.is_known_elsewhere() else recording

    cdef int make_dummies(self) except -1:
        cdef Py_ssize_t position
        for position, value in enumerate(self.inputs):
            self.storages.append(None)
            self.given.append(self.dummy(<Likeness>value, position) if type(value) is Likeness else value)
            if type(value) is public_class:
                self.shared[(<Array>value).view.storage] = value
        return 0

    cdef Array dummy(self, Likeness real, Py_ssize_t position):
        cdef Layout layout = real.layout
        cdef Py_ssize_t length = (bytes_of_layout(layout) + layout.itemsize - 1) // layout.itemsize
        cdef Array span = new_array(lazy_view(dense_layout(layout.dtype, 1, &length, NULL)), True, False)
        cdef Storage storage = span.view.storage
        self.queue.forced_depth += 1
        try:
            assign(span, True)
            if real.standing != FRESH:
                core.convert(span, layout.dtype, None)
        finally:
            self.queue.forced_depth -= 1
        self.sound &= write_pending(storage)
        self.at_hand |= real.standing == AT_HAND
        self.storages[position], self.bases[storage] = storage, position
        cdef Array dummy = new_array(make_view(storage, -layout.low, layout), True, real.scalar)
        dummy._readonly = real.readonly
        return dummy

    cdef Recording transcribed(self, list nodes, results):
        cdef Recording recording = Recording.__new__(Recording)
        cdef dict last_users = {}
        cdef RecordedOp op
        cdef Result result
        cdef Node node
        cdef list ops = [], listed = []
        for node in nodes:
            op = RecordedOp.__new__(RecordedOp)
            op.model = make_node(node.opcode, None, None, node.space)
            op.model.divisor, op.model.function, op.last_uses = node.divisor, node.function, []
            op.inputs = tuple([self.place_of(each) if type(each) is View else each for each in node.inputs])
            op.out, op.aside = self.target(node.out), None if node.aside is None else self.target(node.aside)
            for place in (*op.inputs, op.out, op.aside):
                if type(place) is Place and (<Place>place).base >= len(self.inputs):
                    last_users[(<Place>place).base] = op
            ops.append(op)
        self.sound &= len(results) < MAX_ARRAYS
        for value in results if self.sound else ():
            if type(value) is not public_class or (<Array>value).view is None:
                self.sound = False
                break
            result = Result.__new__(Result)
            result.place = self.place_of((<Array>value).view)
            result.readonly, result.scalar = (<Array>value)._readonly, (<Array>value)._scalar
            if type(result.place) is View:
                recording.fixed_results |= <Fixed>1 << len(listed)
            elif (<Place>result.place).base >= len(self.inputs):
                last_users.pop((<Place>result.place).base, None)
            elif value is self.given[(<Place>result.place).base]:
                result.place = (<Place>result.place).base
            listed.append(result)
        for base, op in last_users.items():
            op.last_uses.append(base)
        recording.ops, recording.results, recording.anchors = tuple(ops), tuple(listed), list(self.shared.values())
        recording.temporaries = tuple([(<Storage>each).layout for each in self.storages[len(self.inputs):]])
        return recording

    cdef object place_of(self, View view):
        """A Place, or the view itself if its storage is fixed."""
        cdef Storage storage = view.storage
        if storage in self.shared:
            return view
        if storage not in self.bases:
            self.sound &= storage.serial > self.first_serial and not storage.counts and not exposed(storage)
            if storage.data != NULL:  # made at once, so from no dummy
                self.sound &= bytes_of(storage) <= FIXED_BYTES
                self.shared[storage] = new_array(view, True, False)
                return view
            self.bases[storage] = len(self.storages)
            self.storages.append(storage)
        cdef Place place = Place.__new__(Place)
        place.base, place.offset, place.layout = self.bases[storage], view.offset, view.layout
        if place.base < len(self.inputs):
            place.offset -= (<Array>self.given[place.base]).view.offset
        return place

    cdef Place target(self, View view):
        place = self.place_of(view)
        if type(place) is Place and (<Place>place).base >= len(self.inputs):
            return <Place>place
        self.sound = False
        return None

    cdef bint is_held(self) noexcept:
        """Whether an array is left that could read what the ops write."""
        for storage in self.storages:
            if storage is not None and (<Storage>storage).handles:
                return True
        return False

    cdef bint is_known_elsewhere(self) except -1:
        """Whether something, such as the function of a whole-array op, refers to a storage that replays replace."""
        self.bases.clear()
        for storage in self.storages:
            if storage is not None and Py_REFCNT(storage) > 2:  # the list's reference and the loop's
                return True
        return False
