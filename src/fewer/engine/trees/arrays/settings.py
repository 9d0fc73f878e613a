"""What kind of tree or forest to grow."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Literal


@dataclass(frozen=True)
class Settings:
    """Names that scikit-learn also has mean what they mean there."""

    criterion: Literal["gini", "entropy", "squared_error"]
    n_estimators: int = 1
    bootstrap: bool = False
    max_samples: float | None = None
    balance_samples: bool = False  # weigh the classes equally within each bootstrap sample
    random_cuts: bool = False  # extremely randomised trees
    max_features: str | float | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    seed: int = 0

    def features_drawn(self, available: int) -> int:
        """How many features each node tries."""
        match self.max_features:
            case None:
                drawn = available
            case "sqrt":
                drawn = math.isqrt(available)
            case "log2":
                drawn = available.bit_length() - 1
            case Integral():
                drawn = int(self.max_features)
            case share:
                drawn = int(float(share) * available)
        return min(max(drawn, 1), available)

    def rows_drawn(self, n_rows: int, total_weight: float) -> int:
        """The size of a bootstrap sample."""
        if self.max_samples is None:
            return n_rows
        return int(
            self.max_samples if isinstance(self.max_samples, Integral) else max(self.max_samples * total_weight, 1)
        )

    def smallest_leaf(self, n_rows: int) -> int:
        return _row_count(self.min_samples_leaf, n_rows)

    def smallest_split(self, n_rows: int) -> int:
        return max(_row_count(self.min_samples_split, n_rows), 2 * self.smallest_leaf(n_rows))


def _row_count(limit: float, n_rows: int) -> int:
    return int(limit) if isinstance(limit, Integral) else math.ceil(limit * n_rows)
