"""Numba as the kernels use it: the decorators, and vectors."""
