lookups: dict[tuple[str, int, str], int]
