from nd4jpy._executioner.buffers.storage cimport View
from nd4jpy._executioner.descriptor.opcodes cimport Opcode


cdef bint runs_directly(Opcode opcode) except -1
cdef int run_directly(Opcode opcode, tuple inputs, View target) except -1
cdef int fold_directly(Opcode opcode, View source, double divisor, View target) except -1
