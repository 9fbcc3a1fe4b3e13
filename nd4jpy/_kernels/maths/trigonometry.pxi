# Angles and lengths. sin, cos and tan write x = k pi / 2 + r with |r| about pi / 4 at most, or pi / 2 in `wide_sin`.

cdef extern from "<math.h>":
    double libm_sin "sin"(double x) noexcept nogil
    double libm_cos "cos"(double x) noexcept nogil
    double libm_tan "tan"(double x) noexcept nogil


cdef inline bint is_moderate_angle(real x) noexcept nogil:
    """Whether `minus_quarter_turns` holds enough bits of pi for x. NaN passes."""
    return not magnitude(x) > by_width(x, 1e6, 1e13 if HAS_FMA else 1e7)


cdef inline real minus_turns(real x, real k, int quarters) noexcept nogil:
    """x - k quarters pi / 2, with FMA."""
    # The parts of pi / 2 are all rounded down, so that k = 0 leaves the sign of a zero alone.
    x = madd(k, <real>-quarters * by_width(x, 1.570796251296997, 1.5707963267948966), x)
    x = madd(k, <real>-quarters * by_width(x, 7.549789415861596e-08, 6.123233995736765e-17), x)
    return madd(k, <real>-quarters * by_width(x, 5.390302858158119e-15, 1.0828566739219139e-32), x)


cdef inline real minus_quarter_turns(real x, real k) noexcept nogil:
    if HAS_FMA:
        return minus_turns(x, k, 1)
    # Without FMA the products must be exact, which takes doubles and parts of 30 bits.
    cdef double r = <double>x - <double>k * 1.570796325802803
    if real is float:
        return <float>(r - <double>k * 9.920935796805404e-10)
    else:
        return r - k * 9.920935791635221e-10 - k * 5.17018297889025e-19 - k * 2.90385597397936e-28


cdef inline real shifted_quarter_turns(real x) noexcept nogil:
    if not HAS_FMA:  # a product rounded to float would leave r past pi / 4, where tan magnifies its error
        return <real>(<double>x * 0.6366197723675814 + <double>rounder(x))
    return madd(x, <real>0.6366197723675814, rounder(x))


cdef inline bint is_odd(real shifted) noexcept nogil:
    if real is float:
        return <int>(float_bits(shifted) << 31) < 0
    else:
        return <long long>(double_bits(shifted) << 63) < 0


cdef inline real in_quadrant(real shifted, real sine, real cosine) noexcept nogil:
    """sin(r + k pi / 2), from sin(r) and cos(r). The low bit of k chooses between them, and the next one the sign."""
    cdef real chosen = cosine if is_odd(shifted) else sine
    if real is float:
        return times_sign(chosen, float_from(float_bits(shifted) << 30))
    else:
        return times_sign(chosen, double_from(double_bits(shifted) << 62))


cdef inline real small_sin(real r) noexcept nogil:
    return madd(r, madd(r * r, sin_tail(r * r), <real>0), r)  # adding 0 keeps sin(-0) negative


cdef inline real small_cos(real r) noexcept nogil:
    return madd(r * r, cos_tail(r * r), <real>1)


cdef inline real turned_sin(real x, int quarter_turns) noexcept nogil:
    """sin(x + quarter_turns * pi / 2) for a moderate angle."""
    cdef real offset = rounder(x) + <real>quarter_turns
    cdef real shifted = madd(x, <real>0.6366197723675814, offset)
    cdef real r = minus_quarter_turns(x, shifted - offset)
    return in_quadrant(shifted, small_sin(r), small_cos(r))


cdef inline real sine_and_cosine(real x, real* cosine) noexcept nogil:
    cdef real shifted = shifted_quarter_turns(x)
    cdef real r = minus_quarter_turns(x, shifted - rounder(x))
    cosine[0] = in_quadrant(shifted + <real>1, small_sin(r), small_cos(r))
    return in_quadrant(shifted, small_sin(r), small_cos(r))


cdef inline real wide_sin(real r, real shifted) noexcept nogil:
    """sin(r + k pi) for |r| up to about pi / 2, where `shifted` holds k. Quadrants would take a second series."""
    # Rounding errors scatter the peak. The series is lifted by as much, so that the limit makes it exactly 1.
    cdef real sine = at_least(at_most(madd(r, madd(r * r, wide_sin_tail(r * r), <real>0), r), 1), -1)
    if real is float:
        return float_from(float_bits(sine) ^ (float_bits(shifted) << 31))
    else:
        return double_from(double_bits(sine) ^ (double_bits(shifted) << 63))


cdef inline real moderate_sin(real x) noexcept nogil:
    if not HAS_FMA:  # `wide_sin` has no room for the extra roundings
        return turned_sin(x, 0)
    cdef real shifted = madd(x, <real>0.3183098861837907, rounder(x))
    return wide_sin(minus_turns(x, shifted - rounder(x), 2), shifted)


