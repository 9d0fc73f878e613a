"""The arrays that kernels read and write."""
