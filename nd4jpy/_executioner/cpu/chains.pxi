# Part of assembler.pyx: which ops share a step of a chain, and which values can stay in its vector registers.

cdef bytes chain_pairs = _tile_loops.chain_pairs, chain_products = _tile_loops.chain_products
cdef int SQUARE = _tile_loops.square_step, MULTIPLY = _tile_loops.multiply_step, FILL_STEP = _tile_loops.fill_step
cdef int SUBTRACT = _tile_loops.subtract_step, HORNER = _tile_loops.horner_step


cdef int combined(bytes triples, int first, int second) noexcept:
    """The step that does the work of two, or -1."""
    cdef const unsigned char* codes = triples
    cdef Py_ssize_t i
    for i in range(0, len(triples), 3):
        if codes[i] == first and codes[i + 1] == second:
            return codes[i + 2]
    return -1


cdef inline bint is_scalar(Value value) noexcept:
    return value.scalar_slot != 0


cdef inline int operand_slot(Value value) noexcept:
    return 0 if value is None else value.scalar_slot or value.slot


cdef inline bint is_product(Value value) noexcept:
    return value.chained and len(value.arguments) == 2 and (<Loop>value.origin).steps[0] == MULTIPLY


cdef inline bint is_square(Value value) noexcept:
    return is_product(value) and value.arguments[0] is value.arguments[1]


cdef bint only_runs_into(Value value, Value following) except -1:
    """Whether the next op is its last reader, and can take it as the running value alone."""
    if (following is None or not following.chained or following.chain_code != value.code
            or value.last_use != following.index):
        return False
    if len(following.arguments) == 3:
        return value not in following.arguments[1:]
    return len(following.arguments) == 1 or following.arguments[0] is not following.arguments[1] or is_square(following)


cdef list absorb_products(list work):
    """In `v + a * b` and its kin one step makes the product aside, so that `v` need not be stored meanwhile."""
    cdef list kept = []
    cdef Value value
    for value in work:
        if len(kept) > 1 and absorbs(value, <Value>kept[len(kept) - 2], <Value>kept[len(kept) - 1]):
            kept.pop()
        kept.append(value)
    return kept


cdef bint absorbs(Value value, Value running, Value product) except -1:
    if not (value.chained and running.chained and len(value.arguments) == 2 and is_product(product)
            and product.uses == 1 and product.stores is None and product.last_use == value.index
            and running in value.arguments and running not in product.arguments):
        return False
    cdef Value a = <Value>product.arguments[0], b = <Value>product.arguments[1]
    if is_scalar(a):
        a, b = b, a
    cdef int step = combined(chain_products, (<Loop>value.origin).steps[0 if value.arguments[0] is running else 2],
                             (<Loop>product.origin).steps[is_scalar(b)])
    if step < 0 or is_scalar(a):
        return False
    value.arguments, value.product_step = (running, a, b), step
    a.last_use, b.last_use = max(a.last_use, value.index), max(b.last_use, value.index)
    return True
