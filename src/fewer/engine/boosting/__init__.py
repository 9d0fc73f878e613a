"""Boosted trees on histograms, with each library as a set of settings."""
