"""What was scored, as a scikit-learn pipeline: columns, encoding, model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline

from fewer.data.columns import Columns
from fewer.data.units import Subset, Units
from fewer.models.fitter import Fitter


class KeepColumns(TransformerMixin, BaseEstimator):
    """Slices out columns, given by name or position, and changes nothing else."""

    def __init__(self, columns: Sequence[Any]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        table = Columns(X)
        self.names_ = [table.name(column) for column in Units(table).positions(self.columns)]
        return self

    def transform(self, X: Any) -> Any:
        table = Columns(X)
        return table.sliced(Units(table).positions(self.columns))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.names_, object)


def pipeline_for(fitter: Fitter, subset: Subset) -> Pipeline:
    """Unfitted."""
    table, positions = fitter.problem.columns, fitter.problem.units.columns(subset)
    has_names = table.names is not None and all(isinstance(name, str) for name in table.names)
    steps: list[tuple[str, Any]] = [
        ("columns", KeepColumns([table.name(each) if has_names else each for each in positions.tolist()]))
    ]
    if fitter.trainer.encoder is not None:
        steps.append(("encoding", clone(fitter.trainer.encoder)))
    return Pipeline([*steps, ("model", fitter.trainer.model(positions))])
