"""`select`, `compare` and `apply`, and the results that they return."""
