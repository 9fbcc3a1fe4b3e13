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


cdef inline real exp_of_parts(real shifted, real r) noexcept nogil:
    """2**k exp(r), where `shifted` holds k plus twice the bias."""
    cdef real scale = lower_factor(shifted)
    return madd(r * scale, madd(r, exp_tail(r), <real>1), scale) * upper_factor(shifted)


cdef inline real scaled_exp(real x, int doublings) noexcept nogil:
    """exp(x) * 2**doublings for |x| <= exp_limit."""
    cdef real offset = rounder(x) + <real>2 * exponent_bias(x) + <real>doublings
    cdef real shifted = madd(x, log2_e(x), offset)
    return exp_of_parts(shifted, minus_multiple_of_ln2(x, shifted - offset))


cdef inline real real_exp2(real x) noexcept nogil:
    cdef double limit = by_width(x, 254, 2046)
    cdef real limited = at_least(at_most(x, limit), -limit)
    cdef real offset = rounder(x) + <real>2 * exponent_bias(x)
    cdef real shifted = limited + offset
    return exp_of_parts(shifted, (limited - (shifted - offset)) * ln2(x))


cdef inline real reduced_exp(real x, real k) noexcept nogil:
    """exp(x) / 2**k. A term shorter than `exp_of_parts`, so it leaves no room for a caller's own roundings."""
    cdef real r = minus_multiple_of_ln2(x, k)
    return madd(r, exp_slope(r), <real>1)


cdef inline bint has_normal_exp(real x) noexcept nogil:
    return magnitude(x) < by_width(x, 87, 708)


cdef inline real normal_exp(real x) noexcept nogil:
    cdef real shifted = madd(x, log2_e(x), rounder(x))
    return with_exponent_raised(reduced_exp(x, shifted - rounder(x)), shifted)


cdef inline real real_exp(real x) noexcept nogil:
    cdef real limited = at_least(at_most(x, exp_limit(x)), -exp_limit(x))
    cdef real offset = rounder(x) + <real>2 * exponent_bias(x)  # even, so that ties go as in `normal_exp`
    cdef real shifted = madd(limited, log2_e(x), offset)
    return reduced_exp(limited, shifted - offset) * lower_factor(shifted) * upper_factor(shifted)


cdef inline real decay(real x) noexcept nogil:
    """exp(-|x|)."""
    return scaled_exp(-at_most(magnitude(x), exp_limit(x)), 0)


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
    # With |x| = k log(2) / 2 + r and m = r coth(r) - r, whose series is short, exp(2 r) is 1 + 2 r / m. That division
    # merges with tanh's own. One constant is enough for the reduction, since tanh never amplifies a relative error.
    cdef real a = at_most(magnitude(x), by_width(x, 10, 20))
    cdef real offset = rounder(x) + exponent_bias(x)
    cdef real shifted = madd(a, <real>2 * log2_e(x), offset)
    cdef real r = madd(shifted - offset, <real>-0.5 * ln2(x), a)
    cdef real m = madd(r * r, coth_tail(r * r), -r) + <real>1
    cdef real scale = power_of_two(shifted)
    cdef real numerator = madd(madd(scale, <real>0.5, <real>-0.5), m, scale * r)
    # Built on the rounded numerator, the denominator cannot fall below it: the quotient rises to exactly 1.
    return times_sign(numerator / (numerator + m), x)


cdef inline real real_erf(real x) noexcept nogil:
    # erf = -expm1(log(erfc)), and log(erfc) is smooth enough for one polynomial over the whole range.
    cdef real a = at_most(magnitude(x), by_width(x, 4, 6))
    cdef real exponent = -madd(a, erf_exponent(a), a)
    cdef real offset = rounder(x) + exponent_bias(x)
    cdef real shifted = madd(exponent, log2_e(x), offset)
    cdef real scale = power_of_two(shifted)
    cdef real reduced = small_expm1(madd(shifted - offset, -ln2(x), exponent))
    return times_sign(madd(-scale, reduced, <real>1 - scale), x)


cdef inline real normal_tail(real square, real dropped, real excess, real rise) noexcept nogil:
    """exp(-square - dropped) (1 + excess) / (1 + rise). The callers' excess is small, and smooth out to infinity."""
    excess -= madd(dropped, excess, dropped)
    # The quotient is corrected by its residual, so that neither sum's rounding reaches it.
    cdef real reciprocal = <real>1 / (<real>1 + rise)
    cdef real ratio = madd(excess, reciprocal, reciprocal)
    ratio = madd(madd(ratio, -rise, <real>1) - ratio + excess, reciprocal, ratio)
    return scaled_exp(-square, 0) * ratio


cdef inline real real_erfc(real x) noexcept nogil:
    cdef real a = at_most(magnitude(x), by_width(x, 13.25, 37.65))
    cdef real u = a / (a + <real>3)
    cdef real tail = normal_tail(a * a, square_error(a, a * a), u * erfc_excess(u + u - <real>1), a + a)
    return <real>2 - tail if x < <real>0 else tail


cdef inline real real_ndtr(real x) noexcept nogil:
    # Going through erfc(x / sqrt(2)) would cost the far tail hundreds of ULP.
    cdef real a = at_most(magnitude(x), by_width(x, 18.74, 53.25))
    cdef real u = a / (a + <real>4)
    cdef real half = <real>0.5
    cdef real tail = normal_tail(half * (a * a), half * square_error(a, a * a), u * ndtr_excess(u + u - <real>1), a)
    return madd(tail, -half, <real>1) if x > <real>0 else half * tail
