"""ND4J's numbered ops, a class each."""
