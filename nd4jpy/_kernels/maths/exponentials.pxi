# exp and the functions built on it. All write x = k log(2) + r with |r| <= log(2) / 2, and approximate in r.


cdef inline real ln2_high(real like) noexcept nogil:
    """The leading bits of log(2), few enough that a product with any exponent is exact."""
    return by_width(like, 0.693145751953125, 0.6931471805598903)


cdef inline real ln2_low(real like) noexcept nogil:
    return by_width(like, 1.428606820309417e-06, 5.497923018708371e-14)


cdef inline real ln2(real _like) noexcept nogil:
    return <real>0.6931471805599453


cdef inline real log2_e(real _like) noexcept nogil:
    return <real>1.4426950408889634


cdef inline real minus_multiple_of_ln2(real x, real k) noexcept nogil:
    return madd(k, -ln2_low(x), madd(k, -ln2_high(x), x))


cdef inline real small_expm1(real r) noexcept nogil:
    return madd(r * r, exp_tail(r), r)


cdef inline double exp_limit(real like) noexcept nogil:
    """Twice the bias times log(2): the most that `lower_factor` takes.

    Clamping this far out makes the factors for -inf exactly zero, which avoids the slow path of an underflow.
    """
    return by_width(like, 176.0, 1418.0)


cdef inline real limited_exp(real x) noexcept nogil:
    """exp(x) for |x| <= exp_limit."""
    cdef real offset = rounder(x) + <real>2 * exponent_bias(x)
    cdef real shifted = madd(x, log2_e(x), offset)
    cdef real r = minus_multiple_of_ln2(x, shifted - offset)
    cdef real scale = lower_factor(shifted)
    return madd(r * scale, madd(r, exp_tail(r), <real>1), scale) * upper_factor(shifted)


cdef inline real real_exp(real x) noexcept nogil:
    return limited_exp(at_least(at_most(x, exp_limit(x)), -exp_limit(x)))


cdef inline real decay(real x) noexcept nogil:
    """exp(-|x|)."""
    return limited_exp(-at_most(magnitude(x), exp_limit(x)))


cdef inline real real_expm1(real x) noexcept nogil:
    # Half of 2**k is used, since the largest finite results have a k whose 2**k overflows.
    cdef real limited = at_least(at_most(x, by_width(x, 89, 710)), -40)
    cdef real offset = rounder(x) + exponent_bias(x) - <real>1
    cdef real shifted = madd(limited, log2_e(x), offset)
    cdef real half_scale = power_of_two(shifted)
    cdef real reduced = small_expm1(minus_multiple_of_ln2(limited, shifted - offset))
    cdef real half = madd(half_scale, reduced, half_scale - <real>0.5)
    cdef real result = half + half
    return x if magnitude(x) < <real>1e-20 else result  # halving would lose a subnormal's last bit


cdef inline real real_sigmoid(real x) noexcept nogil:
    cdef real small = decay(x)
    cdef real numerator = small if x < <real>0 else <real>1
    return numerator / (<real>1 + small)


cdef inline real real_tanh(real x) noexcept nogil:
    # With |x| = k log(2) / 2 + r, the addition formula needs only 2**k and tanh(r), whose series is short. One
    # constant is enough for the reduction, because tanh never amplifies a relative error in its argument.
    cdef real a = at_most(magnitude(x), by_width(x, 10, 20))
    cdef real offset = rounder(x) + exponent_bias(x)
    cdef real shifted = madd(a, <real>2 * log2_e(x), offset)
    cdef real r = madd(shifted - offset, <real>-0.5 * ln2(x), a)
    cdef real square = r * r
    cdef real t = madd(r * square, tanh_tail(square), r)
    cdef real scale = power_of_two(shifted)
    cdef real numerator = madd(scale + <real>1, t, scale - <real>1)
    # Built on the rounded numerator, the denominator cannot fall below it: the quotient rises to exactly 1.
    return times_sign(numerator / (numerator + madd(t, <real>-2, <real>2)), x)


cdef inline real real_erf(real x) noexcept nogil:
    # erf = -expm1(log(erfc)), and log(erfc) is smooth enough for one polynomial over the whole range.
    cdef real a = at_most(magnitude(x), by_width(x, 4, 6))
    cdef real exponent = -madd(a, erf_exponent(a), a)
    cdef real offset = rounder(x) + exponent_bias(x)
    cdef real shifted = madd(exponent, log2_e(x), offset)
    cdef real scale = power_of_two(shifted)
    cdef real reduced = small_expm1(madd(shifted - offset, -ln2(x), exponent))
    return times_sign(madd(-scale, reduced, <real>1 - scale), x)
