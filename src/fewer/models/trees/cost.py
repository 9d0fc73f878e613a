"""Rough seconds of the tree engine's work, from shapes alone, so that plans do not depend on a clock."""

import math

from fewer.engine.trees.arrays.settings import Settings


def tree_seconds(settings: Settings, n_rows: int, n_features: int, n_classes: int) -> float:
    """One fit. Each level of a tree sorts its rows once for every vector of features drawn."""
    rows = max(2.0, 0.632 * settings.rows_drawn(n_rows, n_rows) if settings.bootstrap else n_rows)
    leaves = max(2.0, rows / settings.smallest_leaf(n_rows) / (4 if n_classes else 1))
    depth = min(1.5 * math.log2(leaves), settings.max_depth or math.inf)
    vectors = math.ceil(settings.features_drawn(n_features) / (16 if n_classes else 8))
    per_row = 5 + vectors * (math.log2(rows) + (14 if n_classes > 2 or settings.criterion == "entropy" else 2))
    per_tree = rows * depth * per_row + min(leaves, 2**depth) * (150 + 40 * vectors + n_features / 4)
    return 2e-5 + 1e-9 * (settings.n_estimators * per_tree + n_rows * n_features)
