"""Checkpoints of release 0.1.0 are reused in full.

If an answer must change, raise `ANSWERS_SINCE`, and write the digest and the sample anew by `run` on each job.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from fewer import Selector
from fewer.data.columns import Columns
from fewer.data.problem import Fold, Problem
from fewer.data.units import Units
from fewer.metrics.scoring import Metric
from fewer.models.fitter import Fitter
from fewer.running import fingerprint, journal

SAMPLE = Path(__file__).with_name("answers_0.1.0.sqlite")
DIGEST = "851aac650122ff95c71f93a5b5cdaae14142d840a20ef82536d531faf223637b"
X = np.arange(360.0).reshape(60, 6) ** 2 % 101
y = X[:, 0] + X[:, 2] / 2 + np.arange(60) % 7
JOBS = [
    ("linear", "forward"),
    ("linear", "elimination"),
    ("tree", "exhaustive"),
    ("tree", "boruta(rounds=2)"),
    ("knn", "elimination(step=2)"),
    ("knn", "hill-climbing(iterations=8)"),
]


def test_the_digest_is_that_of_the_release(monkeypatch):
    """Strings stand for the model and the scorer, whose parameters depend on scikit-learn's version."""
    monkeypatch.setattr(fingerprint, "VERSIONS", (fingerprint.VERSIONS[0], "1.9.1"))
    table, folds = Columns(X), [Fold(np.arange(40), np.arange(40, 60))]
    problem = Problem(table, y, Units(table), "model", Metric("r2", "scorer"), folds)
    assert fingerprint.fingerprint(Fitter(problem)) == DIGEST


def run(path, model, search, monkeypatch):
    def stand_in(fitter):
        return f"{model} {fitter.engine} {fitter.problem.folds[0].test}"

    monkeypatch.setattr(journal, "fingerprint", stand_in)
    Selector(model, search, task="regression", checkpoint=path, random_state=0).fit(X, y)


def count_answers(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT count(*) FROM answers").fetchone()[0]


@pytest.mark.parametrize(("model", "search"), JOBS)
def test_no_question_is_asked_again(model, search, tmp_path, monkeypatch):
    path = shutil.copy(SAMPLE, tmp_path / "work.sqlite")
    before = count_answers(path)
    run(path, model, search, monkeypatch)
    assert count_answers(path) == before
