"""The small model that is handed over, on 29 public tables.

These are the two-class and regression tables of the folder and of its `more`, split 70/30 three times and scored on the
30% by ROC AUC or R². *Delivered*: each contender hands over columns and a model; ours is `Selector("auto")`. *Budgets*:
the model is given and so is the count, 5 or 15 columns. The peers' figures are stored with the tables. The defaults
were tuned on other splits of the same tables. Each cell is the mean over tables, with the median in brackets, but
columns are a geometric mean.
"""

import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.measure import Row

TARGETS = {"forest": "0.791", "lightgbm": "0.779", "linear": "0.762"}


def board(data: Path, name: str) -> pd.DataFrame:
    with patch.object(sys, "path", [str(data.parent), *sys.path]):
        boards = runpy.run_path(str(data.parent / "boards.py"))
    return pd.concat([boards["run"](folder, name) for folder in (data, data / "more")])


def beside_best_peer(job: str, target: str, scores: pd.DataFrame, kept: pd.DataFrame | None = None) -> Row:
    def cell(name: str) -> str:
        columns = "" if kept is None else f" with {np.exp(np.log(kept[name].clip(lower=1)).mean()):.1f}"
        return f"{scores[name].mean():.4f} ({scores[name].median():.3f}){columns}"

    peer = scores.drop(columns="fewer").mean().idxmax()
    return {"board": job, "target": target, "fewer": cell("fewer"), "best peer": f"{peer}, {cell(peer)}"}


def rows(delivered: pd.DataFrame, budgets: pd.DataFrame) -> Iterator[Row]:
    yield beside_best_peer("delivered", "0.813 with 14", delivered["score"], delivered["kept"])
    for model, target in TARGETS.items():
        yield beside_best_peer(f"budgets, {model}", target, budgets[model])


def run(data: Path) -> Iterator[Row]:
    yield from rows(board(data, "delivered"), board(data, "budgets"))
