# Angles and lengths. sin and cos write x = k pi / 2 + r with |r| about pi / 4 at most.

cdef extern from "<math.h>":
    double libm_sin "sin"(double x) noexcept nogil
    double libm_cos "cos"(double x) noexcept nogil


cdef inline bint is_moderate_angle(real x) noexcept nogil:
    """Whether `minus_quarter_turns` holds enough bits of pi for x. NaN passes."""
    return not magnitude(x) > by_width(x, 1e6, 1e13 if HAS_FMA else 1e7)


cdef inline real minus_quarter_turns(real x, real k) noexcept nogil:
    # The parts of pi / 2 are all rounded down, so that k = 0 leaves the sign of a zero alone.
    if HAS_FMA:
        x = madd(k, -by_width(x, 1.570796251296997, 1.5707963267948966), x)
        x = madd(k, -by_width(x, 7.549789415861596e-08, 6.123233995736765e-17), x)
        return madd(k, -by_width(x, 5.390302858158119e-15, 1.0828566739219139e-32), x)
    # Without FMA the products must be exact, which takes doubles and parts of 30 bits.
    cdef double r = <double>x - <double>k * 1.570796325802803
    if real is float:
        return <float>(r - <double>k * 9.920935796805404e-10)
    else:
        return r - k * 9.920935791635221e-10 - k * 5.17018297889025e-19 - k * 2.90385597397936e-28


cdef inline real turned_sin(real x, int quarter_turns) noexcept nogil:
    """sin(x + quarter_turns * pi / 2) for a moderate angle."""
    cdef real offset = rounder(x) + <real>quarter_turns
    cdef real shifted = madd(x, <real>0.6366197723675814, offset)
    cdef real r = minus_quarter_turns(x, shifted - offset)
    cdef real square = r * r
    cdef real sine = madd(r, madd(square, sin_tail(square), <real>0), r)  # adding 0 keeps sin(-0) negative
    cdef real cosine = madd(square, cos_tail(square), <real>1)
    # The quadrant's low bit chooses the series, and the next one the sign.
    if real is float:
        return times_sign(cosine if <int>(float_bits(shifted) << 31) < 0 else sine,
                          float_from(float_bits(shifted) << 30))
    else:
        return times_sign(cosine if <long long>(double_bits(shifted) << 63) < 0 else sine,
                          double_from(double_bits(shifted) << 62))


cdef inline real real_sin(real x) noexcept nogil:
    return turned_sin(x, 0) if is_moderate_angle(x) else <real>libm_sin(x)


cdef inline real real_cos(real x) noexcept nogil:
    return turned_sin(x, 1) if is_moderate_angle(x) else <real>libm_cos(x)


cdef inline real real_asin(real x) noexcept nogil:
    # Above 1/2, asin(a) = pi / 2 - 2 asin(sqrt((1 - a) / 2)). Above 1 the root is NaN, as the result must be.
    # The three tests below agree, but are spelled differently, or GCC would evaluate the series once for each side.
    cdef real a = magnitude(x)
    cdef real direct = a * a
    cdef real reflected = madd(a, <real>-0.5, <real>0.5)
    cdef real square = direct if direct < reflected else reflected
    cdef real root = square_root(reflected)
    cdef real s = a if a < root else root
    cdef real angle = madd(s * square, asin_tail(square), s)
    cdef real complement = madd(angle, <real>-2, <real>1.5707963267948966)
    return times_sign(angle if a < <real>0.5 else complement, x)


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
