"""Findings as terminal text, plots and HTML."""

from fewer.display.progress import ProgressDisplay
from fewer.report.history import history_csv
from fewer.report.page import comparison_html, in_notebook, to_html
from fewer.report.plots import (
    plot_association,
    plot_convergence,
    plot_importances,
    plot_progress,
    plot_sizes,
    plot_stability,
    plot_times,
)
from fewer.report.snippet import snippet
from fewer.report.terminal import (
    comparison_text,
    print_comparison,
    print_findings,
    print_note,
    print_notices,
    print_warnings,
    to_text,
)

__all__ = [
    "ProgressDisplay",
    "comparison_html",
    "comparison_text",
    "history_csv",
    "in_notebook",
    "plot_association",
    "plot_convergence",
    "plot_importances",
    "plot_progress",
    "plot_sizes",
    "plot_stability",
    "plot_times",
    "print_comparison",
    "print_findings",
    "print_note",
    "print_notices",
    "print_warnings",
    "snippet",
    "to_html",
    "to_text",
]
