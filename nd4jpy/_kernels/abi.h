/* Calls typed-memoryview kernels on raw tiles.
 *
 * Slicing a real memoryview counts references atomically, which the tile loop cannot afford. So the executioner
 * passes structs with the layout of Cython's slice and fills in only what a contiguous, unsliced view reads.
 * tile_loops checks at compile time that the two layouts agree. */
#ifndef ND4JPY_ABI_H
#define ND4JPY_ABI_H
#include <Python.h>

typedef struct {
    void *memview;
    char *data;
    Py_ssize_t shape[8], strides[8], suboffsets[8];
} nd_slice;

#define ND_SLICE(name, pointer, length) \
    nd_slice name; name.memview = NULL; name.data = (pointer); name.shape[0] = (length)

#define S nd_slice
static inline void nd_call_loop(void *loop, int count, char **p, Py_ssize_t n) {
    ND_SLICE(a, p[0], n);
    ND_SLICE(b, p[1], n);
    if (count == 2) { ((void (*)(S, S))loop)(a, b); return; }
    ND_SLICE(c, p[2], n);
    if (count == 3) { ((void (*)(S, S, S))loop)(a, b, c); return; }
    ND_SLICE(d, p[3], n);
    if (count == 4) { ((void (*)(S, S, S, S))loop)(a, b, c, d); return; }
    ND_SLICE(e, p[4], n);
    if (count == 5) { ((void (*)(S, S, S, S, S))loop)(a, b, c, d, e); return; }
    ND_SLICE(f, p[5], n);
    if (count == 6) { ((void (*)(S, S, S, S, S, S))loop)(a, b, c, d, e, f); return; }
    ND_SLICE(g, p[6], n);
    ((void (*)(S, S, S, S, S, S, S))loop)(a, b, c, d, e, f, g);
}

static inline void nd_call_fold(void *fold, char *x, char *total, char *extra, Py_ssize_t totals,
                                Py_ssize_t rows, Py_ssize_t width, Py_ssize_t first) {
    ND_SLICE(a, x, rows * width);
    ND_SLICE(b, total, totals);
    ND_SLICE(c, extra, rows * width);
    ((void (*)(S, S, S, Py_ssize_t, Py_ssize_t, Py_ssize_t))fold)(a, b, c, rows, width, first);
}
#undef S

#endif
