# Part of core.pyx: checkpoints. A stretch of the tape keeps only what enters it, and is run again on the way back.
#
# Its steps are replayed, not the user's function. So closures, side effects and random numbers need no care.

@cython.final
cdef class Segment(Primitive):
    cdef Segment outer
    cdef Py_ssize_t start       # its first slot
    cdef list steps             # each of which saves its constants and nothing else
    cdef dict entering          # the values of the earlier slots that it reads

    cdef Primitive admit(self, Step step, tuple values):
        """What to run for a step that is about to be logged. A value that is kept must not be changed in place."""
        if type(step.primitive) is Change and step.sources[0] < self.start:
            step.primitive = new_change((<Change>step.primitive).index, (<Change>step.primitive).adds, False)
        return step.primitive

    cdef int log(self, Step step, tuple values) except -1:
        cdef Py_ssize_t place
        for place in range(step.count):
            if 0 <= step.sources[place] < self.start:
                self.keep(step.sources[place], values[place])
        step.saved = tuple([values[place] if step.sources[place] < 0 else None for place in range(step.count)])
        step.rule = None
        self.steps.append(step)
        return 0

    cdef int keep(self, Py_ssize_t slot, value) except -1:
        cdef Segment holder = self
        while holder.outer is not None and slot < holder.outer.start:
            holder = holder.outer
        if holder.outer is None:  # else the outer one computes it again
            holder.entering[slot] = value
        return 0

    cdef int count_uses(self, dict uses) except -1:
        cdef Step step
        cdef Py_ssize_t place
        for step in self.steps:
            if type(step.primitive) is Segment:
                (<Segment>step.primitive).count_uses(uses)
            for place in range(step.count):
                uses[step.sources[place]] = uses.get(step.sources[place], 0) + 1
        return 0

    cdef int replay(self, Tape tape, dict values, dict uses, dict slots) except -1:
        """A value is dropped at its last use, so that the queue gives it no memory unless a rule needs it."""
        cdef Step step
        cdef Py_ssize_t place, slot
        for step in self.steps:
            if type(step.primitive) is Segment:
                begin_segment(tape)
                (<Segment>step.primitive).replay(tape, values, uses, slots)
                end_segment(tape)
                continue
            inputs = list(step.saved)
            for place in range(step.count):
                slot = step.sources[place]
                if slot >= 0:
                    uses[slot] -= 1
                    inputs[place] = values[slot] if uses[slot] else values.pop(slot)
            slot = step.target
            for value in apply_primitive(step.primitive, inputs):
                if is_traced(value) and (<Traced>value)._tape is tape:
                    slots[slot] = (<Traced>value)._slot
                if slot in uses:
                    values[slot] = value
                slot += 1
        return 0

    cdef int pull(self, Walk walk, Step step) except -1:
        cdef dict uses = {}, slots = {}, values
        cdef Py_ssize_t slot
        self.count_uses(uses)
        with Tape() as tape:
            values = {slot: watch(tape, value) for slot, value in self.entering.items()}
            wanted = [(<Traced>value)._slot for value in values.values()]
            self.replay(tape, values, uses, slots)
            seeds = [(slots[slot], walk.take(slot)) for slot in slots if walk.gradients[slot] is not None]
            found = tape.backward(seeds, wanted)
        seeds = None
        for slot, gradient in zip(self.entering, found):
            walk.add(slot, gradient)
        found = gradient = None
        return current_queue().flush("a checkpoint's gradient is complete")


cpdef int begin_segment(Tape tape) except -1:
    cdef Segment segment = Segment.__new__(Segment)
    segment.outer, segment.start, segment.steps, segment.entering = tape.segment, len(tape.shapes), [], {}
    tape.segment = segment
    return 0


cpdef int end_segment(Tape tape) except -1:
    cdef Segment segment = tape.segment
    cdef Step step = new_step(segment, 0)
    step.target, step.outputs = segment.start, len(tape.shapes) - segment.start
    tape.segment, segment.outer = segment.outer, None
    (tape.steps if tape.segment is None else tape.segment.steps).append(step)
    return 0
