# Building blocks that hide the difference between the two float widths.
#
# Cython writes every literal as a C double, which would widen float arithmetic: cast it with `<real>`, or name it.

from libc.stdint cimport uint32_t, uint64_t

ctypedef fused real:
    float
    double


cdef extern from *:
    """
    #include <math.h>
    #include <stdint.h>
    #include <string.h>

    #if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    #define ND_HAS_FMA 1
    #define nd_madd(a, b, c) _Generic((a), float: __builtin_fmaf, double: __builtin_fma)(a, b, c)
    #else
    #define ND_HAS_FMA 0
    #define nd_madd(a, b, c) ((a) * (b) + (c))
    #endif

    #if defined(__AVX512F__)
    #define ND_DOUBLE_LANES 8
    #elif defined(__AVX2__)
    #define ND_DOUBLE_LANES 4
    #else
    #define ND_DOUBLE_LANES 2
    #endif

    /* GCC turns a comparison with a known bound into branches, and then into several blends. It may not assume the
       value of an exported weak constant, so adding this one to a bound leaves a single min or max in the loop. */
    #if defined(__GNUC__) && !defined(__clang__)
    __attribute__((weak, visibility("default"))) const double nd_opaque_zero[1] = {0.0};
    #define nd_opaque(x) ((x) + nd_opaque_zero[0])
    #else
    #define nd_opaque(x) (x)
    #endif

    #define ND_BIT_CAST(name, From, To) \\
        static inline __attribute__((always_inline)) To name(From x) { To y; memcpy(&y, &x, sizeof y); return y; }
    ND_BIT_CAST(nd_float_bits, float, uint32_t)
    ND_BIT_CAST(nd_double_bits, double, uint64_t)
    ND_BIT_CAST(nd_float_from, uint32_t, float)
    ND_BIT_CAST(nd_double_from, uint64_t, double)
    """
    const bint HAS_FMA "ND_HAS_FMA"
    const Py_ssize_t DOUBLE_LANES "ND_DOUBLE_LANES"
    const Py_ssize_t FLOAT_LANES "(2 * ND_DOUBLE_LANES)"
    const double REAL_INFINITY "INFINITY"
    const double REAL_NAN "NAN"
    double opaque "nd_opaque"(double x) noexcept nogil
    float float_madd "nd_madd"(float a, float b, float c) noexcept nogil
    double double_madd "nd_madd"(double a, double b, double c) noexcept nogil
    uint32_t float_bits "nd_float_bits"(float x) noexcept nogil
    uint64_t double_bits "nd_double_bits"(double x) noexcept nogil
    float float_from "nd_float_from"(uint32_t bits) noexcept nogil
    double double_from "nd_double_from"(uint64_t bits) noexcept nogil
    float float_abs "fabsf"(float x) noexcept nogil
    double double_abs "fabs"(double x) noexcept nogil
    float float_sqrt "sqrtf"(float x) noexcept nogil
    double double_sqrt "sqrt"(double x) noexcept nogil
    float float_rint "rintf"(float x) noexcept nogil
    double double_rint "rint"(double x) noexcept nogil


cdef inline real by_width(real _like, double for_float, double for_double) noexcept nogil:
    """The constant meant for the type of `_like`."""
    if real is float:
        return <float>for_float
    else:
        return for_double


cdef inline real madd(real a, real b, real c) noexcept nogil:
    """a * b + c: rounded once where the target has FMA, twice elsewhere."""
    if real is float:
        return float_madd(a, b, c)
    else:
        return double_madd(a, b, c)


cdef inline real magnitude(real x) noexcept nogil:
    if real is float:
        return float_abs(x)
    else:
        return double_abs(x)


cdef inline real square_root(real x) noexcept nogil:
    if real is float:
        return float_sqrt(x)
    else:
        return double_sqrt(x)


cdef inline real round_to_even(real x) noexcept nogil:
    if real is float:
        return float_rint(x)
    else:
        return double_rint(x)


cdef inline bint is_whole(real x) noexcept nogil:
    return round_to_even(x) == x


