"""How well the searches search.

The truth on each narrow table (at most 600 rows) is an exhaustive search with a tree and 5 folds, and the stochastic
searches look their scores up in it, with racing off. Ties at the border count as in the top 0.01%. Hypervolume is
measured from the worst single column and the full width. Racing is forward search to 5 columns; its winner is
the same if the same columns are chosen. In `madelon`, the 20 relevant columns are those that correlate with another.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measure import Row
from fewer import Selector
from fewer.data.units import Subset
from fewer.errors import Stopped
from fewer.evaluation.evaluator import Evaluator
from fewer.evaluation.limits import Limits
from fewer.models.answers import Scores
from fewer.models.fitter import Fitter
from fewer.running.budget import Budget
from fewer.search import Annealing, Boruta, Genetic, Handoff, HillClimbing, Pareto, Random, Search, Sequential
from fewer.selection.posing import pose

NARROW = {"german_credit": 18, "ionosphere": 20, "sonar": 20, "online_shoppers": 17, "musk": 16}
TREE = DecisionTreeClassifier(min_samples_leaf=5)
SEEDS = range(10)


class Relay(Fitter):
    """Passes questions on to a native fitter, and counts the fits."""

    def __init__(self, fitter: Fitter) -> None:
        super().__init__(fitter.problem)
        self.fitter, self.fits = fitter, 0

    def score(self, subsets: Sequence[Subset], folds: Sequence[int], near: Subset | None = None) -> Scores:
        self.fits += len(subsets) * len(folds)
        return self.fitter.score(subsets, folds, near)


class Truth(Fitter):
    """Looks scores up among those of every subset."""

    def __init__(self, fitter: Fitter) -> None:
        super().__init__(fitter.problem)
        self.width = len(self.problem.units)
        self.table = fitter.walk(range(self.width), frozenset()).T
        self.means = self.table.mean(axis=1)

    def score(self, subsets: Sequence[Subset], folds: Sequence[int], near: Subset | None = None) -> Scores:
        return Scores(self.table[[sum(1 << unit for unit in subset) for subset in subsets]], {})


def load(data: Path, name: str, rows: int | None = None, width: int | None = None) -> tuple[pl.DataFrame, pl.Series]:
    table = pl.read_parquet(data / f"{name}.parquet")
    table = table.sample(min(rows or len(table), len(table)), seed=0)
    return table.drop("target", "group", strict=False)[:, :width], table["target"]


def native(X: pl.DataFrame, y: pl.Series, folds: int, scoring: str, seed: int = 0) -> Fitter:
    cv = StratifiedKFold(folds, shuffle=True, random_state=seed)
    return Fitter(pose(TREE, X, y, scoring=scoring, cv=cv, seed=seed), "native")


def searched(search: Search, evaluator: Evaluator, seed: int = 0) -> Evaluator:
    with suppress(Stopped):
        search.run(evaluator, Handoff(frozenset(range(evaluator.n_units))), np.random.default_rng(seed))
    return evaluator


def row(job: str, target: str, cells: dict[str, str]) -> Row:
    return {"job": job, "target": target, "result": "; ".join(f"{name} {cell}" for name, cell in cells.items())}


def hits(search: Search, truth: Truth) -> int:
    border = np.sort(truth.means[1:])[-int(len(truth.means) / 10_000)]
    found = (searched(search, Evaluator(truth, budget=Budget(1000)), seed).best for seed in SEEDS)
    return sum(best.score >= border - 1e-12 for best in found)


def hypervolume_share(truth: Truth, seed: int) -> float:
    reference = truth.means[1 << np.arange(truth.width)].min()
    true, found = np.full((2, truth.width + 1), reference)
    np.maximum.at(true, np.bitwise_count(np.arange(1, len(truth.means))), truth.means[1:])
    for best in searched(Pareto(), Evaluator(truth), seed).front:
        found[best.size] = best.score
    return (np.maximum.accumulate(found) - reference).sum() / (np.maximum.accumulate(true) - reference).sum()


def against_the_truth(data: Path) -> Iterator[Row]:
    truths = {
        name: Truth(native(*load(data, name, 600, width), 5, "balanced_accuracy")) for name, width in NARROW.items()
    }
    for search, target in (
        (Annealing(), "8"),
        (Genetic(), "8"),
        (HillClimbing(), "none"),
        (Random(share=0.5), "about 1"),
    ):
        counts = {name: str(hits(search, truth)) for name, truth in truths.items()}
        yield row(f"{search.name}: seeds of 10 that reach the top 0.01% in 1,000 evaluations", target, counts)
    shares = {name: np.mean([hypervolume_share(truth, seed) for seed in range(3)]) for name, truth in truths.items()}
    yield row(
        "pareto: share of the true front's hypervolume, mean of 3 seeds",
        "99%",
        {name: f"{share:.1%}" for name, share in shares.items()},
    )


def racing(data: Path) -> Iterator[Row]:
    shares, same = {}, {}
    for name in ("spambase", "ionosphere", "german_credit", "sonar", "telco_churn"):
        X, y = load(data, name, 2000)
        fits, agreed = np.zeros(2), 0
        for seed in SEEDS:
            fitter, limits = native(X, y, 10, "roc_auc", seed), Limits(1, 5)
            runs = [searched(Sequential(), Evaluator(Relay(fitter), limits, racing=races)) for races in (True, False)]
            fits += [each.fitter.fits for each in runs]
            agreed += runs[0].best.subset == runs[1].best.subset
        shares[name], same[name] = f"{fits[0] / fits[1]:.0%}", str(agreed)
    yield row("racing, 10 folds: share of the fold fits", "50%", shares)
    yield row("racing: seeds of 10 with the same winner", "9", same)


def boruta(data: Path) -> Row:
    X, y = load(data, "madelon")
    relevant = (np.abs(np.corrcoef(X.to_numpy().T)) > 0.5).sum(axis=0) > 1
    cells = {}
    for name, depth in (("depth 5:", 5), ("unpruned:", None)):
        kept = Selector(RandomForestClassifier(max_depth=depth), Boruta(), cv=2, random_state=0).fit(X, y).support_
        cells[name] = f"{(kept & relevant).sum()} of {relevant.sum()} and {(kept & ~relevant).sum()}"
    return row("boruta on madelon: relevant columns and others", "20 and at most 2", cells)


def run(data: Path) -> Iterator[Row]:
    yield from against_the_truth(data)
    yield from racing(data)
    yield boruta(data)
