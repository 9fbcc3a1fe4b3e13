"""Memory, the views on it and whether they overlap; also the tuning and counters that every folder reads."""
