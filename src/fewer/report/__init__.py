"""Findings as terminal text, plots and HTML."""
