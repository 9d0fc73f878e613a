"""What each option becomes, with the library replaced by a spy."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import fewer
from fewer import Report
from fewer.cli import main
from tests.report import samples


@pytest.fixture
def call(monkeypatch):
    """Run a command line, and return the arguments that reached the library."""
    calls = []

    def spy(data, target, **keywords):
        calls.append(keywords | {"data": data, "target": target})
        return Report(samples.findings())

    monkeypatch.setitem(vars(fewer), "select", spy)
    monkeypatch.setitem(vars(fewer), "compare", spy)

    def call(line):
        assert main(shlex.split(line)) == 0
        return calls.pop()

    return call


def test_without_options_only_the_seed_and_the_cores_differ_from_the_library(call):
    given = call("select 'my file.csv' --target y")
    assert len(given.pop("callbacks")) == 1
    assert {name: value for name, value in given.items() if value is not None} == {
        "data": "my file.csv",
        "target": "y",
        "random_state": 0,
        "n_jobs": -1,
        "command": "fewer select 'my file.csv' --target y",
    }


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--only 'a*' --only '[bc]' --drop d,e --keep f", {"only": ["a*", "[bc]"], "drop": ["d,e"], "keep": ["f"]}),
        (
            "--min-present 0 --levels --tune --no-racing",
            {"min_present": 0, "levels": True, "tune": True, "racing": False},
        ),
        ("--model knn --metric mae --task regression", {"model": "knn", "scoring": "mae", "task": "regression"}),
        ("--group g --time t --folds 3 --repeats 2", {"group": "g", "time": "t", "folds": 3, "repeats": 2}),
        (
            "--split shuffled --engine sklearn --jobs 2 --seed 7",
            {"split": "shuffled", "engine": "sklearn", "n_jobs": 2, "random_state": 7},
        ),
        ("--size 4 --min-features 2 --max-features 9", {"size": 4, "min_features": 2, "max_features": 9}),
        ("--size best --patience 3 --max-evaluations 50", {"size": "best", "patience": 3, "max_evaluations": 50}),
        ("--max-loss 0 --max-time 1.5m --jobs -1", {"max_loss": 0, "max_time": 90, "n_jobs": -1}),
        ("--max-time 45", {"max_time": 45}),
        ("--search 'filter(forest, top=5), forward'", {"search": "filter(forest, top=5), forward"}),
        ("--separator ';' --no-header --sheet 2", {"reading": {"separator": ";", "header": False, "sheet": "2"}}),
        (
            "--encoding gbk --decimal , --date-order dmy",
            {"reading": {"encoding": "gbk", "decimal": ",", "date_order": "dmy"}},
        ),
        ("--categorical zip --numeric 'x*'", {"reading": {"categorical": ["zip"], "numeric": ["x*"]}}),
        (
            "--group None --time null --keep none --drop=-x",
            {"group": "None", "time": "null", "keep": ["none"], "drop": ["-x"]},
        ),
    ],
)
def test_options_become_keywords(call, options, keywords):
    given = call(f"select t.csv --target y {options}")
    assert {name: given.get(name) for name in keywords} == keywords


def test_a_hyphen_is_standard_input(call):
    assert call("select - --target 2024").items() >= {"data": "-", "target": "2024"}.items()


def test_compare_takes_one_search_for_each_contender(call):
    given = call("compare t.csv --target y --search forward --search 'filter(top=3), genetic'")
    assert given["searches"] == ["forward", "filter(top=3), genetic"]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("selct t.csv", "select"),
        ("select t.csv", "--target"),
        ("select --target y", "FILE"),
        ("select t.csv u.csv --target y", "u.csv"),
        ("select t.csv --target y --fold 3", "--folds"),
        ("select t.csv --target y --folds 1", "--folds"),
        ("select t.csv --target y --folds 2.5", "--folds"),
        ("select t.csv --target y --seed -1", "--seed"),
        ("select t.csv --target y --jobs 0", "--jobs"),
        ("select t.csv --target y --size few", "--size"),
        ("select t.csv --target y --max-time soon", "90s"),
        ("select t.csv --target y --max-loss nan", "--max-loss"),
        ("select t.csv --target y --min-present 50", "--min-present"),
        ("select t.csv --target y --task ranking", "regression"),
        ("select t.csv --target y --target z", "--target"),
        ("select t.csv --target y --out ''", "--out"),
        ("apply result.json t.csv", "--out"),
    ],
)
def test_a_bad_option_is_one_line_and_status_two(line, named, capsys):
    assert main(shlex.split(line)) == 2
    out, err = capsys.readouterr()
    assert not out
    assert len(err.splitlines()) == 1
    assert named in err


@pytest.mark.parametrize("arguments", [[], ["--help"], ["select", "--help"], ["--version"]])
def test_help_imports_nothing_heavy(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fewer", *arguments], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout
    assert "fewer.cli" in imported
    assert not imported & {"numpy", "polars", "sklearn", "numba", "matplotlib"}


def test_the_manual_lists_exactly_the_options_that_exist(capsys):
    for command in ("select", "compare", "apply", "predict"):
        main([command, "--help"])
    manual = (Path(__file__).parents[2] / "docs/command.md").read_text(encoding="utf-8")
    documented, existing = (set(re.findall(r"--[a-z][a-z-]+", text)) for text in (manual, capsys.readouterr().out))
    assert documented == existing
