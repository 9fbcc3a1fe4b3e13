/* Lets the executioner call typed-memoryview kernels on raw tiles.
 *
 * Slicing a real memoryview counts references atomically, and even passing one copies 208 bytes. So each kernel has
 * an entry that takes pointers and wraps them with these macros. The kernel is inlined there, and the views vanish. */
#ifndef ND4JPY_ABI_H
#define ND4JPY_ABI_H

#define ND_VIEW(pointer, length) ((__Pyx_memviewslice){.data = (pointer), .shape = {(length)}})
#define ND_VIEWS_1(p, n) ND_VIEW(p[0], n)
#define ND_VIEWS_2(p, n) ND_VIEWS_1(p, n), ND_VIEW(p[1], n)
#define ND_VIEWS_3(p, n) ND_VIEWS_2(p, n), ND_VIEW(p[2], n)
#define ND_VIEWS_4(p, n) ND_VIEWS_3(p, n), ND_VIEW(p[3], n)
#define ND_VIEWS_5(p, n) ND_VIEWS_4(p, n), ND_VIEW(p[4], n)
#define ND_VIEWS_6(p, n) ND_VIEWS_5(p, n), ND_VIEW(p[5], n)
#define ND_VIEWS_7(p, n) ND_VIEWS_6(p, n), ND_VIEW(p[6], n)

#define nd_enter_loop(loop, count, p, n) loop(ND_VIEWS_##count(p, n))
#define nd_enter_fold(fold, x, total, extra, totals, rows, width, first) \
    fold(ND_VIEW(x, rows * width), ND_VIEW(total, totals), ND_VIEW(extra, rows * width), rows, width, first)
/* Row i of an indirect view is wherever the i-th pointer says. */
#define ND_ROWS(pointers) \
    ((__Pyx_memviewslice){.data = (char *)(pointers), .strides = {sizeof(char *)}, .suboffsets = {0, -1}})
#define nd_enter_chain(chain, steps, slots, start, end) chain(ND_VIEW((char *)steps, 0), ND_ROWS(slots), start, end)

#define nd_prefetch(address, locality) __builtin_prefetch((const void *)(address), 0, locality)
#define ND_INTO_L1 3
#define ND_INTO_L2 2

#endif
