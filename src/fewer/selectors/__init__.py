"""The scikit-learn faces."""

from fewer.selectors.rfe import RFE, RFECV
from fewer.selectors.selector import Selector
from fewer.selectors.sequential import SequentialFeatureSelector
from fewer.selectors.subsets import score_subsets

__all__ = ["RFE", "RFECV", "Selector", "SequentialFeatureSelector", "score_subsets"]
