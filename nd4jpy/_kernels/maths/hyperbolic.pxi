# Hyperbolic functions but tanh, their inverses, and the cube root: all made of exp and log.


cdef inline real half_exp(real a) noexcept nogil:
    """exp(a) / 2 for a >= 0, which is finite for a little longer than exp(a)."""
    return scaled_exp(at_most(a, exp_limit(a)), -1)


cdef inline real real_cosh(real x) noexcept nogil:
    cdef real half = half_exp(magnitude(x))
    return half + <real>0.25 / half


cdef inline real real_sinh(real x) noexcept nogil:
    cdef real a = magnitude(x)
    cdef real half = half_exp(a)
    cdef real difference = half - <real>0.25 / half
    cdef real series = madd(a * (a * a), sinh_tail(a * a), a)
    return times_sign(series if a < <real>1 else difference, x)


cdef inline real log1p_of_sum(real a, real excess) noexcept nogil:
    """log1p(a + excess), where the excess tends to a. It is ignored once a is so large that it may have overflowed."""
    cdef real total = a + excess
    cdef real logarithm = real_log1p(total if a < <real>1e18 else a)
    return logarithm + (ln2(a) if a >= <real>1e18 else <real>0)


cdef inline real real_asinh(real x) noexcept nogil:
    cdef real a = magnitude(x)
    return times_sign(log1p_of_sum(a, a * a / (<real>1 + square_root(madd(a, a, <real>1)))), x)


cdef inline real real_acosh(real x) noexcept nogil:
    cdef real above = x - <real>1
    cdef real result = log1p_of_sum(above, square_root(madd(above, above, above + above)))
    return <real>REAL_NAN if x < <real>1 else result


cdef inline real real_atanh(real x) noexcept nogil:
    cdef real a = magnitude(x)
    cdef real result = <real>0.5 * real_log1p(madd(a + a, a / (<real>1 - a), a + a))
    return <real>REAL_NAN if a > <real>1 else times_sign(result, x)


cdef inline real real_cbrt(real x) noexcept nogil:
    # One step of Newton's method removes the error that the logarithm's size puts into the first guess.
    cdef real a = magnitude(x)
    cdef real third = <real>0.3333333333333333
    cdef real guess = scaled_exp(third * log_of_parts(any_log_exponent(a), log_fraction(normalised(a))), 0)
    cdef real root = madd(a / (guess * guess) - guess, third, guess)
    return times_sign(root, x) if (a > <real>0) & (a < <real>REAL_INFINITY) else x
