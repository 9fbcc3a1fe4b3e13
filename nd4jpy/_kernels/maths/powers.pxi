# pow(x, y) = exp(y log|x|). The exponential magnifies the product's error up to 745 times, so that is carried in
# extra precision: in double for float, and as a sum of two doubles for double. The error before the last rounding is
# then under half an ULP wherever the true power is representable, so 10**2, 2**k and x**1 come out exact.

cdef extern from "<math.h>":
    double libm_pow "pow"(double x, double y) noexcept nogil


cdef inline bint is_ordinary_power(real x, real y) noexcept nogil:
    """Whether x is positive and normal, and y finite (or else y * 0 is NaN)."""
    return is_positive_normal(madd(y, <real>0, x))


cdef inline float float_power(double e, double f, double y) noexcept nogil:
    cdef double s = f / (2 + f)
    cdef double exponent = at_least(at_most(y * madd(s, short_log2(s * s), e), 1023), -1023)
    cdef double offset = rounder(y) + exponent_bias(y)
    cdef double shifted = exponent + offset
    cdef double r = exponent - (shifted - offset)
    return <float>(madd(r, short_exp2(r), 1.0) * power_of_two(shifted))


cdef inline double extended_log(double e, double f, double *low) noexcept nogil:
    """log(2**e (1 + f)) to about 63 bits, as the result plus `low`. Needs FMA, which gives a product's error."""
    cdef double reciprocal = 1 / (2 + f)
    cdef double s = f * reciprocal
    cdef double s_low = madd(-s, f, madd(s, -2.0, f)) * reciprocal
    cdef double square = s * s
    cdef double cube = s * square
    cdef double cube_low = madd(s, madd(s, s, -square), madd(s, square, -cube))

    # log(1 + f) = 2 s + cube * series, where series starts with 2/3.
    cdef double tail = pow_log_tail(square)
    cdef double series = madd(square, tail, 0.6666666666666666)
    cdef double series_low = madd(square, tail, 0.6666666666666666 - series) + 3.700743415417188e-17

    # Each partial sum outweighs the next term, so subtracting recovers what its rounding dropped.
    cdef double whole = e * ln2_high(e)
    cdef double linear = madd(s, 2.0, whole)
    cdef double high = madd(cube, series, linear)
    cdef double dropped = madd(s, 2.0, whole - linear) + madd(cube, series, linear - high)
    cdef double slope = madd(square + square, 1 + square, 2.0)  # of 2 atanh at s
    low[0] = madd(cube, series_low, madd(cube_low, series, madd(s_low, slope, e * ln2_low(e)))) + dropped
    return high


cdef inline double extended_exp(double high, double low) noexcept nogil:
    """exp(high + low), for a `low` that is tiny unless the result is zero or infinite."""
    cdef double limited = at_least(at_most(high, exp_limit(high)), -exp_limit(high))
    cdef double offset = rounder(high) + 2 * exponent_bias(high)
    cdef double shifted = madd(limited, log2_e(high), offset)
    cdef double k = shifted - offset
    cdef double r_high = madd(k, -ln2_high(k), limited)
    cdef double r_low = madd(k, -ln2_low(k), low if magnitude(high) < 1000 else 0.0)
    cdef double r = r_high + r_low
    cdef double linear = 1 + r
    cdef double dropped = r_high - (linear - 1) + r_low
    return (linear + madd(r * r, exp_tail(r), dropped)) * lower_factor(shifted) * upper_factor(shifted)


cdef inline real power_of_parts(real e, real f, real y) noexcept nogil:
    """(2**e (1 + f))**y. An infinite e stands for a zero or infinite base."""
    cdef double high, low, product
    if real is float:
        return float_power(e, f, y)
    else:
        high = extended_log(e, f, &low)
        product = y * high
        return extended_exp(product, madd(y, low, madd(y, high, -product)))


cdef inline real ordinary_pow(real x, real y) noexcept nogil:
    if real is double:
        if not HAS_FMA:
            return libm_pow(x, y)  # exact products would cost more than the call
    return power_of_parts(log_exponent(x), log_fraction(x), y)


cdef inline real real_pow(real x, real y) noexcept nogil:
    if real is double:
        if not HAS_FMA:
            return libm_pow(x, y)
    cdef real a = magnitude(x)
    cdef real e = any_log_exponent(a) if a < <real>REAL_INFINITY else a
    e = -<real>REAL_INFINITY if a == <real>0 else e
    cdef real result = power_of_parts(e, log_fraction(normalised(a)), y)

    # C99's corners. Infinite exponents count as even integers.
    cdef bint whole = is_whole(y)
    result = <real>1 if (y == <real>0) | (x == <real>1) | ((a == <real>1) & whole) else result
    result = times_sign(result, x if whole & (not is_whole(y * <real>0.5)) else <real>0)
    return <real>REAL_NAN if (x < <real>0) & (a < <real>REAL_INFINITY) & (not whole) else result
