"""A checkpoint that another version wrote opens and keeps what it holds, but its answers are not replayed."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import lightgbm
import numpy as np
import pytest

from fewer import Selector
from fewer.running import fingerprint

SAMPLE = Path(__file__).with_name("answers_0.1.0.sqlite")
X = np.arange(360.0).reshape(60, 6) ** 2 % 101
y = X[:, 0] + X[:, 2] / 2 + np.arange(60) % 7


def answers(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT * FROM answers").fetchall()


def fit(path, model="linear"):
    return Selector(model, "forward", size=1, task="regression", checkpoint=path, random_state=0).fit(X, y)


def test_a_file_of_the_first_release_is_kept_whole(tmp_path):
    path = shutil.copy(SAMPLE, tmp_path / "work.sqlite")
    before = answers(path)
    with pytest.warns(UserWarning, match="other versions than fewer"):
        resumed = fit(path)
    assert resumed.history_ == fit(None).history_ and "not used" in resumed.notes_[0]
    assert before and answers(path)[: len(before)] == before and len(answers(path)) > len(before)


@pytest.mark.parametrize("library", ["fewer", "lightgbm"])
def test_an_upgrade_computes_the_answers_again(library, tmp_path, monkeypatch):
    fit(path := tmp_path / "work.sqlite", "lightgbm")
    count = len(answers(path))
    assert not fit(path, "lightgbm").notes_ and len(answers(path)) == count
    if library == "fewer":
        monkeypatch.setitem(fingerprint._VERSIONS, "fewer", "99")
    else:
        monkeypatch.setattr(lightgbm, "__version__", "99")
    with pytest.warns(UserWarning, match=f"{library} 99"):
        fit(path, "lightgbm")
    assert len(answers(path)) == 2 * count
