"""What was scored, as a scikit-learn pipeline: columns, encoding, model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fewer.data.columns import Columns
from fewer.data.encoder import Encoder
from fewer.data.problem import Problem
from fewer.data.units import Subset, Units
from fewer.engine.threads import Threads
from fewer.models.families import final_model
from fewer.models.plain.backend import PlainBackend, View


class KeepColumns(TransformerMixin, BaseEstimator):
    """Slices out columns, given by name or position, and changes nothing else."""

    def __init__(self, columns: Sequence[Any]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        table = Columns(X)
        self.names_ = [table.name(column) for column in self._positions(table)]
        return self

    def transform(self, X: Any) -> Any:
        table = Columns(X)
        return table.sliced(self._positions(table))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.names_, object)

    def _positions(self, table: Columns) -> np.ndarray:
        return Units(table).positions(self.columns) if isinstance(self.columns[0], str) else np.array(self.columns)


def pipeline_for(problem: Problem, subset: Subset, *, is_ours: bool) -> Pipeline:
    """Unfitted. A model that we chose `is_ours` to protect from a gap that only later rows have."""
    table, positions, encoder = problem.columns, problem.units.columns(subset), problem.encoder
    names = table.names if table.names and all(isinstance(each, str) for each in table.names) else None
    steps: list[tuple[str, Any]] = [
        ("columns", KeepColumns([names[each] if names else each for each in positions.tolist()]))
    ]
    if is_ours and not get_tags(final_model(problem.estimator)).input_tags.allow_nan:
        encoder = Encoder(problem.target.task, fill_gaps=True)
    if encoder is not None:
        steps.append(("encoding", clone(encoder)))
    model = PlainBackend(problem, Threads(1)).estimator(View(problem, problem.fold(None), positions))
    return Pipeline([*steps, ("model", model)])
