"""A fitted model's answer for each row of a frame."""

import numpy as np
import polars as pl
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from fewer.models.families import family_of

ROWS_AT_ONCE = 2**16
"""Bounds the memory of one-hot levels, and keeps a forest's rows in the processor's cache."""
_LIKELIEST_WINS = ("forest", "tree", "histogram boosting", "lightgbm", "xgboost", "neighbours", "linear")


def scored(model: Pipeline, X: pl.DataFrame) -> pl.DataFrame:
    """`prediction`, then `probability_<class>` for each class if the model gives those."""
    with config_context(transform_output="default"):
        return pl.concat([_scored(model, part) for part in X.iter_slices(ROWS_AT_ONCE)])


def _scored(model: Pipeline, X: pl.DataFrame) -> pl.DataFrame:
    features, last = model[:-1].transform(X), model[-1]
    if not (is_classifier(last) and hasattr(last, "predict_proba")):
        return pl.DataFrame({"prediction": np.ravel(last.predict(features))})
    chances, classes = last.predict_proba(features), np.asarray(last.classes_).tolist()
    if family_of(last).name in _LIKELIEST_WINS:
        labels = pl.Series(classes).gather(chances.argmax(axis=1))
    else:
        labels = pl.Series(np.ravel(last.predict(features)).tolist())
    by_class = {f"probability_{label}": chances[:, code] for code, label in enumerate(classes)}
    return pl.DataFrame({"prediction": labels} | by_class)
