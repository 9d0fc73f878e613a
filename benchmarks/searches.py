"""Genetic, sequential and Boruta searches beside their peers.

CPU time of a whole `fit` on one thread, with racing off. The tree searches use 3 folds of a simulated table of 3,000
rows by 40 columns, and the peer's time is scaled to our number of candidates where the two differ. Boruta runs 25
rounds of 100 trees on `madelon`: of depth 5 beside BorutaPy, and unpruned with permutation importance beside
boruta-fru, which has no other setting, on half the rows.
It needs sklearn-genetic-opt, mlxtend, Boruta and boruta-fru installed.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measure import Row, cpu_seconds, seconds, times
from fewer import Selector
from fewer.search import Boruta, Genetic, Search, Sequential

FOLDS, ROUNDS = 3, 25


class CountedTree(DecisionTreeClassifier):
    fits = 0

    def fit(self, X: np.ndarray, y: np.ndarray) -> "CountedTree":
        CountedTree.fits += 1
        return super().fit(X, y)


def ours(model: Any, search: Search, X: np.ndarray, y: np.ndarray, **options: Any) -> tuple[float, Selector]:
    selector = Selector(model, search, scoring="accuracy", cv=FOLDS, racing=False, random_state=0)
    selector.set_params(**{"size": "best", "engine": "native", **options})
    selector.fit(X[:200], y[:200])  # compiles
    return cpu_seconds(lambda: selector.fit(X, y))


def row(job: str, target: str, our_seconds: float, peer_seconds: float, outcome: str) -> Row:
    ratio = times(peer_seconds / our_seconds)
    cells = (job, target, seconds(our_seconds), seconds(peer_seconds), ratio, outcome)
    return dict(zip(("job", "target", "ours", "peer", "ratio", "outcome"), cells, strict=True))


def with_a_tree(job: str, search: Search, peer: Callable[[Any], Any], width: int = 40, **options: Any) -> Row:
    X, y = make_classification(3000, width, n_informative=8, n_redundant=4, random_state=0)
    our_seconds, selector = ours(DecisionTreeClassifier(random_state=0), search, X, y, **options)
    CountedTree.fits = 0
    peer_seconds, _ = cpu_seconds(lambda: peer(CountedTree(random_state=0)).fit(X, y))
    count, peer_count = selector.history_.count, CountedTree.fits // FOLDS
    return row(job, "50x", our_seconds, peer_seconds * count / peer_count, f"{count} candidates; the peer {peer_count}")


def tree_searches() -> Iterator[Row]:
    from mlxtend.feature_selection import SequentialFeatureSelector as MlxtendSelector
    from sklearn_genetic import GAFeatureSelectionCV

    yield with_a_tree(
        "genetic from half the columns; sklearn-genetic-opt",
        Genetic(20, 3, mutation="1/p", start=0.5),
        lambda tree: GAFeatureSelectionCV(
            tree, cv=FOLDS, population_size=20, generations=2, verbose=False, refit=False, random_state=0
        ),
    )
    yield with_a_tree(
        "forward to 6; scikit-learn",
        Sequential(),
        lambda tree: SequentialFeatureSelector(tree, n_features_to_select=6, cv=FOLDS),
        size=6,
    )
    yield with_a_tree(
        "floating forward to 6; mlxtend",
        Sequential(floating=True),
        lambda tree: MlxtendSelector(tree, k_features=6, floating=True, cv=FOLDS),
        size=6,
    )
    yield with_a_tree(
        "backward from 20 columns to 16; scikit-learn",
        Sequential("backward"),
        lambda tree: SequentialFeatureSelector(tree, n_features_to_select=16, direction="backward", cv=FOLDS),
        width=20,
        size=16,
    )


def borutas(data: Path) -> Iterator[Row]:
    import boruta_fru
    from boruta import BorutaPy

    table = pl.read_parquet(data / "madelon.parquet")
    frame, y = table.drop("target").cast(pl.Float64), np.unique(table["target"], return_inverse=True)[1]
    X = frame.to_numpy()

    forest = RandomForestClassifier(100, max_depth=5, random_state=0)
    our_seconds, selector = ours(forest, Boruta(ROUNDS), X, y)
    peer_seconds, peer = cpu_seconds(lambda: BorutaPy(forest, 100, max_iter=ROUNDS + 1, random_state=0).fit(X, y))
    outcome = f"{selector.support_.sum()} confirmed; the peer {peer.support_.sum()}"
    yield row("Boruta; BorutaPy", "15x", our_seconds, peer_seconds, outcome)

    frame, X, y = frame[::2], X[::2], y[::2]
    our_seconds, selector = ours(RandomForestClassifier(100), Boruta(ROUNDS, importance="permutation"), X, y)
    peer = boruta_fru.Boruta(max_runs=ROUNDS, trees=100, seed=0, threads=1)
    peer_seconds, _ = cpu_seconds(lambda: peer.fit(frame, pl.Series(y.astype(str)).cast(pl.Categorical)))
    confirmed = pl.DataFrame(peer.final_decision(to_pycapsule=True)).to_series(-1).cast(pl.String).eq("Confirmed").sum()
    outcome = f"{selector.support_.sum()} confirmed; the peer {confirmed}"
    yield row("Boruta; boruta-fru", "2x", our_seconds, peer_seconds, outcome)


def run(data: Path) -> Iterator[Row]:
    yield from tree_searches()
    yield from borutas(data)
