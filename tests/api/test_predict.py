"""From a selection to scored rows."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import fewer
from fewer import InputError, Report
from fewer.cli import main
from tests.assess.tables import planted


def loans(seed, rows):
    rng = np.random.default_rng(seed)
    table = planted(rows, noise=1, seed=seed, classes=True)
    shop = np.where((table["y"] == "yes").to_numpy() ^ (rng.random(rows) < 0.25), "north", "south")
    return table.with_columns(
        id=pl.Series([f"00{seed}{row:04}" for row in range(rows)]), shop=shop, w=rng.integers(1, 5, rows)
    )


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    loans(0, 300).write_csv(folder / "first.csv")
    loans(1, 200).write_csv(folder / "next.csv")
    options = ["--model", "forest(n_estimators=12)", "--weight", "w", "--keep", "shop", "--folds", "2", "--jobs", "1"]
    files = [str(folder / "first.csv"), "--test", str(folder / "next.csv"), "--out", str(folder / "result")]
    assert main(["select", *files, "--target", "y", *options]) == 0
    return folder


@pytest.fixture(autouse=True)
def here(made, tmp_path, monkeypatch, capsys):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    capsys.readouterr()


def test_the_written_rows_give_the_test_score():
    assert main(["predict", "result", "next.csv", "--out", "scored.csv", "--carry", "id", "--carry", "y"]) == 0
    written, given = pl.read_csv("scored.csv", schema_overrides={"id": pl.String}), loans(1, 200)
    assert written.columns == ["id", "y", "prediction", "probability_no", "probability_yes"]
    assert written["id"].equals(given["id"])
    score = roc_auc_score(written["y"] == "yes", written["probability_yes"], sample_weight=given["w"])
    assert Report.load("result").scores["selected"] == pytest.approx(score, abs=1e-9)


def test_the_model_predicts_where_fewer_cannot_be_imported():
    fewer.apply("result", "next.csv", "chosen.parquet")
    script = (
        "import sys; sys.modules['fewer'] = sys.modules['numba'] = None\n"
        "import pandas, skops.io as io\n"
        "model = io.load('result/model.skops', trusted=io.get_untrusted_types(file='result/model.skops'))\n"
        "print(model.predict_proba(pandas.read_parquet('chosen.parquet'))[:, 1].tolist())"
    )
    told = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    assert told == pytest.approx(fewer.predict("result", "next.csv")["probability_yes"].to_list())


def test_train_refits_the_same_model_and_a_loaded_report_gives_its_pipeline():
    saved = fewer.predict("result", "next.csv")
    Path("result/model.skops").unlink()
    assert fewer.predict("result", "next.csv", train="first.csv").equals(saved)
    assert Report.load("result").to_pipeline()[-1].n_estimators == 12


def test_a_loaded_report_takes_its_model_along():
    Report.load("result").save("copy")
    assert fewer.predict("copy", "next.csv").equals(fewer.predict("result", "next.csv"))


def test_apply_carries_columns_as_written():
    frame = fewer.apply("result", "next.csv", carry=["ID", "shop"])
    assert frame.columns == ["id", *Report.load("result").features]
    assert frame["id"][0] == "0010000"


def edit_result(change):
    content = json.loads(Path("result/result.json").read_bytes())
    change(content)
    Path("result/result.json").write_text(json.dumps(content))


def cut_the_model(_):
    Path("result/model.skops").write_bytes(Path("result/model.skops").read_bytes()[:-200])


def age_the_model(_):
    cut_the_model(_)
    edit_result(lambda content: content["provenance"]["versions"].update({"scikit-learn": "1.2.0"}))


def fill_the_disk(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda _: loans(1, 9).drop("b").write_csv("next.csv"), "lacks the selected column 'b'"),
        (lambda _: loans(1, 9).drop("id").write_csv("next.csv"), "no column 'id' for --carry"),
        (cut_the_model, "is damaged"),
        (age_the_model, "saved with scikit-learn 1.2.0"),
        (lambda _: Path("result/model.skops").unlink(), "--train"),
        (lambda _: edit_result(lambda content: content["deployment"].update(stamp="0")), "not the model of this"),
        (lambda _: edit_result(lambda content: content.pop("deployment")), "kept no model"),
        (fill_the_disk, "No space"),
    ],
)
def test_a_failure_is_one_line_and_leaves_no_file(spoil, said, monkeypatch, capsys):
    spoil(monkeypatch)
    before = set(Path().iterdir())
    assert main(["predict", "result", "next.csv", "--out", "scored.csv", "--carry", "id"]) == 2
    [line] = (line for line in capsys.readouterr().err.splitlines() if "stay codes" not in line)
    assert said in line
    assert set(Path().iterdir()) == before


def test_a_model_of_other_versions_that_loads_is_used_with_a_warning():
    edit_result(lambda content: content["provenance"]["versions"].update({"scikit-learn": "1.2.0"}))
    with pytest.warns(UserWarning, match=r"1\.2\.0.*`train`"):
        assert len(fewer.predict("result", "next.csv")) == 200


@pytest.mark.parametrize("out", ["next.csv", "first.csv"])
def test_an_input_is_never_replaced(out):
    with pytest.raises(InputError, match="is an input"):
        fewer.predict("result", "next.csv", out, train="first.csv", overwrite=True)


def test_an_infinite_value_counts_as_missing():
    table = loans(1, 4)
    with pytest.warns(UserWarning, match="infinite"):
        told = fewer.predict("result", table.with_columns(b=pl.Series([np.inf, 1, 2, 3], dtype=float)))
    assert told.equals(fewer.predict("result", table.with_columns(b=pl.Series([None, 1, 2, 3], dtype=float))))
