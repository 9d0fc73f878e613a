"""Least squares and ridge on the linear engine."""
