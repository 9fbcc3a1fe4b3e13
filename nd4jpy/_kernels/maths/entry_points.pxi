# The names that generated loops call, one per function and width.
#
# Where `NAME_is_fast` exists, `NAME` is right only for inputs that pass it. `NAME_any` is right for all inputs, and
# gives the same bits as `NAME` on those. Every `_any` vectorises but those of sin and cos, which call libm.


cdef inline float exp_f32(float x) noexcept nogil:
    return real_exp(x)


cdef inline double exp_f64(double x) noexcept nogil:
    return real_exp(x)


cdef inline float expm1_f32(float x) noexcept nogil:
    return real_expm1(x)


cdef inline double expm1_f64(double x) noexcept nogil:
    return real_expm1(x)


cdef inline float sigmoid_f32(float x) noexcept nogil:
    return real_sigmoid(x)


cdef inline double sigmoid_f64(double x) noexcept nogil:
    return real_sigmoid(x)


cdef inline float tanh_f32(float x) noexcept nogil:
    return real_tanh(x)


cdef inline double tanh_f64(double x) noexcept nogil:
    return real_tanh(x)


cdef inline float erf_f32(float x) noexcept nogil:
    return real_erf(x)


cdef inline double erf_f64(double x) noexcept nogil:
    return real_erf(x)


cdef inline float log_f32(float x) noexcept nogil:
    return normal_log(x)


cdef inline bint log_f32_is_fast(float x) noexcept nogil:
    return is_positive_normal(x)


cdef inline float log_f32_any(float x) noexcept nogil:
    return real_log(x)


cdef inline double log_f64(double x) noexcept nogil:
    return normal_log(x)


cdef inline bint log_f64_is_fast(double x) noexcept nogil:
    return is_positive_normal(x)


cdef inline double log_f64_any(double x) noexcept nogil:
    return real_log(x)


cdef inline float log2_f32(float x) noexcept nogil:
    return normal_log2(x)


cdef inline bint log2_f32_is_fast(float x) noexcept nogil:
    return is_positive_normal(x)


cdef inline float log2_f32_any(float x) noexcept nogil:
    return real_log2(x)


cdef inline double log2_f64(double x) noexcept nogil:
    return normal_log2(x)


cdef inline bint log2_f64_is_fast(double x) noexcept nogil:
    return is_positive_normal(x)


cdef inline double log2_f64_any(double x) noexcept nogil:
    return real_log2(x)


cdef inline float log10_f32(float x) noexcept nogil:
    return normal_log10(x)


cdef inline bint log10_f32_is_fast(float x) noexcept nogil:
    return is_positive_normal(x)


cdef inline float log10_f32_any(float x) noexcept nogil:
    return real_log10(x)


cdef inline double log10_f64(double x) noexcept nogil:
    return normal_log10(x)


cdef inline bint log10_f64_is_fast(double x) noexcept nogil:
    return is_positive_normal(x)


cdef inline double log10_f64_any(double x) noexcept nogil:
    return real_log10(x)


cdef inline float log1p_f32(float x) noexcept nogil:
    return real_log1p(x)


cdef inline double log1p_f64(double x) noexcept nogil:
    return real_log1p(x)


cdef inline float softplus_f32(float x) noexcept nogil:
    return real_softplus(x)


cdef inline double softplus_f64(double x) noexcept nogil:
    return real_softplus(x)


cdef inline float sin_f32(float x) noexcept nogil:
    return turned_sin(x, 0)


cdef inline bint sin_f32_is_fast(float x) noexcept nogil:
    return is_moderate_angle(x)


cdef inline float sin_f32_any(float x) noexcept nogil:
    return real_sin(x)


cdef inline double sin_f64(double x) noexcept nogil:
    return turned_sin(x, 0)


cdef inline bint sin_f64_is_fast(double x) noexcept nogil:
    return is_moderate_angle(x)


cdef inline double sin_f64_any(double x) noexcept nogil:
    return real_sin(x)


cdef inline float cos_f32(float x) noexcept nogil:
    return turned_sin(x, 1)


cdef inline bint cos_f32_is_fast(float x) noexcept nogil:
    return is_moderate_angle(x)


cdef inline float cos_f32_any(float x) noexcept nogil:
    return real_cos(x)


cdef inline double cos_f64(double x) noexcept nogil:
    return turned_sin(x, 1)


cdef inline bint cos_f64_is_fast(double x) noexcept nogil:
    return is_moderate_angle(x)


cdef inline double cos_f64_any(double x) noexcept nogil:
    return real_cos(x)


cdef inline float asin_f32(float x) noexcept nogil:
    return real_asin(x)


cdef inline double asin_f64(double x) noexcept nogil:
    return real_asin(x)


cdef inline float atan2_f32(float y, float x) noexcept nogil:
    return real_atan2(y, x)


cdef inline double atan2_f64(double y, double x) noexcept nogil:
    return real_atan2(y, x)


cdef inline float hypot_f32(float x, float y) noexcept nogil:
    return real_hypot(x, y)


cdef inline double hypot_f64(double x, double y) noexcept nogil:
    return real_hypot(x, y)


cdef inline float pow_f32(float x, float y) noexcept nogil:
    return ordinary_pow(x, y)


cdef inline bint pow_f32_is_fast(float x, float y) noexcept nogil:
    return is_ordinary_power(x, y)


cdef inline float pow_f32_any(float x, float y) noexcept nogil:
    return real_pow(x, y)


cdef inline double pow_f64(double x, double y) noexcept nogil:
    return ordinary_pow(x, y)


cdef inline bint pow_f64_is_fast(double x, double y) noexcept nogil:
    return is_ordinary_power(x, y)


cdef inline double pow_f64_any(double x, double y) noexcept nogil:
    return real_pow(x, y)
