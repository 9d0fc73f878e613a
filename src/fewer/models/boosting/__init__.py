"""Boosted trees on the boosting engine."""
