"""Asks the processor, and the operating system, which SIMD levels they can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #include <cpuid.h>

    static int has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

    /* 0 for SSE2, 1 for AVX2, 2 for AVX-512. XCR0 says which registers the operating system saves. */
    static int x86_tier(void) {
        unsigned a, b, c, d, saved;
        if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return 0;
        __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
        if (!has_all(saved, 0x06) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has_all(b, bit_AVX2)) return 0;
        return has_all(saved, 0xe0) && has_all(b, bit_AVX512F | bit_AVX512VL | bit_AVX512BW | bit_AVX512DQ) ? 2 : 1;
    }
    #else
    static int x86_tier(void) { return 0; }
    #endif

    #if defined(__aarch64__)
    #define HAS_NEON 1
    #else
    #define HAS_NEON 0
    #endif
    """
    int x86_tier()
    const bint HAS_NEON


def supported_levels():
    """The levels that this machine can run, slowest first."""
    return ("neon",) if HAS_NEON else ("baseline", "avx2", "avx512")[:x86_tier() + 1]
