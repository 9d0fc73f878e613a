"""A selection judged on outer folds, as plain data. `selection` and `comparison` are the two ways in."""
