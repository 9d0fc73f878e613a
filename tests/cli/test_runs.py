"""Whole commands on a small table."""

import json
import logging
import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fewer
from fewer import Report
from fewer.cli import main
from fewer.report.snippet import snippet
from tests.report import samples

TABLE = ["table.csv", "--target", "y", "--model", "linear"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=150).round(3) for name in ("signal", "[red]价格 $", "noise", "hum")}
    columns["y"] = (columns["signal"] + columns["[red]价格 $"] + rng.normal(size=150)).round(3)
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"id": [f"c{row}" for row in range(150)]} | columns).write_csv("table.csv")


def test_select_prints_the_result_writes_nothing_and_says_how_to_get_the_report(capsys):
    assert main(["select", *TABLE]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("2 of 4 columns for y")
    assert "[red]价格 $" in out
    assert "--out" in out.splitlines()[-1]
    assert "'id'" in err
    assert "optimistic" in err
    assert [path.name for path in Path().iterdir()] == ["table.csv"]


def test_json_is_alone_on_standard_output(capsys):
    assert main(["select", *TABLE, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert set(result["features"]) == {"signal", "[red]价格 $"}
    assert 0 < result["scores"]["selected"] < result["scores"]["baseline"]


def test_a_saved_result_is_applied_by_the_command_and_by_its_snippet(capsys):
    assert main(["select", *TABLE, "--out", "run"]) == 0
    assert capsys.readouterr().out.rstrip().endswith(str(Path("run/report.html")))
    assert main(["apply", "run/result.json", "table.csv", "--out", "few.parquet"]) == 0
    assert pl.read_parquet("few.parquet").shape == (150, 2)
    assert main(["apply", "run", "table.csv", "--out", "few.parquet"]) == 2
    assert main(["apply", "run", "table.csv", "--out", "few.parquet", "--overwrite"]) == 0

    pasted = {}
    exec(snippet(Report.load("run").findings), pasted)
    assert sorted(pasted["X"].columns) == sorted(pasted["features"])


def test_compare_prints_a_row_for_each_search(capsys):
    assert main(["compare", *TABLE, "--search", "forward", "--search", "exhaustive", "--out", "run"]) == 0
    starts = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line]
    assert {"forward", "exhaustive"} <= set(starts)
    assert "Convergence" in Path("run/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["absent.csv", "--target", "y"], "absent.csv"),
        (["table.csv", "--target", "signl"], "signal"),
        (["table.csv", "--target", "y", "--model", "forrest"], "forest"),
        ([*TABLE, "--metric", "rsme"], "rmse"),
        ([*TABLE, "--search", "forward("], "forward"),
        ([*TABLE, "--size", "2", "--max-loss", "0.1"], "loss"),
        ([*TABLE, "--metric", "neg_mean_squared_log_error"], "scored"),
        ([*TABLE, "--out", "table.csv"], "table.csv"),
        ([*TABLE, "--out", "table.csv/run"], "choose another --out"),
        ([*TABLE, "--scheduler", "tcp://127.0.0.1:port"], "scheduler"),
        ([*TABLE, "--scheduler", "tcp://127.0.0.1:port", "--jobs", "1"], "--jobs"),
    ],
)
def test_a_mistake_is_one_line_and_status_two(arguments, named, capsys):
    assert main(["select", *arguments]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert len(err.splitlines()) == 1
    assert named in err


def test_log_records_and_warnings_are_plain_lines_on_standard_error(monkeypatch, capsys):
    def noisy(*_, **__):
        logging.getLogger("fewer").warning("Compiling [once].")
        for _ in range(2):
            warnings.warn("Did not\nconverge.", stacklevel=1)
        return Report(samples.findings())

    monkeypatch.setitem(vars(fewer), "select", noisy)
    assert main(["select", *TABLE]) == 0
    lines = capsys.readouterr().err.splitlines()
    assert (lines.count("Compiling [once]."), lines.count("Warning: Did not converge.")) == (1, 1)


def test_a_scheduler_does_the_work_and_gives_the_local_result(capsys):
    distributed = pytest.importorskip("distributed")
    command = ["select", *TABLE, "--engine", "sklearn", "--search", "forward", "--folds", "2", "--json"]
    main([*command, "--jobs", "1"])
    local = json.loads(capsys.readouterr().out)
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        assert main([*command, "--scheduler", cluster.scheduler_address]) == 0
        assert cluster.workers[0].state.executed_count > 0
    remote = json.loads(capsys.readouterr().out)
    assert (remote["features"], remote["scores"]) == (local["features"], local["scores"])


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_shows_the_best_so_far_and_dies_of_the_signal():
    wide = np.random.default_rng(0).normal(size=(200, 17))
    pl.DataFrame(wide).with_columns(y=wide[:, 0] + wide[:, 1]).write_csv("wide.csv")
    slow = ["wide.csv", "--target", "y", "--model", "knn", "--jobs", "1", "--search", "hill-climbing(iterations=20000)"]
    with subprocess.Popen(
        [sys.executable, "-m", "fewer", "select", *slow],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        # A test runner in the background ignores the signal, and a child would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "best" in line)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=120)
    assert process.returncode == -signal.SIGINT
    assert "best so far" in out
    assert "column_" in out
    assert "Traceback" not in err


def run_out_of_room(*arguments, unbuffered=""):
    """The command, with standard output in a file and no file allowed past 1,000 bytes."""
    resource = pytest.importorskip("resource")
    with Path("printed").open("w") as printed:
        return subprocess.run(
            [sys.executable, "-m", "fewer", *arguments],
            stdout=printed,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_json_that_does_not_fit_is_an_error(unbuffered):
    assert main(["select", *TABLE]) == 0  # so that there is nothing left to compile and save
    run = run_out_of_room("select", *TABLE, "--json", unbuffered=unbuffered)
    assert run.returncode == 2
    assert run.stderr.splitlines()[-1] == "fewer: Cannot read or write: File too large."


@pytest.mark.parametrize("name", ["few.csv", "few.parquet"])
def test_a_table_that_does_not_fit_is_one_line_and_leaves_nothing(name):
    assert main(["select", *TABLE, "--out", "run"]) == 0
    run = run_out_of_room("apply", "run", "table.csv", "--out", f"new/{name}")
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1)
    assert f"{name}': File too large" in run.stderr
    assert not list(Path("new").iterdir())
