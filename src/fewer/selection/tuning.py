"""Tunes a forest or a tree on the chosen columns, towards the cheapest model that scores no worse."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from fewer.errors import InputError
from fewer.models.families import family_of, final_model, parts_of

LEAF_SIZES = (1, 2, 5, 10, 20, 50, 200, 1000)
FEATURE_SHARES = ("sqrt", 0.33, 0.6, 1.0)
DEPTHS = (2, 3, 4, 6, 8, 12, 16)
TREE_COUNT_FACTORS = (0.25, 0.5, 2)
FEWEST_TREES = 10
# Splits are uneven, so a row's path is about this much longer than in a balanced tree.
IMBALANCE = 1.3
# Sending rows down a split, in fitting and predicting, costs about as much as searching this many features.
SPLIT_COST = 2

Parameters = dict[str, Any]


class Attempt(NamedTuple):
    settings: Parameters
    scores: np.ndarray
    effort: float


class Tuner:
    """Varies one parameter at a time, and goes on from the best choice so far."""

    def __init__(self, estimator: Any) -> None:
        """Raises for a model that cannot be tuned, so make it before the search."""
        self._estimator, model = estimator, final_model(estimator)
        self._prefix = next(prefix for prefix, part in parts_of(estimator) if part is model)
        if not (names := family_of(model).tuned):
            raise InputError(
                f"Only a random forest, extra trees or a decision tree can be tuned, not {type(model).__name__}; "
                "turn tuning off, or use one of those models."
            )
        self._given: Parameters = {name: getattr(model, name) for name in names}

    def tune(self, score: Callable[[Any], np.ndarray], n_rows: int, n_features: int) -> dict[str, Any]:
        """Parameters for `set_params`. `score` gives an estimator's fold scores; the sizes are those of one fit."""
        shape, trials = TableShape(n_rows, n_features), {}

        def attempt(settings: Parameters) -> None:
            if (model := shape.resolve(settings)) not in trials:
                scores = score(clone(self._estimator).set_params(**self._named(settings)))
                trials[model] = Attempt(settings, scores, shape.effort(model))

        attempt(current := self._given)
        for name in self._given:
            for value in shape.choices(name, current):
                attempt(current | {name: value})
            current = cheapest_no_worse(list(trials.values())).settings
        return self._named(current)

    def _named(self, settings: Parameters) -> dict[str, Any]:
        return {self._prefix + name: value for name, value in settings.items()}


def cheapest_no_worse(trials: list[Attempt]) -> Attempt:
    """Of those within a standard error of the best, and at least as good as the first trial, the cheapest."""
    if not (scored := [trial for trial in trials if np.isfinite(trial.scores).all()]):
        return trials[0]
    best = max(scored, key=lambda trial: trial.scores.mean())

    def is_no_worse(trial: Attempt) -> bool:
        losses = best.scores - trial.scores
        standard_error = losses.std() / math.sqrt(max(1, len(losses) - 1))
        return losses.mean() <= standard_error and not trial.scores.mean() < trials[0].scores.mean()

    return min(filter(is_no_worse, scored), key=lambda trial: (trial.effort, -trial.scores.mean()))


class Counts(NamedTuple):
    """Parameters as counts, so that two spellings of one model are tried once."""

    n_trees: int
    n_searched: int
    leaf_size: int
    depth: float


class TableShape(NamedTuple):
    """What settings amount to on a table of this size."""

    n_rows: int
    n_features: int

    def choices(self, name: str, current: Parameters) -> Iterable[Any]:
        match name:
            case "min_samples_leaf":
                return [size for size in LEAF_SIZES if self.n_rows / 20_000 <= size <= self.n_rows / 8]
            case "max_features":
                return FEATURE_SHARES
            case "max_depth":
                return [None, *(depth for depth in DEPTHS if depth < self._unlimited_depth(self.resolve(current)))]
        return [max(FEWEST_TREES, int(factor * current[name])) for factor in TREE_COUNT_FACTORS]

    def resolve(self, settings: Parameters) -> Counts:
        leaf, searched = settings["min_samples_leaf"], settings.get("max_features") or 1.0
        if isinstance(searched, str):
            searched = {"sqrt": math.sqrt, "log2": math.log2}[searched](self.n_features)
        elif isinstance(searched, float):
            searched *= self.n_features
        return Counts(
            n_trees=settings.get("n_estimators", 1),
            n_searched=max(1, min(int(searched), self.n_features)),
            leaf_size=math.ceil(leaf * self.n_rows) if isinstance(leaf, float) else leaf,
            depth=settings["max_depth"] or math.inf,
        )

    def effort(self, model: Counts) -> float:
        """Proportional to the time of a fit: each level of each tree passes over the rows once per searched feature."""
        return model.n_trees * (model.n_searched + SPLIT_COST) * min(model.depth, self._unlimited_depth(model))

    def _unlimited_depth(self, model: Counts) -> float:
        return IMBALANCE * math.log2(max(2, self.n_rows / model.leaf_size))