cdef inline real square_error(real a, real square) noexcept nogil:
    """What rounding dropped from `square`, which is a * a."""
    cdef real high
    if HAS_FMA:
        return madd(a, a, -square)
    if real is float:
        high = float_from(float_bits(a) >> 12 << 12)
    else:
        high = double_from(double_bits(a) >> 27 << 27)
    return (high * high - square) + (a - high) * (a + high)


cdef inline real at_most(real x, double limit) noexcept nogil:
    """The smaller of the two, or NaN if x is."""
    cdef real bound = <real>opaque(limit)
    return bound if bound < x else x


cdef inline real at_least(real x, double limit) noexcept nogil:
    """The larger of the two, or NaN if x is."""
    cdef real bound = <real>opaque(limit)
    return bound if x < bound else x


cdef inline real times_sign(real x, real sign) noexcept nogil:
    """x, negated if the sign bit of `sign` is set."""
    if real is float:
        return float_from(float_bits(x) ^ (float_bits(sign) >> 31 << 31))
    else:
        return double_from(double_bits(x) ^ (double_bits(sign) >> 63 << 63))


cdef inline real rounder(real like) noexcept nogil:
    """Adding this to a much smaller number rounds it to an integer, which is left in the sum's low bits.

    Such a sum is called `shifted` below. It stands in for conversions to and from int64, which AVX2 lacks.
    """
    return by_width(like, 12582912.0, 6755399441055744.0)  # 1.5 * 2**23 and 1.5 * 2**52


cdef inline real exponent_bias(real like) noexcept nogil:
    return by_width(like, 127, 1023)


cdef inline real smallest_normal(real like) noexcept nogil:
    return by_width(like, 1.1754943508222875e-38, 2.2250738585072014e-308)


cdef inline real power_of_two(real shifted) noexcept nogil:
    """The number whose biased exponent is the integer in `shifted`."""
    if real is float:
        return float_from(float_bits(shifted) << 23)
    else:
        return double_from(double_bits(shifted) << 52)


cdef inline real with_exponent_raised(real x, real shifted) noexcept nogil:
    """x * 2**k, where `shifted` holds k. Both x and the result must be normal."""
    if real is float:
        return float_from(float_bits(x) + (float_bits(shifted) << 23))
    else:
        return double_from(double_bits(x) + (double_bits(shifted) << 52))


cdef inline real lower_factor(real shifted) noexcept nogil:
    """One of two factors of 2**k, where `shifted` holds k plus twice the bias.

    Scaling by each in turn reaches the subnormal and infinite results that one `power_of_two` cannot.
    """
    if real is float:
        return float_from(float_bits(shifted) >> 1 << 23)
    else:
        return double_from(double_bits(shifted) >> 1 << 52)


cdef inline real upper_factor(real shifted) noexcept nogil:
    if real is float:
        return float_from((float_bits(shifted) - (float_bits(shifted) >> 1)) << 23)
    else:
        return double_from((double_bits(shifted) - (double_bits(shifted) >> 1)) << 52)


cdef inline real poly2(real x, double c0, double c1) noexcept nogil:
    return madd(x, <real>c1, <real>c0)


cdef inline real poly3(real x, double c0, double c1, double c2) noexcept nogil:
    return madd(x, poly2(x, c1, c2), <real>c0)


cdef inline real poly4(real x, double c0, double c1, double c2, double c3) noexcept nogil:
    return madd(x * x, poly2(x, c2, c3), poly2(x, c0, c1))


cdef inline real prepend2(real x, double c0, double c1, real rest) noexcept nogil:
    """c0 + c1 x + rest x**2."""
    return madd(x, madd(x, rest, <real>c1), <real>c0)


cdef inline real prepend4(real x, double c0, double c1, double c2, double c3, real rest) noexcept nogil:
    """c0 + c1 x + c2 x**2 + c3 x**3 + rest x**4."""
    cdef real square = x * x
    return madd(square, madd(square, rest, poly2(x, c2, c3)), poly2(x, c0, c1))
