"""From any backend's predictions on one fold to scores, and from a failure to a status."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fewer.data.split import Fold
from fewer.data.units import Subset
from fewer.errors import InputError, Stopped
from fewer.metrics.formulas import brier, errors
from fewer.metrics.scoring import call_scorer
from fewer.models.backend import Backend, Positions
from fewer.models.plain.fit_params import FitParams
from fewer.models.predictions import Predictions, RealModel, StandIn


def cause_of(failure: Exception, raise_errors: bool) -> str:
    """A model's or a scorer's failure on one line. What is not that candidate's own fault is raised again."""
    if raise_errors or isinstance(failure, InputError | MemoryError | Stopped):
        raise failure
    return f"{type(failure).__name__}: {' '.join(str(failure).split())[:500]}"


class Judge:
    def __init__(self, backend: Backend, fold: Fold) -> None:
        self._problem, self._real, self._fold = backend.problem, backend.real, fold
        self._metric = backend.problem.metric

    def scores(
        self, predictions: Predictions, subsets: Sequence[Subset | np.ndarray], rows: Positions = slice(None)
    ) -> np.ndarray:
        """Higher is better. The predictions are those of the `subsets` at these positions."""
        metric = self._metric
        if metric.formula and metric.response:
            figures = metric.formula(self._truth, predictions.of(metric.response))
            return figures if metric.sign > 0 else -figures
        if isinstance(predictions, RealModel):
            return np.array([self._call_scorer(predictions.model, predictions.X())])
        positions = np.arange(len(subsets))[rows].tolist()
        return np.array([self._score_stand_in(predictions, at, subsets[row]) for at, row in enumerate(positions)])

    def losses(self, predictions: Predictions) -> np.ndarray:
        """What permutation importance is a rise in.

        A Brier score with equal classes stands in for every named metric of classes: those that count tie too often,
        and are blind to a rare class.
        """
        if not (self._problem.target.n_classes and self._metric.is_named):
            return -self.scores(predictions, ())
        if predictions.has_probabilities:
            return brier(self._truth.balanced, predictions.of("probabilities"))
        return errors(self._truth.balanced, predictions.of("labels")) / self._truth.balanced.total

    def _score_stand_in(self, predictions: Predictions, position: int, subset: Subset | np.ndarray) -> float:
        problem, learner = self._problem, self._real_learner
        self._real.threads.check()
        view = learner.view(problem.units.columns(subset))
        model = StandIn(
            problem, view.test, lambda form: predictions.of(form)[position], lambda: learner.fit(view).model
        )
        return self._call_scorer(model, view.test)

    def _call_scorer(self, model: Any, X: Any) -> float:
        problem, rows = self._problem, self._fold.test
        options, target = FitParams(problem.score_params, problem.columns).of(rows, None), problem.target
        if problem.test_weights is not None:
            options["sample_weight"] = problem.test_weights[rows]
        given = target.values if target.series is None else target.series.iloc
        y = () if given is None else [given[rows]]
        return call_scorer(self._metric.scorer, model, X, *y, **options)

    @cached_property
    def _truth(self) -> Any:
        return self._problem.truth(self._fold.test)

    @cached_property
    def _real_learner(self) -> Any:
        return self._real.prepare(self._fold)
