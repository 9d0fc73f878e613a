import json
import re
from dataclasses import fields, is_dataclass
from pathlib import Path

import polars as pl
import pytest

import fewer
from fewer import InputError, Report
from fewer.assess import findings
from tests.assess.tables import planted

SAMPLE = Path(__file__).with_name("result-format-1.json")


@pytest.fixture(scope="module")
def report():
    return fewer.select(planted(noise=1), "y", model="linear", search="forward", random_state=0)


def test_a_saved_report_loads_equal(report, tmp_path):
    report.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"history.csv", "model.skops", "report.html", "result.json"}
    assert Report.load(tmp_path).findings == report.findings
    assert len(pl.read_csv(tmp_path / "history.csv")) == report.findings.search.evaluations
    with pytest.raises(InputError, match="already holds"):
        report.save(tmp_path)


def test_format_1_still_opens_and_applies(tmp_path):
    (tmp_path / "new.csv").write_text("colour;other;weight\nred;1;1,5\n;2;\nblue;3;2,25\n")
    loaded = Report.load(SAMPLE)
    assert loaded.features == ["weight", "colour"]
    assert "weight" in loaded.to_html()
    fewer.apply(SAMPLE, tmp_path / "new.csv", tmp_path / "chosen.parquet")
    assert pl.read_parquet(tmp_path / "chosen.parquet").rows() == [(1.5, "red"), (None, None), (2.25, "blue")]


def test_apply_names_an_unknown_reading_option(report):
    with pytest.raises(InputError, match="did you mean 'separator'"):
        fewer.apply(report, planted(), reading={"seperator": ";"})


def test_apply_names_a_missing_column_and_spares_its_input(report, tmp_path):
    with pytest.raises(InputError, match="'b'"):
        fewer.apply(report, planted().drop("b"))
    planted().write_csv(tmp_path / "new.csv")
    with pytest.raises(InputError, match="input"):
        fewer.apply(report, tmp_path / "new.csv", tmp_path / "new.csv", overwrite=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: '{"format": 1}', "damaged .KeyError: 'target'"),
        (lambda text: '{"format": 1, "searches": []}', "is a comparison"),
        (lambda text: json.dumps(json.loads(text) | {"features": "weight"}), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"verdict": "fine"}), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format": 2}), "upgrade"),
    ],
)
def test_other_files_are_refused_in_one_line(change, message, tmp_path):
    (tmp_path / "result.json").write_text(change(SAMPLE.read_text()))
    with pytest.raises(InputError, match=message):
        Report.load(tmp_path)


def test_the_schema_names_every_key():
    page = (Path(__file__).parents[2] / "docs" / "results.md").read_text(encoding="utf-8")
    keys = {field.name for kind in vars(findings).values() if is_dataclass(kind) for field in fields(kind)}
    assert keys <= set(re.findall(r"`(\w+)`", page))
