"""Planning, last step: turns a stage into instructions for the tile machine.

Ops become values in static single assignment form, which shares repeated subexpressions and drops unused ones.
Runs of cheap float ops are joined into chains, and tile registers are reused as soon as their value is dead.
"""
cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.string cimport memcpy, memmove

from nd4jpy import _kernels
from nd4jpy._executioner.descriptor.opcodes import by_ufunc

from nd4jpy._executioner.buffers.layout cimport (
    BOOL, FLOAT16, FLOAT32, FLOAT64, Layout, itemsize_of, magnitude,
)
from nd4jpy._executioner.cpu.kernels cimport (
    COMPARISON, KERNEL, LOGIC, NO_ENTRY, NUMERIC, SELECTION, TABLE, Loop, Reducer, chained_copy, loop_for, packing,
    reducer_for,
)
from nd4jpy._executioner.cpu.tiles cimport (
    CACHE_LINE, DIRECT, FILL, FOLD, GATHER, PERIODIC, REPEATED, RUN_CHAIN, RUN_KERNEL, RUN_LOOKUP, RUN_UFUNC, SCATTER,
    STRIDED, TRANSPOSED, UNIFORM, Action, Gathered, Instruction, Operand, Program, Reach, Reduction, Ring, Slot,
    mover_for, panel_pitch, round_up,
)
from nd4jpy._executioner.descriptor.opcodes cimport (
    COMPENSATED, COPIES, INDEXED, ORDERED, SCAN, Opcode, Row, conversion, totals_type,
)
from nd4jpy._executioner.descriptor.words cimport COUNTS, WRAPPED
from nd4jpy._executioner.planner.grouping cimport gcd, result_count
from nd4jpy._executioner.planner.limits cimport Limits
from nd4jpy._executioner.planner.stages cimport Access, Scalar, Stage, Task, bytes_of, has_flag
from nd4jpy._kernels cimport abi

cdef enum:
    SKEW = 5 * CACHE_LINE       # keeps registers from sharing cache sets
    MAX_PANEL_WIDTH = 16384     # elements; a wider panel would not stay in cache
    LONGER_WITHOUT_REGISTERS = 8    # memory idles between two tiles
    MANY_TILES = 6              # with more, full-sized tiles would not fit in L1 together

_tile_loops = _kernels.load("tile_loops")
cdef void* chain_float32 = <void*><size_t>_tile_loops.chains["float32"]
cdef void* chain_float64 = <void*><size_t>_tile_loops.chains["float64"]
cdef Py_ssize_t chain_bytes = _tile_loops.chain_block_bytes
cdef Py_ssize_t register_bytes = abi.MAX_TILE_BYTES + chain_bytes + SKEW


@cython.final
@cython.no_gc
cdef class Workspace:
    def __dealloc__(self):
        cdef void* allocation
        while self.allocations != NULL:
            allocation, self.allocations = self.allocations, (<void**>self.allocations)[0]
            PyMem_Free(allocation)

    cdef void* allocate(self, size_t size) except NULL:
        cdef void** allocation = <void**>PyMem_Calloc(1, size + 2 * sizeof(void*))
        if allocation == NULL:
            raise MemoryError
        allocation[0], self.allocations = self.allocations, allocation
        return allocation + 2

    cdef Py_ssize_t reserve(self, Py_ssize_t size) noexcept:
        cdef Py_ssize_t start = self.scratch_bytes
        self.scratch_bytes += round_up(size, CACHE_LINE)
        return start


@cython.final
@cython.no_gc
@cython.freelist(16)
cdef class Binding:
    pass


include "values.pxi"
include "tiling.pxi"
include "chains.pxi"
include "emitter.pxi"


cdef int assemble(Stage stage, Program* program, Workspace workspace, const Limits* limits) except -1:
    cdef list values = number_values(stage, limits)
    program.size = stage.size
    choose_tiles(program, stage, values, limits)
    cdef Emitter emitter = Emitter.__new__(Emitter)
    emitter.limits = limits
    emitter.emit(stage, values, program, workspace)
    return 0