cdef inline real moderate_cos(real x) noexcept nogil:
    if not HAS_FMA:
        return turned_sin(x, 1)
    cdef real a = magnitude(x)  # or ties would go differently for x and -x
    cdef real shifted = madd(a, <real>0.3183098861837907, <real>0.5) + rounder(x)
    return wide_sin(minus_turns(a, shifted - rounder(x) - <real>0.5, 2), shifted)


cdef inline real moderate_tan(real x) noexcept nogil:
    cdef real shifted = shifted_quarter_turns(x)
    cdef real r = minus_quarter_turns(x, shifted - rounder(x))
    cdef real tangent = madd(r, madd(r * r, tan_tail(r * r), <real>0), r)
    cdef real cotangent = <real>-1 / tangent
    return cotangent if is_odd(shifted) else tangent


cdef inline real real_sin(real x) noexcept nogil:
    return moderate_sin(x) if is_moderate_angle(x) else <real>libm_sin(x)


cdef inline real real_cos(real x) noexcept nogil:
    return moderate_cos(x) if is_moderate_angle(x) else <real>libm_cos(x)


cdef inline real real_tan(real x) noexcept nogil:
    return moderate_tan(x) if is_moderate_angle(x) else <real>libm_tan(x)


cdef inline real reflected_asin(real a) noexcept nogil:
    """asin(a) below 1/2, and acos(a) / 2 = asin(sqrt((1 - a) / 2)) from there. Above 1 the root is NaN."""
    # The tests here and in the callers agree, but are spelled differently, or GCC would evaluate the series twice.
    cdef real direct = a * a
    cdef real reflected = madd(a, <real>-0.5, <real>0.5)
    cdef real square = direct if direct < reflected else reflected
    cdef real root = square_root(reflected)
    cdef real s = a if a < root else root
    return madd(s * square, asin_tail(square), s)


cdef inline real real_asin(real x) noexcept nogil:
    cdef real angle = reflected_asin(magnitude(x))
    cdef real complement = madd(angle, <real>-2, <real>1.5707963267948966)
    return times_sign(angle if magnitude(x) < <real>0.5 else complement, x)


cdef inline real real_acos(real x) noexcept nogil:
    cdef real angle = times_sign(reflected_asin(magnitude(x)), x)
    cdef real outer = madd(angle, <real>2, <real>3.141592653589793 if x < <real>0 else <real>0)
    cdef real inner = <real>1.5707963267948966 - angle
    return inner if magnitude(x) < <real>0.5 else outer


cdef inline real real_atan(real x) noexcept nogil:
    cdef real a = magnitude(x)
    cdef real inverse = <real>1 / a
    cdef real slope = inverse if inverse < a else a
    cdef real angle = madd(slope * (slope * slope), atan_tail(slope * slope), slope)
    cdef real complement = <real>1.5707963267948966 - angle
    return times_sign(complement if a > <real>1 else angle, x)


cdef inline real real_atan2(real y, real x) noexcept nogil:
    # The angle is found in the first octant, then reflected into the point's own.
    cdef real across = magnitude(x)
    cdef real up = magnitude(y)
    cdef real slope = (across if across < up else up) / (up if across <= up else across)
    slope = <real>1 if across == up else slope  # which covers inf / inf
    slope = <real>0 if across + up == <real>0 else slope
    cdef real square = slope * slope
    cdef real angle = madd(slope * square, atan_tail(square), slope)
    cdef real complement = <real>1.5707963267948966 - angle
    angle = complement if up - across > <real>0 else angle
    cdef real supplement = <real>3.141592653589793 - angle
    return times_sign(supplement if times_sign(<real>1, x) < <real>0 else angle, y)


cdef inline real real_hypot(real x, real y) noexcept nogil:
    # Both sides are divided by a power of two near their size, so that the squares stay in range.
    cdef real size = at_least(at_most(magnitude(x) + magnitude(y), by_width(x, 1e37, 1e307)), smallest_normal(x))
    cdef real unit, inverse
    if real is float:
        unit = float_from(float_bits(size) & 0x7f800000U)
        inverse = float_from(0x7f000000U - float_bits(unit))
    else:
        unit = double_from(double_bits(size) & 0x7ff0000000000000ULL)
        inverse = double_from(0x7fe0000000000000ULL - double_bits(unit))
    cdef real across = x * inverse
    cdef real up = y * inverse
    cdef real length = square_root(madd(across, across, up * up)) * unit
    cdef real infinity = <real>REAL_INFINITY  # wins even over a NaN
    return infinity if (magnitude(x) == infinity) | (magnitude(y) == infinity) else length
