"""Fitting and questioning any estimator as it is."""
