"""The backend that fits any estimator as it is."""
