"""`select`, `compare`, `apply` and `predict`, and the results that they return."""
