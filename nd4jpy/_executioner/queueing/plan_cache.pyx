"""Remembers plans by their descriptor and the back end's limits, which are all that the planner is given."""
from libc.string cimport memcmp

from nd4jpy._executioner.buffers.controls cimport count, tune
from nd4jpy._executioner.cpu.plans cimport Plan, make_plans
from nd4jpy._executioner.descriptor.words cimport Descriptor
from nd4jpy._executioner.planner.limits cimport Limits

cdef enum:
    LEAST_OPS = 16      # what a smaller batch counts as, for the sake of its entry's fixed size

cdef dict cache = {}    # (descriptor, limits, whether they have reports) -> plans, oldest first
cdef Py_ssize_t ops_in_cache = 0
cdef bytes latest_limits = bytes(sizeof(Limits))    # they seldom change, and this one remembers its hash


cdef list find_plans(Descriptor descriptor, Limits limits, bint reporting):
    """Plans that nothing else is using. Aliases come at ever new distances, so their plans are not kept."""
    global ops_in_cache, latest_limits
    if memcmp(<char*>latest_limits, &limits, sizeof(Limits)):
        latest_limits = (<char*>&limits)[:sizeof(Limits)]
    key = descriptor, latest_limits, reporting
    cdef bint reusable = not descriptor.aliased
    cdef list plans = cache.get(key) if reusable else None
    if plans is not None and not any_in_use(plans):
        return plans
    plans = make_plans(descriptor, &limits, reporting)
    count.plans += 1
    if reusable and cache.setdefault(key, plans) is plans:
        ops_in_cache += weight(descriptor)
        while ops_in_cache > tune.max_planned_ops:
            key = next(iter(cache))
            ops_in_cache -= weight(key[0])
            del cache[key]
    return plans


cdef inline Py_ssize_t weight(Descriptor descriptor) noexcept:
    return max(descriptor.header.op_count, LEAST_OPS)


cdef bint any_in_use(list plans) except -1:
    cdef Plan plan
    for plan in plans:
        if plan.in_use:
            return True
    return False


def cached_ops():
    """The size of the cache, which `tuning.max_planned_ops` bounds."""
    return ops_in_cache
