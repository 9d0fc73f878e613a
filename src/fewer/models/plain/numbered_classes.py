"""Any labels for a classifier that only takes 0, 1, 2 and so on, as XGBoost does."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone


class NumberedClasses(ClassifierMixin, BaseEstimator):
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if fit_params.get("eval_set"):
            fit_params["eval_set"] = [(X, np.searchsorted(self.classes_, y)) for X, y in fit_params["eval_set"]]
        self.estimator_ = clone(self.estimator).fit(X, numbers, **fit_params)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.estimator_.predict(X)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)
