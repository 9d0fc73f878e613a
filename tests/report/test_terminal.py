from dataclasses import replace
from io import StringIO

import pytest
from rich.cells import cell_len
from rich.console import Console

from fewer.assess.findings import ModelSummary
from fewer.report.terminal import comparison_text, print_findings, to_text
from tests.report import samples


def row(text, start):
    return next(line for line in text.splitlines() if line.startswith(start)).removeprefix(start).split()


def test_one_screen_holds_the_verdict_the_scores_and_the_columns():
    findings = samples.findings()
    text = to_text(findings)
    assert len(text.splitlines()) <= 24
    assert text.startswith("3 of 5 columns for Churn")
    assert findings.summary in text
    assert "positive class Yes" in text
    assert row(text, "No columns")[:2] == ["0", "0.500"]
    assert row(text, "All columns") == ["5", "0.843", "±0.012", "1.2", "s", "(1.1–1.4)", "31", "ms", "(30–34)"]
    assert row(text, "Selected")[:2] == ["3", "0.841"]
    assert row(text, "tenure")[1:] == ["27%", "100%", "0.025", "gender", "(0.83)"]


def test_tuning_is_one_more_row():
    findings = samples.findings()
    tuned = ModelSummary("tuned", 3, 0.845, 0.01, parameters={"max_depth": 6})
    text = to_text(replace(findings, models=[*findings.models, tuned]))
    assert row(text, "Selected, tuned")[:2] == ["3", "0.845"]
    assert "max_depth=6" in text


def test_names_are_neither_markup_nor_control_codes():
    text = to_text(samples.awkward())
    assert all(name in text for name in samples.AWKWARD_NAMES if name.isprintable())
    assert r"line\nbreak \x1b[2J and \u202eoverride" in text
    assert "\x1b" not in text


def test_a_long_selection_is_listed_whole_but_briefly():
    findings = samples.wide()
    text = to_text(findings)
    assert all(name in text for name in findings.features)
    assert len(text.splitlines()) < 45


def test_a_run_cut_short_shows_columns_and_no_held_out_score():
    text = to_text(samples.cut_short())
    assert "MonthlyCharges" in text
    assert "Held-out" not in text


@pytest.mark.parametrize("width", [60, 80, 140])
def test_nothing_is_wider_than_the_terminal_or_cut_off(width):
    console = Console(file=StringIO(), force_terminal=True, color_system=None, width=width, height=40)
    print_findings(samples.awkward(), console)
    text = console.file.getvalue()
    assert max(map(cell_len, text.splitlines())) <= width
    assert "…" not in text
    assert "All columns" in text


def test_a_comparison_has_a_row_for_each_search():
    text = comparison_text(samples.comparison())
    assert row(text, "genetic") == ["3", "0.831", "±0.010", "same", "240", "1.3", "s"]
    assert row(text, "All columns") == ["5", "0.843"]


def test_a_stability_of_nothing_has_no_sign():
    assert "0.00)" in (text := to_text(replace(samples.findings(), stability=-0.001)))
    assert "-0.00)" not in text
