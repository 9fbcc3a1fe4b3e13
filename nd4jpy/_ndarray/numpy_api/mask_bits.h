/* Reads 64 bytes of a mask as one word, whose bit k says whether byte k is not zero. */
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>

static inline uint64_t nd_mask_bits(const uint8_t *mask) {
    const __m128i *parts = (const __m128i *)mask, zero = _mm_setzero_si128();
    __m128i a = _mm_loadu_si128(parts), b = _mm_loadu_si128(parts + 1);
    __m128i c = _mm_loadu_si128(parts + 2), d = _mm_loadu_si128(parts + 3);
#define ND_ZEROS(part) ((uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(part, zero)))
    if (ND_ZEROS(_mm_or_si128(_mm_or_si128(a, b), _mm_or_si128(c, d))) == 0xFFFF) return 0;
    return ~(ND_ZEROS(a) | ND_ZEROS(b) << 16 | ND_ZEROS(c) << 32 | ND_ZEROS(d) << 48);
#undef ND_ZEROS
}

#else

static inline uint64_t nd_mask_bits(const uint8_t *mask) {
    const uint64_t low = 0x7F7F7F7F7F7F7F7F;
    uint64_t words[8], bits = 0, any = 0;
    memcpy(words, mask, sizeof words);
    for (int k = 0; k < 8; k++) any |= words[k];
    for (int k = 0; any && k < 8; k++) {
        uint64_t word = words[k];
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        word = __builtin_bswap64(word);
#endif
        /* The top bit of each byte that is not zero; the product lines those eight bits up. */
        uint64_t tops = (((word & low) + low) | word) & ~low;
        bits |= (tops * 0x0002040810204081 >> 56) << 8 * k;
    }
    return bits;
}

#endif
