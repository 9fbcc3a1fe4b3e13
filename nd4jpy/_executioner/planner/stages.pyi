from enum import IntEnum

class Cut(IntEnum):
    NO_CUT = 0
    OTHER_SIZE = 1
    AFTER_REDUCTION = 2
    OTHER_VIEW = 3
    OVERLAPPING_WRITE = 4
    CROWDED = 5
    WHOLE_ARRAY_OP = 6
