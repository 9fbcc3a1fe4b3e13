# Logarithms. All write x = 2**e m with m in [sqrt(1/2), sqrt(2)), and use log(m) = 2 atanh((m - 1) / (m + 1)).
#
# The `normal_` functions take positive normal numbers only; the `real_` ones take anything, and give the same bits.


cdef inline bint is_positive_normal(real x) noexcept nogil:
    # One more in the exponent makes infinities and NaNs wrap round, so a single comparison is enough.
    if real is float:
        return <int>(float_bits(x) + 0x00800000U) > 0x00ffffff
    else:
        return <long long>(double_bits(x) + 0x0010000000000000ULL) > 0x001fffffffffffffLL


cdef inline real carried(real x) noexcept nogil:
    """x with its bits raised so that a significand of sqrt(2) or more carries into the exponent."""
    if real is float:
        return float_from(float_bits(x) + 0x004afb0dU)
    else:
        return double_from(double_bits(x) + 0x00095f619980c433ULL)


cdef inline int exponent_field(float x) noexcept nogil:
    """The e of a positive normal x, times 2**23."""
    return <int>((float_bits(x) - 0x3f3504f3U) & 0xff800000U)


cdef inline real log_exponent(real x) noexcept nogil:
    """The e of a positive normal x."""
    if real is float:
        return <float>(exponent_field(x) >> 23)
    else:
        return double_from(double_bits(carried(x)) >> 52 | double_bits(rounder(x))) - (rounder(x) + 1023)


cdef inline real log_fraction(real x) noexcept nogil:
    """The m - 1 of a positive normal x, which is exact."""
    if real is float:
        return float_from(float_bits(x) - <uint32_t>exponent_field(x)) - <float>1
    else:
        return double_from((double_bits(carried(x)) & 0x000fffffffffffffULL) + 0x3fe6a09e667f3bcdULL) - 1


cdef inline real normalised(real x) noexcept nogil:
    """x, times 2**64 if it is below the normal range."""
    cdef real scaled = x * <real>18446744073709551616.0
    return scaled if x < smallest_normal(x) else x


cdef inline real any_log_exponent(real x) noexcept nogil:
    """The e of a positive finite x."""
    cdef real scaling = 64 if x < smallest_normal(x) else 0
    return log_exponent(normalised(x)) - scaling


cdef inline real with_log_specials(real x, real logarithm) noexcept nogil:
    """`logarithm` if x is positive and finite, otherwise what every logarithm gives for x."""
    cdef real result = logarithm if x < <real>REAL_INFINITY else x
    result = -<real>REAL_INFINITY if x == <real>0 else result
    return <real>REAL_NAN if x < <real>0 else result


cdef inline real small_log1p(real f) noexcept nogil:
    # 2 s = f - s f, so the rounding errors of the division reach only the correction to f.
    cdef real s = f / (<real>2 + f)
    cdef real square = s * s
    return madd(-s, madd(-square, log_tail(square), f), f)


cdef inline real log_of_parts(real e, real f) noexcept nogil:
    return madd(e, ln2(e), small_log1p(f))


cdef inline real log2_of_parts(real e, real f) noexcept nogil:
    return madd(small_log1p(f), log2_e(e), e)


cdef inline real log10_of_parts(real e, real f) noexcept nogil:
    # log10(2) is split so that powers of ten give whole numbers.
    cdef real low = e * by_width(e, 4.605038981195213e-06, 2.8363394551044964e-14)
    low = madd(small_log1p(f), <real>0.4342944819032518, low)
    return madd(e, by_width(e, 0.301025390625, 0.30102999566395283), low)


cdef inline real normal_log(real x) noexcept nogil:
    if real is float:  # scaling the constant saves a shift
        return madd(<float>exponent_field(x), ln2(x) / <float>8388608, small_log1p(log_fraction(x)))
    else:
        return log_of_parts(log_exponent(x), log_fraction(x))


cdef inline real normal_log2(real x) noexcept nogil:
    return log2_of_parts(log_exponent(x), log_fraction(x))


cdef inline real normal_log10(real x) noexcept nogil:
    return log10_of_parts(log_exponent(x), log_fraction(x))


cdef inline real real_log(real x) noexcept nogil:
    return with_log_specials(x, log_of_parts(any_log_exponent(x), log_fraction(normalised(x))))


cdef inline real real_log2(real x) noexcept nogil:
    return with_log_specials(x, log2_of_parts(any_log_exponent(x), log_fraction(normalised(x))))


cdef inline real real_log10(real x) noexcept nogil:
    return with_log_specials(x, log10_of_parts(any_log_exponent(x), log_fraction(normalised(x))))


cdef inline bint has_moderate_log1p(real x) noexcept nogil:
    """Whether x is above -1, and small enough for 2**-e to be normal."""
    return (x > <real>-1) & (x < by_width(x, 1e37, 1e307))


cdef inline real moderate_log1p(real x) noexcept nogil:
    # Only e is taken from the rounded 1 + x. Then m - 1 = x 2**-e - (1 - 2**-e) keeps all of x's bits.
    # Both that and e log(2) are written as subtractions, which keep the sign of a zero.
    cdef real scale, minus_e
    if real is float:
        scale = float_from((0x7f3504f2U - float_bits(<float>1 + x)) & 0x7f800000U)
        minus_e = <float>(<int>(float_bits(scale) - 0x3f800000U))  # times 2**23
    else:
        scale = double_from((0x7fe6a09e667f3bccULL - double_bits(1 + x)) & 0x7ff0000000000000ULL)
        minus_e = double_from(double_bits(scale) >> 52 | double_bits(rounder(x))) - (rounder(x) + 1023)
    return madd(minus_e, -ln2(x) / by_width(x, 8388608, 1), small_log1p(madd(x, scale, -(<real>1 - scale))))


cdef inline real real_log1p(real x) noexcept nogil:
    # The steps of `moderate_log1p`, scaled to cover the largest numbers too.
    cdef real total = <real>1 + x
    cdef real scale  # 4 * 2**-e, which unlike 2**-e is normal for every e
    if real is float:
        scale = float_from((256U - (float_bits(carried(total)) >> 23)) << 23)
    else:
        scale = double_from((2048ULL - (double_bits(carried(total)) >> 52)) << 52)
    cdef real f = madd(x, scale, scale - <real>4) * <real>0.25
    cdef real result = log_of_parts(log_exponent(total), f)
    return with_log_specials(total, x if x == <real>0 else result)


cdef inline real real_softplus(real x) noexcept nogil:
    # max(x, 0) + log1p(exp(-|x|)). The argument of log1p is in [0, 1], where a longer series beats a reduction.
    cdef real f = decay(x)
    cdef real s = f / (<real>2 + f)
    cdef real square = s * s
    return at_least(x, 0) + madd(-s, madd(-square, softplus_tail(square), f), f)
