"""Compiled trees, forests and linear models over arrays."""
