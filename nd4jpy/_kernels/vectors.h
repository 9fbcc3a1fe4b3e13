/* The widest float vectors of the SIMD level being compiled, and the few operations that C has no operator for. */
#ifndef ND4JPY_VECTORS_H
#define ND4JPY_VECTORS_H
#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(ND_VECTOR_BYTES)  /* generic vectors, to test a width that the machine lacks */
#elif defined(__AVX512F__)
#  define ND_VECTOR_BYTES 64
#  define ND_X86(name) _mm512_##name
#elif defined(__AVX2__)
#  define ND_VECTOR_BYTES 32
#  define ND_X86(name) _mm256_##name
#else
#  define ND_VECTOR_BYTES 16
#  if defined(__SSE2__)
#    define ND_X86(name) _mm_##name
#  endif
#endif

#if defined(ND_X86)
#  include <immintrin.h>
#  define ND_SQRT(T, X, A, v) return ND_X86(sqrt_##X)(v)
#  define ND_STREAM(X, p, v) ND_X86(stream_##X)(p, v)
#  define ND_PICK(T, X, name, holds, a, b) ND_X86(name##_##X)(a, b)
#else
#  if defined(__aarch64__)
#    include <arm_neon.h>
#    define ND_SQRT(T, X, A, v) return vsqrtq_##A(v)
#  else
#    define ND_SQRT(T, X, A, v) for (size_t i = 0; i < sizeof v / sizeof v[0]; i++) v[i] = sqrt(v[i]); return v
#  endif
#  define ND_STREAM(X, p, v) memcpy(p, &v, sizeof v)
#  define ND_PICK(T, X, name, holds, a, b) nd_select_##T((nd_mask_##T)(holds), a, b)
#endif

#if defined(ND_X86) && defined(__FMA__)
#  define ND_FUSED(X, A, a, b, c) ND_X86(fmadd_##X)(a, b, c)
#elif defined(__aarch64__)
#  define ND_FUSED(X, A, a, b, c) vfmaq_##A(c, a, b)
#else
#  define ND_FUSED(X, A, a, b, c) a * b + c
#endif

#if ND_VECTOR_BYTES == 32
#  define ND_CHOOSE(T, X, mask, a, b) _mm256_blendv_##X(b, a, mask)
#else
#  define ND_CHOOSE(T, X, mask, a, b) nd_select_##T((nd_mask_##T)mask, a, b)
#endif

#define ND_INLINE static inline __attribute__((always_inline))
/* Keeps the compiler from moving a step's loads up into the dispatch, where they would crowd out the running value. */
#define nd_begin_step() __asm__ volatile("" ::: "memory")
#define ND_BINARY(T, name, result) \
    ND_INLINE nd_vector_##T nd_##name##_##T(nd_vector_##T a, nd_vector_##T b) { return (nd_vector_##T)(result); }

