import ast
import csv
import json
from io import StringIO

import numpy as np

from fewer.report.history import history_csv
from fewer.report.snippet import snippet
from tests.report import samples


def test_the_snippet_holds_any_name_as_a_plain_string():
    statements = ast.parse(snippet(samples.awkward())).body
    [features] = [
        each.value for each in statements if isinstance(each, ast.Assign) and each.targets[0].id == "features"
    ]
    assert ast.literal_eval(features) == samples.AWKWARD_NAMES
    assert len(statements) == len(ast.parse(snippet(samples.findings())).body)


def test_the_history_keeps_names_whole_and_starts_no_formula():
    names = ["=1+1", 'a,"b"\n', "年龄"]
    history = {
        "support": np.array([[True, False, False], [True, True, True]]),
        "n_features": np.array([1, 3]),
        "mean_test_score": np.array([-0.25, np.nan]),
        "std_test_score": np.array([0.5, np.nan]),
        "status": np.array(["ok", "failed"]),
        "stage": np.array(["forward", "@mine"]),
    }
    first, second = csv.DictReader(StringIO("".join(history_csv(history, names, higher_is_better=False))))
    assert (first["optimistic_score"], second["optimistic_score"]) == ("0.25", "")
    assert (json.loads(first["features"]), json.loads(second["features"])) == (names[:1], names)
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in (first, second) for cell in row.values())


def test_a_long_history_is_cut_to_the_best_of_each_size():
    sizes = np.array([1, 2, 2, 1, 2, 1])
    history = {
        "support": np.arange(2) < sizes[:, None],
        "n_features": sizes,
        "mean_test_score": np.array([np.nan, 0.8, 0.9, 0.2, 0.7, 0.1]),
        "std_test_score": np.zeros(6),
        "status": np.full(6, "ok"),
        "stage": np.full(6, "exhaustive"),
    }
    rows = csv.DictReader(StringIO("".join(history_csv(history, ["a", "b"], most_rows=2))))
    assert [(row["candidate"], row["features"]) for row in rows] == [("3", '["a", "b"]'), ("4", '["a"]')]
