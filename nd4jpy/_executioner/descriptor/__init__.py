"""A batch of ops as numbers: the opcode table, queued ops, and the grid descriptor that they are written to."""
