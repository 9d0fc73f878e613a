"""Which features belong to which unit."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from fewer.data.units import Subset, ascending
from fewer.models.backend import Batch


class FeatureLayout:
    """A unit may have no feature, if an imputer has dropped its column."""

    def __init__(self, unit_of_feature: np.ndarray, n_units: int) -> None:
        self.unit_of_feature = unit_of_feature
        self._widths = np.bincount(unit_of_feature, minlength=n_units)
        self._by_unit = np.argsort(unit_of_feature, kind="stable")
        self._ends = self._widths.cumsum()
        self._is_one_to_one = np.array_equal(unit_of_feature, np.arange(n_units))

    def mask(self, units: np.ndarray) -> np.ndarray:
        """For each feature, whether it belongs to one of the units."""
        chosen = np.zeros(len(self._widths), bool)
        chosen[units] = True
        return chosen[self.unit_of_feature]

    def features(self, subset: Subset | np.ndarray) -> np.ndarray:
        """In ascending order. An array of units must ascend too."""
        units = subset if isinstance(subset, np.ndarray) else ascending(subset)
        return units if self._is_one_to_one else self.mask(units).nonzero()[0]

    def summed(self, values: np.ndarray, features: np.ndarray, units: np.ndarray) -> np.ndarray:
        """For each unit, the sum of its features' values."""
        if self._is_one_to_one:
            return values
        return np.bincount(self.unit_of_feature[features], values, len(self._widths))[units]

    def listed(self, units: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From subsets of units, one after the other, to their features likewise."""
        if self._is_one_to_one:
            return units, sizes
        widths = self._widths[units]
        ends = widths.cumsum()
        features = self._by_unit[np.arange(ends[-1]) + (self._ends[units] - ends).repeat(widths)]
        return features, np.add.reduceat(widths, sizes.cumsum() - sizes)

    def by_width(self, subsets: Sequence[Subset]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each number of features, the positions of the subsets with that many and their features, one row each."""
        features, counts = self.listed(*_joined(subsets))
        ends = counts.cumsum()
        for count in set(counts.tolist()):
            rows = (counts == count).nonzero()[0]
            yield rows, features[ends[rows, None] + np.arange(-count, 0)]


def listed_units(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Each subset's units in ascending order, one subset after the other, and the sizes."""
    return _joined(list(map(sorted, batch.subsets)))


def _joined(subsets: Sequence[Subset | list[int]]) -> tuple[np.ndarray, np.ndarray]:
    return np.fromiter(chain.from_iterable(subsets), np.intp), np.fromiter(map(len, subsets), np.intp, len(subsets))
