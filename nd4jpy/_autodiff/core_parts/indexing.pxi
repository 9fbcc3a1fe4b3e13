# Part of core.pyx: reading and changing part of an array at the cost of that part, forwards and backwards.
#
# A change reuses the array's memory if nothing else can read it. That is safe because none of these rules looks at the
# values of the array that is indexed. Each rule is made of the same two primitives, so higher orders are as cheap.

@cython.final
@cython.no_gc
cdef class Index:
    """An index whose arrays nothing else holds."""
    cdef readonly tuple items
    cdef readonly bint is_basic

    cdef tuple for_small(self):
        return self.items if self.is_basic else all_small(self.items, len(self.items))

    cdef tuple for_engine(self):
        """It gives an array even where NumPy would give a scalar, which would run the queue."""
        cdef tuple items = self.items if self.is_basic else all_in_engine_form(self.items)
        return items if self.has_ellipsis() else items + (Ellipsis,)

    cdef bint has_ellipsis(self) except -1:
        for item in self.items:
            if item is Ellipsis:
                return True
        return False

    cdef bint is_distinct(self) except -1:
        """Whether it is plain that no element is selected twice."""
        for item in () if self.is_basic else self.items:
            if (is_ndarray(<PyObject*>item) or type(item) is engine_class) and item.dtype.kind != "b":
                return False
        return True


cpdef Index basic_index(tuple items):
    cdef Index index = Index.__new__(Index)
    index.items, index.is_basic = items, True
    return index


cdef inline bint is_bound(value) noexcept:
    return value is None or type(value) is int


cdef inline bint is_basic_item(item) noexcept:
    if type(item) is slice:
        return is_bound((<slice>item).start) and is_bound((<slice>item).stop) and is_bound((<slice>item).step)
    return is_bound(item) or item is Ellipsis


cpdef Index index_of(key):
    """The user's index, safe from later writes."""
    cdef tuple items = <tuple>key if type(key) is tuple else tuple(key) if is_instance(key, tuple) else (key,)
    cdef Index index = basic_index(items)
    for item in items:
        if not is_basic_item(item):
            index.items = tuple([index_item(each) for each in items])
            index.is_basic = all([is_basic_item(each) for each in index.items])
            break
    return index


cdef object index_item(item):
    if is_basic_item(item):
        return item
    if type(item) is slice:
        return slice(*[bound if bound is None else whole_number(bound) for bound in (item.start, item.stop, item.step)])
    if type(item) is not bool and not (is_small(item) or is_traced(item) or isinstance(item, Array)):
        if hasattr(type(item), "__index__"):
            return whole_number(item)
        await_value(current_follower(), item)
        item = np.asarray(item)
        item = item if item.size else item.astype(np.intp)
    item = np.asarray(item) if type(item) is bool else bottom_of(captured(item))
    if item.dtype.kind not in "biu":
        raise IndexError(f"an index must be an integer, a slice, None, ... or an integer or boolean array, "
                         f"not {item.dtype}")
    return item if item.ndim else np.asarray(item) if item.dtype.kind == "b" else operator.index(item)


cdef object whole_number(value):
    await_value(current_follower(), value)
    return operator.index(value)


@cython.final
@cython.no_gc
cdef class Part(Primitive):
    """`x[index]`."""
    cdef Index index
    cdef bint copies    # since x may be changed in place later

    cdef object compute(self, tuple values):
        x = values[0]
        cdef tuple items = self.index.for_small() if is_small(x) else None
        if items is not None:
            part = x[items]
            return in_best_form(part.copy() if self.copies and self.index.is_basic and is_ndarray(<PyObject*>part)
                                else part)
        part = in_engine_form(x)[self.index.for_engine()]
        if self.index.is_basic:
            best = in_best_form(part)
            return part.copy("K") if self.copies and best is part else best
        return in_best_form(part)

    cdef int pull(self, Walk walk, Step step) except -1:
        return walk.add_at(step.sources[0], self.index, walk.take(step.target))


cpdef Part new_part(Index index, bint copies):
    cdef Part part = Part.__new__(Part)
    part.index, part.copies = index, copies
    return part


@cython.final
@cython.no_gc
cdef class Change(Primitive):
    """x after `x[index] = y`, or after `np.add.at(x, index, y)`."""
    cdef Index index
    cdef bint adds, uses_up_x

    cdef object compute(self, tuple values):
        cdef tuple small = all_small(values, 2)
        cdef tuple items = None if small is None else self.index.for_small()
        x, y = values if items is None else small
        if items is None:
            items, y = self.index.for_engine(), in_engine_form(y)
            x = in_engine_form(x) if is_small(x) else x if self.uses_up_x and not (<Array>x)._scalar else array(x)
        elif not (self.uses_up_x and is_ndarray(<PyObject*>x)):
            x = np.array(x)
        if not self.adds:
            x[items] = y
        elif not self.index.is_distinct():
            operations.add_at(x, items, y)
        elif self.index.is_basic and type(x) is engine_class:
            part = x[items]
            part += y
        else:
            x[items] = adding.compute((x[items], y))
        return x if type(x) is engine_class or (<cnp.ndarray>x).ndim else x[()]

    cdef int pull(self, Walk walk, Step step) except -1:
        cdef bint private = walk.is_private(step.target)
        gradient = walk.take(step.target)
        if step.sources[1] >= 0:
            part = apply_one(new_part(self.index, step.sources[0] >= 0), (gradient,))
            if not (self.adds or self.index.is_distinct()):
                part = operations.without_overwritten(part, shape_of(gradient), self.index.items)
            walk.add(step.sources[1], part)
        if step.sources[0] >= 0 and not self.adds:
            gradient, private = apply_one(new_change(self.index, False, private), (gradient, 0)), True
        return walk.add(step.sources[0], gradient, private)


cpdef Change new_change(Index index, bint adds, bint uses_up_x):
    cdef Change change = Change.__new__(Change)
    change.index, change.adds, change.uses_up_x = index, adds, uses_up_x
    return change
