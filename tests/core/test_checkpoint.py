import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

from fewer import InputError, Selector
from fewer.errors import Stopped
from fewer.evaluation import every_subset as walk
from fewer.evaluation.evaluator import Evaluator
from fewer.running.budget import Budget
from fewer.running.checkpoint import open_checkpoint
from fewer.running.journal import Journal
from fewer.search import HillClimbing
from tests.core.made_up import Additive

X, y = make_classification(80, 5, random_state=0)
SAMPLE = Path(__file__).with_name("format_1.sqlite")


class Crash(BaseException):
    pass


class Counted(GaussianNB):
    fits, crash_at = 0, None

    def fit(self, X, y):
        Counted.fits += 1
        if Counted.fits == Counted.crash_at:
            raise Crash
        return super().fit(X, y)


def fit(path, search="exhaustive", crash_at=None, X=X, model=None, **options):
    Counted.fits, Counted.crash_at = 0, crash_at
    return Selector(model or Counted(), search, checkpoint=path, **{"random_state": 0} | options).fit(X, y)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "work.sqlite"


@pytest.mark.parametrize("search", ["exhaustive", "elimination", "forward", HillClimbing(iterations=30)], ids=str)
def test_a_crashed_run_resumes_and_ends_as_an_unbroken_one(path, search):
    unbroken, total = fit(None, search), Counted.fits
    with pytest.raises(Crash):
        fit(path, search, crash_at=total // 2)
    resumed = fit(path, search)
    assert Counted.fits <= total - total // 2 + 11
    assert resumed.history_ == unbroken.history_ and (resumed.support_ == unbroken.support_).all()
    fit(path, search)
    assert Counted.fits == 0


def test_a_run_with_no_seed_resumes_too(path):
    first = fit(path, random_state=None)
    assert fit(path, random_state=None).history_ == first.history_ and Counted.fits == 0


def test_a_walk_resumes_at_its_next_block(path, monkeypatch):
    monkeypatch.setattr(walk, "MAX_BLOCK_CELLS", 8 * 2**4)
    gains, everything = np.random.default_rng(0).normal(size=(3, 7)), frozenset(range(7))
    with open_checkpoint(path) as checkpoint:
        with pytest.raises(Stopped):
            Evaluator(
                Additive(gains), budget=Budget(callbacks=[lambda now: now.evaluations > 40]), checkpoint=checkpoint
            ).score_every(everything)
        resumed, unbroken = Evaluator(Additive(gains), checkpoint=checkpoint), Evaluator(Additive(gains))
        resumed.score_every(everything)
    unbroken.score_every(everything)
    assert resumed.history == unbroken.history and (resumed.fitter.blocks, unbroken.fitter.blocks) == (5, 8)


@pytest.mark.parametrize(
    "change",
    [
        {"X": X + (np.arange(80) == 3)[:, None]},
        {"cv": 3},
        {"scoring": "f1"},
        {"model": Counted(var_smoothing=0.1)},
        {"scoring": lambda *_: 1.0},
    ],
    ids=lambda change: next(iter(change)),
)
def test_other_work_is_noticed_kept_and_never_mixed_in(path, change):
    fit(path, size=1)
    with pytest.warns(UserWarning, match="other data, folds, model or metric"):
        changed = fit(path, size=1, **change)
    assert changed.history_ == fit(None, size=1, **change).history_
    fit(path, size=1)
    assert Counted.fits == 0


@pytest.mark.filterwarnings("error")
def test_fits_that_share_one_opening_raise_no_warning(path):
    with open_checkpoint(path):
        fit(path, size=1)
        fit(path, size=1, X=-X)


def test_a_second_process_is_told_that_the_file_is_in_use(path):
    script = "import sys; from fewer.running.checkpoint import open_checkpoint as o; o(sys.argv[1]).__enter__()"
    with open_checkpoint(path):
        assert (
            "in use by another process"
            in subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True).stderr
        )


def test_a_full_disk_is_said_and_loses_nothing(path):
    with open_checkpoint(path) as checkpoint:
        fit(path, size=1)
        checkpoint._database.execute("PRAGMA max_page_count = 1")
        with pytest.raises(InputError, match="disk is full"):
            checkpoint.put(1, [(b"question", bytes(100_000))])
    fit(path, size=1)
    assert Counted.fits == 0


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        ("UPDATE answers SET answer = zeroblob(40)", "damaged"),
        ("PRAGMA user_version = 2", "format 2"),
        ("PRAGMA application_id = 0", "another program"),
    ],
)
def test_a_changed_file_is_refused(path, harm, message):
    fit(path, size=1)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(harm)
    with pytest.raises(InputError, match=message):
        fit(path, size=1)


def test_a_file_of_another_kind_is_left_alone(path):
    path.write_text("a,b\n1,2\n" * 100)
    with pytest.raises(InputError, match="not a checkpoint"):
        fit(path)
    assert path.read_text() == "a,b\n1,2\n" * 100


def test_a_file_of_format_1_can_be_read(path, monkeypatch):
    monkeypatch.setattr("fewer.running.journal.fingerprint", lambda fitter: "sample")
    with open_checkpoint(shutil.copy(SAMPLE, path)) as checkpoint:
        journal = Journal(checkpoint, Additive(np.zeros((2, 3))))
        rows, scores = journal.load_scores([frozenset([1]), frozenset([0, 2]), frozenset([2])], [0, 1])
        assert checkpoint.seed(0) == 7
    assert (rows, scores.values[0].tolist(), scores.errors) == ([1, 2], [0.5, 0.75], {1: "ValueError: no"})


@pytest.mark.parametrize("name", [True, ""])
def test_a_checkpoint_must_be_a_file_name(name):
    with pytest.raises(InputError, match="checkpoint"):
        fit(name)
