"""Ways to order columns, each a function of a problem, rows and a pool."""