#define ND_VECTOR(T, C, I, X, A) \
    typedef C nd_vector_##T __attribute__((vector_size(ND_VECTOR_BYTES))); \
    typedef I nd_mask_##T __attribute__((vector_size(ND_VECTOR_BYTES))); \
    typedef C nd_unaligned_##T __attribute__((vector_size(ND_VECTOR_BYTES), aligned(sizeof(C)), may_alias)); \
    ND_INLINE nd_vector_##T nd_load_##T(const C *p) { return *(const nd_unaligned_##T *)p; } \
    ND_INLINE void nd_store_##T(C *p, nd_vector_##T v) { *(nd_unaligned_##T *)p = v; } \
    ND_INLINE void nd_stream_##T(C *p, nd_vector_##T v) { ND_STREAM(X, p, v); } \
    ND_INLINE nd_vector_##T nd_splat_##T(C x) { return x - (nd_vector_##T){0}; } \
    ND_INLINE nd_vector_##T nd_sqrt_##T(nd_vector_##T v) { ND_SQRT(T, X, A, v); } \
    ND_INLINE nd_vector_##T nd_fused_##T(nd_vector_##T a, nd_vector_##T b, nd_vector_##T c) { \
        return ND_FUSED(X, A, a, b, c); } \
    ND_INLINE nd_vector_##T nd_absolute_##T(nd_vector_##T v) { \
        return (nd_vector_##T)((nd_mask_##T)v & ~(nd_mask_##T)nd_splat_##T(-0.0)); } \
    ND_INLINE nd_vector_##T nd_select_##T(nd_mask_##T m, nd_vector_##T a, nd_vector_##T b) { \
        return (nd_vector_##T)((m & (nd_mask_##T)a) | (~m & (nd_mask_##T)b)); } \
    /* A mask is a vector whose lanes have all of their bits set, or none. */ \
    ND_BINARY(T, less, a < b) \
    ND_BINARY(T, less_equal, a <= b) \
    ND_BINARY(T, equal, a == b) \
    ND_BINARY(T, not_equal, a != b) \
    ND_BINARY(T, both, (nd_mask_##T)a & (nd_mask_##T)b) \
    ND_BINARY(T, either, (nd_mask_##T)a | (nd_mask_##T)b) \
    ND_INLINE nd_vector_##T nd_invert_##T(nd_vector_##T mask) { return (nd_vector_##T)~(nd_mask_##T)mask; } \
    ND_INLINE nd_vector_##T nd_choose_##T(nd_vector_##T mask, nd_vector_##T a, nd_vector_##T b) { \
        return ND_CHOOSE(T, X, mask, a, b); } \
    /* These give b if either is NaN. */ \
    ND_BINARY(T, raw_maximum, ND_PICK(T, X, max, a > b, a, b)) \
    ND_BINARY(T, raw_minimum, ND_PICK(T, X, min, a < b, a, b)) \
    /* As NumPy: a NaN on either side wins, and a tie gives b. */ \
    ND_BINARY(T, maximum, nd_select_##T((nd_mask_##T)(a != a), a, nd_raw_maximum_##T(a, b))) \
    ND_BINARY(T, minimum, nd_select_##T((nd_mask_##T)(a != a), a, nd_raw_minimum_##T(a, b))) \
    /* Lane i of the result is lane i ^ distance of v; `distance` must be a constant. */ \
    ND_INLINE nd_vector_##T nd_swap_lanes_##T(nd_vector_##T v, int distance) { \
        nd_vector_##T swapped; \
        ND_SWAP_LANES(T, swapped, v, distance); \
        return swapped; } \
    /* Lane i of the result is that of b if i & distance, and else that of a; `distance` must be a constant. */ \
    ND_INLINE nd_vector_##T nd_alternate_##T(nd_vector_##T a, nd_vector_##T b, int distance) { \
        nd_vector_##T mixed; \
        ND_ALTERNATE(T, mixed, a, b, distance); \
        return mixed; } \
    /* The last `count` lanes of v, and zero in the others. */ \
    ND_INLINE nd_vector_##T nd_keep_last_##T(nd_vector_##T v, int count) { \
        nd_vector_##T from_end = {0}; \
        ND_EACH_LANE(v) from_end[i] = (int)(sizeof v / sizeof v[0]) - i; \
        return (nd_vector_##T)((nd_mask_##T)v & (nd_mask_##T)(from_end <= (C)count)); } \
    ND_INLINE C nd_first_lane_##T(nd_vector_##T v) { return v[0]; }

#define ND_EACH_LANE(v) _Pragma("GCC unroll 16") for (int i = 0; i < (int)(sizeof v / sizeof v[0]); i++)
#if defined(__clang__)
#  define ND_SWAP_LANES(T, out, v, distance) ND_EACH_LANE(v) out[i] = v[i ^ distance]
#  define ND_ALTERNATE(T, out, a, b, distance) ND_EACH_LANE(a) out[i] = i & distance ? b[i] : a[i]
#else
#  define ND_SWAP_LANES(T, out, v, distance) \
    nd_mask_##T lanes = {0}; ND_EACH_LANE(v) lanes[i] = i ^ distance; out = __builtin_shuffle(v, lanes)
#  define ND_ALTERNATE(T, out, a, b, distance) \
    nd_mask_##T lanes = {0}; ND_EACH_LANE(a) lanes[i] = i & distance ? i + sizeof a / sizeof a[0] : i; \
    out = __builtin_shuffle(a, b, lanes)
#endif

ND_VECTOR(float32, float, int32_t, ps, f32)
ND_VECTOR(float64, double, int64_t, pd, f64)

/* Stores eight masks as booleans. */
#define ND_PACK(T) \
    ND_INLINE void nd_pack_##T(char *out, nd_vector_##T a, nd_vector_##T b, nd_vector_##T c, nd_vector_##T d, \
                               nd_vector_##T e, nd_vector_##T f, nd_vector_##T g, nd_vector_##T h)
#if defined(ND_X86) && ND_VECTOR_BYTES == 32  /* the compiler would narrow each vector on its own */
ND_INLINE __m256i nd_narrowed(__m256 a, __m256 b, __m256 c, __m256 d) {
    return _mm256_abs_epi8(_mm256_packs_epi16(_mm256_packs_epi32((__m256i)a, (__m256i)b),
                                              _mm256_packs_epi32((__m256i)c, (__m256i)d)));
}
ND_PACK(float32) {
    __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256((__m256i *)out, _mm256_permutevar8x32_epi32(nd_narrowed(a, b, c, d), order));
    _mm256_storeu_si256((__m256i *)out + 1, _mm256_permutevar8x32_epi32(nd_narrowed(e, f, g, h), order));
}
#  define ND_HALVED(a, b) _mm256_shuffle_ps((__m256)a, (__m256)b, 0x88)
ND_PACK(float64) {
    __m256i pairs = nd_narrowed(ND_HALVED(a, b), ND_HALVED(c, d), ND_HALVED(e, f), ND_HALVED(g, h));
    __m128i low = _mm256_castsi256_si128(pairs), high = _mm256_extracti128_si256(pairs, 1);
    _mm_storeu_si128((__m128i *)out, _mm_unpacklo_epi16(low, high));
    _mm_storeu_si128((__m128i *)out + 1, _mm_unpackhi_epi16(low, high));
}
#else
#  define ND_PACK_ONE(T, v) { \
    typedef signed char bytes __attribute__((vector_size(sizeof v / sizeof v[0]))); \
    bytes packed = -__builtin_convertvector((nd_mask_##T)v, bytes); \
    memcpy(out, &packed, sizeof packed); \
    out += sizeof packed; }
#  define ND_PACK_EACH(T) ND_PACK(T) { ND_PACK_ONE(T, a) ND_PACK_ONE(T, b) ND_PACK_ONE(T, c) ND_PACK_ONE(T, d) \
                                       ND_PACK_ONE(T, e) ND_PACK_ONE(T, f) ND_PACK_ONE(T, g) ND_PACK_ONE(T, h) }
ND_PACK_EACH(float32)
ND_PACK_EACH(float64)
#endif

#endif
