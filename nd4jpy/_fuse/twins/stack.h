/* How much of this thread's C stack is left. Plain Python calls take none of it, but followed ones do. */
#pragma once
#include <pthread.h>
#include <stdint.h>

/* Of a larger stack only the last so many bytes are watched. */
#define ND_WATCHED_BYTES ((size_t)512 << 10)

static __thread struct { uintptr_t end; size_t quarter; } nd_stack;

static __attribute__((noinline)) void nd_measure_stack(void) {
    void *end = NULL;
    size_t size = ND_WATCHED_BYTES;
#if defined(__APPLE__)
    size = pthread_get_stacksize_np(pthread_self());
    end = (char *)pthread_get_stackaddr_np(pthread_self()) - size;
#elif defined(__linux__)
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &end, &size);
        pthread_attr_destroy(&attributes);
    }
#endif
    nd_stack.end = (uintptr_t)end;
    nd_stack.quarter = (size < ND_WATCHED_BYTES ? size : ND_WATCHED_BYTES) / 4;
}

/* False on a stack that is unknown or is not the thread's own. */
static inline int nd_stack_is_below(int quarters) {
    if (nd_stack.quarter == 0) nd_measure_stack();
    return (uintptr_t)__builtin_frame_address(0) - nd_stack.end < quarters * nd_stack.quarter;
}
