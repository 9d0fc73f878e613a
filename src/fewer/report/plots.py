"""The plots of a result. Each draws on the given axes, or on a new figure, and returns the axes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fewer.assess.findings import ColumnSummary, CommonFindings, ComparisonFindings, Findings, Improvement
from fewer.display import wording
from fewer.report import phrases, tables
from fewer.report.drawing import (
    ACCENT,
    FAINT,
    INK,
    MUTED,
    RULE,
    SERIES,
    label_rows,
    legend,
    plain_ticks,
    styled,
    verbatim,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS = 13
_STRONGEST_KEPT = 10
_MAP_SIDE = 15


def plot_sizes(findings: Findings, ax: Axes | None = None) -> Axes:
    """The held-out score at each number of columns, with its 95% band. Failing that, the search's optimistic one."""
    ax, chosen = styled(ax), len(findings.features)
    if findings.curve:
        points = [(each.n_features, each.score.mean, each.score.low, each.score.high) for each in findings.curve]
    else:
        front = ((each.n_features, each.score, each.std or 0.0) for each in findings.search.front)
        points = sorted((size, score, score - std, score + std) for size, score, std in front)
    sizes, scores, lows, highs = np.array(points).reshape(-1, 4).T
    label = "held-out" if findings.curve else "best of each size"
    ax.plot(sizes, scores, color=ACCENT, linewidth=1.6, marker="o" * (len(sizes) <= 30), markersize=3, label=label)
    ax.fill_between(sizes, lows, highs, color=ACCENT, alpha=0.1, linewidth=0)
    ax.axvline(chosen, color=INK, linewidth=1, linestyle=(0, (3, 3)), label=f"chosen: {chosen:,}")
    _label_curve(ax, findings, "columns", [chosen, *sizes], "held-out" if findings.curve else "optimistic")
    if findings.curve and max(sizes) >= 8 * min(sizes):
        ax.set_xscale("log")
        ticks = sizes[np.diff(np.log(sizes), append=np.inf) > np.ptp(np.log(sizes)) / 15]  # those with room for a label
        ax.set_xticks(ticks, [f"{size:,.0f}" for size in ticks])
        ax.minorticks_off()
    legend(ax)
    return ax


def plot_progress(findings: Findings, ax: Axes | None = None) -> Axes:
    """The best (optimistic) score so far against the number of evaluations, a colour for each stage."""
    ax = styled(ax)
    steps = findings.search.progress
    evaluations, scores = _curve(steps, findings.search.evaluations)
    stages = list(dict.fromkeys(step.stage for step in steps))
    for number, stage in enumerate(stages):
        own = [position for position, step in enumerate(steps) if step.stage == stage]
        span = slice(own[0], own[-1] + 2)
        _draw_steps(ax, evaluations[span], scores[span], number, stage)
    _label_curve(ax, findings, "evaluations", evaluations)
    if stages:
        legend(ax)
    return ax


def plot_convergence(comparison: ComparisonFindings, ax: Axes | None = None) -> Axes:
    """Each search's best (optimistic) score so far against the number of evaluations."""
    ax = styled(ax, 3.6)
    reached = []
    for number, each in enumerate(comparison.searches):
        evaluations, scores = _curve(each.search.progress, each.search.evaluations)
        _draw_steps(ax, evaluations, scores, number, each.name)
        reached += evaluations
    _label_curve(ax, comparison, "evaluations", reached)
    if comparison.searches:
        legend(ax, columns=2)
    return ax


def plot_importances(findings: Findings, ax: Axes | None = None) -> Axes:
    """The strongest columns before selection, and their share of the importance after it."""
    columns = strongest(findings)
    ax = styled(ax, bars_height(len(columns)))
    label_rows(ax, [column.name for column in columns])
    rows = np.arange(len(columns))
    before = [column.importance or 0.0 for column in columns]
    after = [column.importance_after or 0.0 for column in columns]
    ax.barh(rows - 0.05, before, 0.16, color=FAINT, label="before selection")
    ax.barh(rows + 0.14, after, 0.16, color=ACCENT, label="after")
    for row, column in enumerate(columns):
        outcome = wording.share(column.importance_after) if column.kept else "dropped"
        _label_bar(ax, row + 0.05, max(before[row], after[row]), f"{wording.share(column.importance)} → {outcome}")
    ax.set_xlim(0, 1.4 * max([*before, *after, 0.01]))
    if columns:
        legend(ax)
    return ax


def plot_stability(findings: Findings, ax: Axes | None = None) -> Axes:
    """The share of the outer folds that chose each column."""
    columns = voted(findings)
    ax = styled(ax, bars_height(len(columns)))
    label_rows(ax, [column.name for column in columns])
    for kept, colour, label in ((True, ACCENT, "kept"), (False, FAINT, "not kept")):
        if rows := [row for row, column in enumerate(columns) if column.kept == kept]:
            ax.barh(rows, [columns[row].fold_share or 0.0 for row in rows], 0.26, color=colour, label=label)
    for row, column in enumerate(columns):
        _label_bar(ax, row, column.fold_share or 0.0, wording.share(column.fold_share))
    ax.set_xlim(0, 1.14)
    if columns:
        legend(ax)
    return ax


