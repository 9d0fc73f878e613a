"""Which split the rows get, and what the user is told about it."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fewer.assess.findings import SplitSummary, SplitTrial
from fewer.assess.splits.copies import copy_groups
from fewer.assess.splits.suspects import group_suspects, time_suspects
from fewer.assess.splits.trial import Gap, large_gap
from fewer.data.split import Split
from fewer.errors import InputError
from fewer.reading import Dataset

ROW_ORDER = "row order"


@dataclass(frozen=True)
class Splitting:
    dataset: Dataset
    layout: Split
    split: SplitSummary
    """Its number of folds is still to be filled in."""
    warnings: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)


def choose_split(
    dataset: Dataset,
    prepare_again: Callable[..., Dataset],
    layout: Split,
    *,
    may_switch: bool,
    scoring: Any,
    seed: int,
    threads: int,
) -> Splitting:
    """`prepare_again(group=...)` or `(time=...)` gives the dataset with a column in that role."""
    if dataset.group or dataset.time or layout.splitter is not None:
        return _as_asked(dataset, layout)
    y, classify = dataset.y.to_numpy(), dataset.task == "classification"
    source = dataset.frame.drop(dataset.y.name)
    suspects = [*time_suspects(source, y, classify), *group_suspects(source, set(dataset.X.columns), y, classify)]
    trials = (large_gap(suspect, dataset.X, y, dataset.task, scoring, seed, threads) for suspect in suspects)
    gaps = [gap for gap in trials if gap]
    # Of each kind the first suspect is the likeliest: subjects, rather than the ages that they share.
    likeliest = {gap.suspect.kind: gap for gap in reversed(gaps) if gap.suspect.decisive}
    widest = max(likeliest.values(), key=lambda gap: gap.ratio, default=None)
    if widest is None or not may_switch:
        shuffled = _as_asked(dataset, layout)
        warnings = (
            [f"The scores are of shuffled folds, as asked, and probably flatter: {_figures(widest)}."] if widest else []
        )
        questions = [_question(gap) for gap in gaps if widest is None]
        return replace(
            shuffled, split=replace(shuffled.split, trials=_trials(gaps)), warnings=warnings, questions=questions
        )

    kind, column, codes = widest.suspect.kind, widest.suspect.column, widest.suspect.codes
    with suppress(InputError):  # the column cannot leave the candidates; the split is right all the same
        dataset = prepare_again(**{kind: column})
        codes = dataset.groups if kind == "group" else dataset.times
    layout = replace(layout, groups=codes) if kind == "group" else replace(layout, times=codes)
    how = f"by {column!r}, keeping each of its groups whole" if kind == "group" else f"in time, by {column!r}"
    why = f"Rows were split {how}, because shuffled folds flatter: {_figures(widest)}. --split shuffled overrides this."
    other_kind = [_question(gap) for gap in likeliest.values() if gap is not widest]
    return Splitting(
        dataset,
        layout,
        SplitSummary(kind, column, 0, why, True, trials=_trials([*likeliest.values()])),
        [why],
        other_kind,
    )


def _as_asked(dataset: Dataset, layout: Split) -> Splitting:
    layout = replace(layout, groups=dataset.groups, times=dataset.times)
    whole = f"each group of {dataset.group!r} stays on one side"
    if layout.splitter is not None:
        split = SplitSummary(
            "given", dataset.group, 0, f"Rows were split by {' '.join(repr(layout.splitter).split())}."
        )
    elif dataset.time:
        also = f", and {whole}" if dataset.group else ""
        split = SplitSummary(
            "time", dataset.time, 0, f"Test rows are later in {dataset.time!r} than training rows{also}."
        )
    elif dataset.group:
        split = SplitSummary("group", dataset.group, 0, f"Rows were shuffled so that {whole}.")
    elif (groups := copy_groups(dataset.X)) is not None:
        copies, layout = len(groups) - len(np.unique(groups)), replace(layout, groups=groups)
        description = f"Rows were shuffled; copies of a row ({copies:,} in all) shared its fold."
        split = SplitSummary("shuffled", None, 0, description, copies=copies)
    else:
        split = SplitSummary("shuffled", None, 0, "Rows were shuffled.")
    return Splitting(dataset, layout, split)


def _trials(gaps: list[Gap]) -> list[SplitTrial]:
    signed = ((gap, 1 if gap.scale.higher_is_better else -1) for gap in gaps)
    return [
        SplitTrial(gap.suspect.kind, gap.suspect.column or ROW_ORDER, sign * gap.shuffled, sign * gap.strict)
        for gap, sign in signed
    ]


def _figures(gap: Gap) -> str:
    unseen = f"unseen values of {gap.suspect.column!r}" if gap.suspect.kind == "group" else "later rows"
    shuffled, strict = gap.scale.spelt(gap.shuffled), gap.scale.spelt(gap.strict)
    return f"a small forest scores {gap.scale.label} {shuffled} on shuffled rows, but {strict} on {unseen}"


def _question(gap: Gap) -> str:
    kind, column = gap.suspect.kind, gap.suspect.column
    if column is None:
        ask = "Are the rows in time order? The target drifts along the file"
        remedy = "a column that numbers them to --time"
    else:
        ask = f"Must the model work for {'new' if kind == 'group' else 'later'} values of {column!r}? That is harder"
        remedy = f"--{kind} {shlex.quote(column)}"
    return f"{ask}: {_figures(gap)}. If so, pass {remedy}."
