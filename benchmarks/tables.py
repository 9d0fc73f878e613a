"""The tables that benchmarks run on."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification


def large_problem(n_rows: int = 10_000) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(n_rows, 500, n_informative=10, n_redundant=490, random_state=1)


def public(data: Path, name: str, max_rows: int | None = None) -> tuple[pd.DataFrame, np.ndarray]:
    """Shuffled, since several are sorted by class."""
    table = pd.read_parquet(data / f"{name}.parquet").sample(frac=1, random_state=0)[:max_rows].reset_index(drop=True)
    return table.drop(columns=["target", "group"], errors="ignore"), np.array(table["target"].tolist())


def one_hot(X: Any) -> np.ndarray:
    """The complete numeric matrix that every peer can take."""
    dummies = pd.get_dummies(pd.DataFrame(X), dtype=float).astype(float)
    return dummies.fillna(dummies.median()).to_numpy()
