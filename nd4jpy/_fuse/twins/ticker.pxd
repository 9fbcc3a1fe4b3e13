cdef struct Ticker:
    int due             # a recorder should take a sample
    int users           # recorders
    long long ticks

cdef Ticker ticker

cdef int hire_ticker() except -1
cdef void release_ticker() noexcept
cdef void rearm_ticker() noexcept
