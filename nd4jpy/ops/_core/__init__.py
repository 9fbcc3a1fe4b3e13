"""What an op is: the base classes, their operands, and the registry that every class enters."""
