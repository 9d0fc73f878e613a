"""One test set in place of the outer folds: a second table, or the rows of a single split."""
