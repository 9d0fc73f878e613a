"""A sample of a table's rows."""

import numpy as np


def sample_rows(y: np.ndarray, classify: bool, count: int, seed: int, per_class: int) -> np.ndarray:
    """About `count` ascending positions. A class that would get fewer than `per_class` rows is topped up."""
    if len(y) <= count:
        return np.arange(len(y))
    order = np.random.default_rng(seed).permutation(len(y))
    if not classify:
        return np.sort(order[:count])
    classes = np.unique(y, return_inverse=True)[1][order]
    least = min(per_class, count // (classes.max() + 1))
    rare = [order[classes == label][:least] for label in range(classes.max() + 1)]
    return np.unique(np.concatenate([order[:count], *rare]))
