# Remainders and rounded quotients of floats, with NumPy's bits. The `short_` ones need `has_short_quotient`.

cdef extern from "<math.h>":
    double libm_fmod "fmod"(double x, double y) noexcept nogil
    double libm_remainder "remainder"(double x, double y) noexcept nogil


cdef inline bint has_short_quotient(real x, real y) noexcept nogil:
    """Whether x / y is small enough to round with `rounder`, and FMA can give the remainder exactly. NaN passes."""
    cdef real b = magnitude(y)
    return HAS_FMA & (not magnitude(x) >= b * by_width(x, 2097152.0, 1125899906842624.0)) & (b != <real>REAL_INFINITY)


cdef inline real nearest_whole(real x) noexcept nogil:
    return (x + rounder(x)) - rounder(x)


cdef inline real short_trunc_mod(real x, real y) noexcept nogil:
    # The quotient is at most one too large. The remainder is then negative, and is taken again.
    cdef real a = magnitude(x)
    cdef real b = magnitude(y)
    cdef real quotient = nearest_whole(a / b)
    quotient -= <real>1 if madd(-quotient, b, a) < <real>0 else <real>0
    return times_sign(madd(-quotient, b, a), x)


cdef inline real real_trunc_mod(real x, real y) noexcept nogil:
    return <real>libm_fmod(x, y)


cdef inline bint opposes(real rest, real y) noexcept nogil:
    return (rest != <real>0) & ((rest < <real>0) != (y < <real>0))


cdef inline real floored_rest(real rest, real y) noexcept nogil:
    """Python's x % y, from C's."""
    return times_sign(magnitude(rest + (y if opposes(rest, y) else <real>0)), y)


cdef inline real short_floor_mod(real x, real y) noexcept nogil:
    return floored_rest(short_trunc_mod(x, y), y)


cdef inline real real_floor_mod(real x, real y) noexcept nogil:
    return floored_rest(real_trunc_mod(x, y), y)


cdef inline real floored_quotient(real x, real y, real rest) noexcept nogil:
    """Python's x // y, from C's remainder. The quotient is all but whole, and NumPy rounds its halves down."""
    cdef real quotient = (x - rest) / y - (<real>1 if opposes(rest, y) else <real>0)
    cdef real whole = round_to_even(quotient)
    whole -= <real>1 if whole - quotient == <real>0.5 else <real>0
    return times_sign(magnitude(whole), times_sign(x, y))


cdef inline real short_floor_divide(real x, real y) noexcept nogil:
    return floored_quotient(x, y, short_trunc_mod(x, y))


cdef inline real real_floor_divide(real x, real y) noexcept nogil:
    return x / y if y == <real>0 else floored_quotient(x, y, real_trunc_mod(x, y))


cdef inline real short_remainder(real x, real y) noexcept nogil:
    """IEEE 754's. An exact tie has an exact quotient, which `nearest_whole` takes to the even side."""
    cdef real a = magnitude(x)
    cdef real b = magnitude(y)
    cdef real rest = madd(-nearest_whole(a / b), b, a)
    cdef real other = madd(-(nearest_whole(a / b) + times_sign(<real>1, rest)), b, a)
    return times_sign(other if magnitude(other) < magnitude(rest) else rest, x)


cdef inline real real_remainder(real x, real y) noexcept nogil:
    return <real>libm_remainder(x, y)
