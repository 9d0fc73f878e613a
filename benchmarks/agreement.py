"""The native forest's score beside scikit-learn's.

Held-out Brier score, or R² for regression, of 100 trees on a fifth of each table: the mean and standard deviation over
10 seeds. The target is a mean within scikit-learn's own spread.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn import ensemble
from sklearn.model_selection import train_test_split

from benchmarks.forests import FOREST, tables
from benchmarks.measure import Row
from fewer import score_subsets


def run(data: Path) -> Iterator[Row]:
    for name, X, y, classify in tables(data):
        fold = train_test_split(np.arange(len(y)), test_size=0.2, random_state=0, stratify=y if classify else None)
        models = [getattr(ensemble, FOREST[classify])(random_state=seed) for seed in range(10)]
        options, row = {"cv": [fold], "scoring": "neg_brier_score" if classify else "r2"}, {"table": name}
        for engine, heading in (("native", "fewer"), ("sklearn", "scikit-learn")):
            scores = [score_subsets(model, X, y, [range(X.shape[1])], engine=engine, **options) for model in models]
            row[heading] = f"{np.mean(scores) * (-1 if classify else 1):.4f} ± {np.std(scores, ddof=1):.4f}"
        yield row
