# Part of hooks.pyx: indexing by a mask at once, where queueing it would cost more than it saves.

cdef object mask_in = compaction.mask_in, get_by_mask = compaction.getitem, set_by_mask = compaction.setitem
cdef object pays_to_wait = regimes.pays_to_wait, pays_to_note = regimes.pays_to_note
cdef str COUNT_NEEDED = regimes.COUNT_NEEDED


cdef bint is_masked_at_once(Follower follower, cnp.ndarray array, key, value, Survey* survey) except -1:
    """`value` is what is assigned, or None. It may complete everything, to count the mask."""
    cdef cnp.ndarray mask = None if survey.met & OBSTACLES or type(array) is not ndarray else mask_in(key)
    cdef Py_ssize_t size = cnp.PyArray_SIZE(array)
    if mask is None:
        return False
    if survey.met & AWAITED and follower.unsettled():  # any shape here may be provisional
        return False
    if cnp.PyArray_Check(value) and cnp.PyArray_NDIM(value) > array.ndim - mask.ndim:
        return tune.small_size > 0  # each chosen item gets a value of its own, which no pass can do
    cdef bint is_queued = follower.is_awaited(array, False)
    if is_queued and value is not None:  # one `where` in the pass, with nothing to note
        return False
    if is_queued or follower.is_awaited(mask, False):
        if pays_to_wait(size, is_queued, follower.is_awaited(array, True)):
            return False
        follower.complete(COUNT_NEEDED)
        survey.met &= ~AWAITED
    return not pays_to_note(size, cnp.PyArray_ITEMSIZE(array), mask)


cdef object run_masked(Follower follower, tuple args, Survey* survey):
    """Gets the items if there are two arguments, and sets them if there are three."""
    cdef bint writing = len(args) == 3
    note_queued(survey.largest)
    return run_in_numpy(follower, set_by_mask if writing else get_by_mask, args, None, survey, None, writing)
