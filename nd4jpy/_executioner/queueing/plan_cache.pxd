from nd4jpy._executioner.descriptor.words cimport Descriptor
from nd4jpy._executioner.planner.limits cimport Limits


cdef list find_plans(Descriptor descriptor, Limits limits, bint reporting)
