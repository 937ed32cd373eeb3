"""The algorithms in NumPy alone: the definition of every bit."""
