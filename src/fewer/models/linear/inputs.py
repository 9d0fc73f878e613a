"""Some columns of one fold, as they reach the last step of a linear model."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.impute import SimpleImputer

from fewer.data.encoding import medians
from fewer.data.split import Fold
from fewer.models.backend import Backend
from fewer.models.linear.recipes import steps_of
from fewer.models.plain.backend import View


class ModelInput(NamedTuple):
    train: Any
    test: Any
    sources: np.ndarray
    """For each feature, its column."""


def model_input(backend: Backend, fold: Fold, columns: np.ndarray) -> ModelInput:
    """Raises `ValueError` where the real model would."""
    train, test, sources = _encoded(backend, fold, columns)
    for step in steps_of(backend.problem.estimator)[:-1]:
        step = clone(step).set_params(copy=False).set_output(transform="default").fit(train)
        train = step.transform(train)
        test = step.transform(test) if len(fold.test) else train[:0].copy()
        if type(step) is SimpleImputer:  # it drops empty columns, and may mark gaps
            names = step.get_feature_names_out(np.arange(len(sources)).astype(str))
            sources = sources[[int(name.rpartition("_")[2]) for name in names]]
    if not (len(sources) and np.isfinite(train.sum() + test.sum())):
        raise ValueError("X has missing values")
    return ModelInput(train, test, sources)


def _encoded(backend: Backend, fold: Fold, columns: np.ndarray) -> ModelInput:
    """In new arrays. Dense ones lie column by column, so that a column's sums do not depend on its neighbours."""
    problem = backend.problem
    if problem.columns.is_sparse:
        view = View(problem, fold, columns)
        train, test = view.train, view.test if len(fold.test) else view.train[:0]
        return ModelInput(*(sparse.csr_array(X, dtype=float, copy=True) for X in (train, test)), view.sources)
    features = backend.features(fold)
    by_feature = features.matrix(columns, np.float64).T
    train, test = (np.ascontiguousarray(by_feature.take(rows, axis=1)).T for rows in fold)
    if problem.encoder and problem.encoder.fill_gaps:
        for feature in np.flatnonzero(np.isnan(by_feature).any(axis=1)):
            (fill,) = medians(train[:, feature, None])
            for values in (train[:, feature], test[:, feature]):
                values[np.isnan(values)] = fill
    return ModelInput(train, test, columns.repeat(features.widths[columns]))
