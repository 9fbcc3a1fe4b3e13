cimport cython

from nd4jpy._executioner.storage cimport Storage


@cython.final
cdef class Surroundings:
    cdef list arrays        # the ndarrays found
    cdef list names         # a tuple for each code object found
    cdef list owners        # the objects found, of which only the attributes in `names` count
    cdef set seen           # ids of all that was opened
    cdef object home        # the name of the module of the first function found
    cdef str obstacle       # why the function needs real arrays, or None

    cdef int visit(self, value) except -1
    cdef bint is_foreign(self, dict module) except -1
    cdef int visit_function(self, function) except -1
    cdef int visit_code(self, code, dict module) except -1
    cdef int visit_attributes(self, owner, tuple names) except -1
    cdef bint holds(self, container) except -1
    cdef bint overlaps(self, Storage storage) except -1
