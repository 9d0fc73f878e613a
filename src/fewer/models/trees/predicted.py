"""What a scorer is handed in place of a model that the engine fitted."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score


class Predicted:
    """Knows the predictions for one X. Asked anything else, it fits the real estimator and lets that answer."""

    def __init__(
        self, estimator: Any, X: Any, answers: np.ndarray, classes: np.ndarray, fit: Callable[[], Any]
    ) -> None:
        """`answers` are numbers, or if there are `classes` their probabilities."""
        self._estimator, self._X, self._answers, self._fit = estimator, X, answers, fit
        self._model, self._classes = None, classes
        if len(classes):
            self.classes_, self.predict_proba = classes, self._probabilities

    def predict(self, X: Any) -> np.ndarray:
        if X is not self._X:
            return self._real().predict(X)
        return self._classes[self._answers.argmax(axis=1)] if len(self._classes) else self._answers

    def score(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
        return (accuracy_score if len(self._classes) else r2_score)(y, self.predict(X), sample_weight=sample_weight)

    def _probabilities(self, X: Any) -> np.ndarray:
        return self._answers if X is self._X else self._real().predict_proba(X)

    _probabilities.__name__ = "predict_proba"  # scikit-learn's scorers go by the method's name

    def _real(self) -> Any:
        if self._model is None:
            self._model = self._fit()
        return self._model

    def __sklearn_tags__(self) -> Any:
        return self._estimator.__sklearn_tags__()

    def __getattr__(self, name: str) -> Any:
        if not name.endswith("_") and not hasattr(type(self._estimator), name):
            return getattr(self._estimator, name)  # a parameter, or a method that this model lacks
        return getattr(self._real(), name)
