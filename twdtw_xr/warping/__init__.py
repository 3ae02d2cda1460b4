"""Measures and the vector kernel. Knows NumPy and numba only."""
