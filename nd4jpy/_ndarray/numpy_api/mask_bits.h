/* Reading a mask many bytes at a time. Any byte that is not zero is true, as in NumPy. */
#include <stdint.h>
#include <string.h>

/* 64 bytes as one word, with a bit for each. */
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

typedef uint8_t nd_bytes __attribute__((vector_size(16)));
typedef uint16_t nd_places __attribute__((vector_size(16)));

static inline size_t nd_mask_count(const uint8_t *mask, size_t n) {
    size_t i = 0, zeros = 0;
    while (i + 64 <= n) {
        nd_bytes totals = {0}, part[4];
        for (int turn = 0; turn < 63 && i + 64 <= n; turn++, i += 64) { /* a total stays under 256 */
            for (int k = 0; k < 4; k++) memcpy(&part[k], mask + i + 16 * k, 16);
            totals -= (nd_bytes)(((part[0] == 0) + (part[1] == 0)) + ((part[2] == 0) + (part[3] == 0)));
        }
        for (int k = 0; k < 16; k++) zeros += totals[k];
    }
    for (; i < n; i++) zeros += mask[i] == 0;
    return n - zeros;
}

/* For each value of a byte: where its set bits are, and how many. */
static nd_places nd_places_in[256];
static uint8_t nd_bits_in[256];

static void nd_prepare_places(void) {
    for (int byte = 0; byte < 256; byte++) {
        int found = 0;
        for (int bit = 0; bit < 8; bit++) {
            if (byte >> bit & 1) nd_places_in[byte][found++] = bit;
        }
        nd_bits_in[byte] = found;
    }
}

/* Lists `first` plus the place of each set bit and gives their number. There is at least one, and room for 64. */
static inline int nd_list_places(uint64_t bits, uint16_t first, uint16_t *places) {
    uint64_t second = bits & (bits - 1), top = (uint64_t)1 << 63;
    if (!(second & (second - 1))) {
        places[0] = first + __builtin_ctzll(bits);
        places[1] = first + __builtin_ctzll(second | top);
        return 1 + (second != 0);
    }
    int found = 0;
    nd_places start = (nd_places){0} + first;
    for (int k = 0; k < 8; k++, bits >>= 8, start += 8) {
        nd_places listed = nd_places_in[bits & 255] + start;
        memcpy(places + found, &listed, sizeof listed);
        found += nd_bits_in[bits & 255];
    }
    return found;
}