def plot_association(findings: Findings, ax: Axes | None = None) -> Axes:
    """How much each pair of the strongest chosen columns has in common, from 0 to 1."""
    from matplotlib.colors import LinearSegmentedColormap

    names = findings.association.names[:_MAP_SIDE]
    side = len(names)
    span = max(1.7 * (side - 1), 10)
    ax = styled(ax, map_height(findings))
    ax.set_axis_off()
    if not side:
        return ax
    matrix = np.array(findings.association.matrix)[:side, :side]
    shades = LinearSegmentedColormap.from_list("association", ["#eef3f4", ACCENT])
    for row, name in enumerate(names):
        # A name stands on the diagonal, at the end of its row and the head of its column.
        ax.pcolormesh(
            range(row + 1), (row, row + 1), matrix[None, row, :row], cmap=shades, vmin=0, vmax=1, edgecolors="white"
        )
        letters = int(54 * (1 - row / span))
        ax.text(row + 0.15, row + 0.5, wording.shortened(name, letters), va="center", **verbatim())
    for row, column in np.argwhere(np.tril(matrix >= (0 if side <= 8 else 0.3), -1)):
        value = matrix[row, column]
        style = verbatim("white" if value > 0.6 else INK, min(8, 90 / side))
        ax.text(column + 0.5, row + 0.5, f"{value:.2f}".removeprefix("0"), ha="center", va="center", **style)
    ax.set(xlim=(0, span), ylim=(side, 0))
    return ax


def plot_times(findings: Findings, ax: Axes | None = None) -> Axes:
    """Training and prediction time before and after, each against the slowest of its kind, with its range."""
    models = [model for model in findings.models if model.name != "baseline"]
    bars = []
    for job, timings in (
        ("Training", [m.fit_seconds for m in models]),
        ("Prediction", [m.predict_seconds for m in models]),
    ):
        slowest = max((seconds.high for seconds in timings if seconds), default=0.0) or 1.0
        bars += [(job, model.name, seconds, slowest) for model, seconds in zip(models, timings, strict=True) if seconds]
    ax = styled(ax, bars_height(len(bars)))
    label_rows(ax, [f"{job}: {phrases.MODELS[name].lower()}" for job, name, _, _ in bars])
    for row, (_, name, seconds, slowest) in enumerate(bars):
        ax.barh(row, seconds.median / slowest, 0.26, color=FAINT if name == "all" else ACCENT)
        ax.plot([seconds.low / slowest, seconds.high / slowest], [row, row], color=INK, linewidth=1)
        _label_bar(ax, row, seconds.high / slowest, wording.duration(seconds.median))
    ax.set_xlim(0, 1.2)
    return ax


def strongest(findings: Findings) -> list[ColumnSummary]:
    """The ten strongest kept columns, among the dropped ones that looked strongest before selection."""
    kept = tables.chosen_columns(findings)[:_STRONGEST_KEPT]
    dropped = [column for column in tables.candidates_by_importance(findings) if not column.kept]
    measured = [
        column for column in kept + dropped[: _ROWS - _STRONGEST_KEPT] if column.importance or column.importance_after
    ]
    return sorted(measured, key=lambda column: -(column.importance or 0))


def voted(findings: Findings) -> list[ColumnSummary]:
    """The columns that folds chose. Of many, the steadiest and the least steady that were kept: both ends matter."""
    columns = [column for column in tables.candidates_by_importance(findings) if column.fold_share is not None]
    ranked = sorted(
        (each for each in columns if each.fold_share or each.kept), key=lambda each: -(each.fold_share or 0)
    )
    top, others = ranked[:_ROWS], ranked[_ROWS:]
    shaky = [column for column in others if column.kept and column.fold_share != 1][-(_ROWS // 2) :]
    return top[: _ROWS - len(shaky)] + shaky


def bars_height(rows: int) -> float:
    return 0.35 + 0.34 * max(rows, 1)


def map_height(findings: Findings) -> float:
    return min(0.1 + 0.36 * len(findings.association.names), 3.0)


def _curve(steps: Sequence[Improvement], total: int) -> tuple[list[int], list[float]]:
    """The steps, carried on to the last evaluation."""
    if not steps:
        return [], []
    evaluations = [max(step.evaluations, 1) for step in steps]
    return [*evaluations, max(total, evaluations[-1])], [step.score for step in (*steps, steps[-1])]


def _draw_steps(ax: Axes, evaluations: list[int], scores: list[float], number: int, name: str) -> None:
    # A legend would skip a label that starts with an underscore.
    label = re.sub("^_", " _", wording.shortened(name, 22))
    colour = SERIES[number % len(SERIES)]
    ax.step(
        evaluations,
        scores,
        where="post",
        color=colour,
        linewidth=1.6,
        marker="o",
        markersize=4,
        markevery=[-1] if scores else None,
        label=label,
    )


def _label_curve(
    ax: Axes, findings: CommonFindings, counted: str, counts: Sequence[int], kind: str = "optimistic"
) -> None:
    from matplotlib import ticker

    if counts and max(counts) > 60 * max(min(counts), 1) and min(counts) > 0:
        ax.set_xscale("log")
        ax.minorticks_off()
    else:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    plain_ticks(ax.yaxis)
    ax.grid(axis="y", color=RULE)
    ax.set_xlabel(counted, **verbatim(MUTED))
    ax.set_ylabel(f"{wording.metric_label(findings.metric)} ({kind})", **verbatim(MUTED))


def _label_bar(ax: Axes, row: float, end: float, text: str) -> None:
    ax.annotate(text, (end, row), (5, 0), textcoords="offset points", va="center", **verbatim(MUTED, 8))
