"""A selection or a comparison, from its first line of progress to its last line of output."""

import sys
from collections.abc import Callable
from typing import Any

from rich.console import Console

from fewer.api.folder import PAGE
from fewer.api.results import Comparison, Interrupted, Report
from fewer.cli.cluster import on_cluster
from fewer.cli.messages import standard_error
from fewer.cli.options import Job
from fewer.display.progress import ProgressDisplay
from fewer.report.terminal import print_comparison, print_findings, print_note, print_notices, print_warnings


def run_job(
    call: Callable[..., Report | Comparison], file: str, target: str, job: Job, *, as_json: bool, **keywords: Any
) -> None:
    try:
        with on_cluster(job.running.scheduler, job.running.n_jobs), ProgressDisplay(standard_error()) as progress:
            result = call(file, target, callbacks=[progress], **job.keywords(), **keywords)
    except Interrupted as interruption:
        _show(interruption.report, as_json)
        raise
    _show(result, as_json)


def _show(result: Report | Comparison, as_json: bool) -> None:
    aside = standard_error()
    print_notices(result.findings, aside)
    if as_json:
        print_warnings(result.findings, aside)
        _print_whole(result.to_json())
        print_note(_whereabouts(result), aside)
        return
    if result.findings.notices:
        aside.print()
    console = Console()
    if isinstance(result, Report):
        print_findings(result.findings, console)
    else:
        print_comparison(result.findings, console)
    console.print()
    print_note(_whereabouts(result), console)


def _print_whole(text: str) -> None:
    """Unbuffered output that runs out of room takes a part and reports no error until the next write."""
    rest = memoryview(text.encode(errors="backslashreplace"))
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.flush()


def _whereabouts(result: Report | Comparison) -> str:
    if result.folder is None:
        remedy = "choose another --out" if result.findings.provenance.folder else "add --out DIR"
        return f"Nothing was saved. For the model and the full report, with plots, {remedy}."
    resume = "Run the same command to resume. " if result.findings.cut_short else ""
    return f"{resume}The full report is {result.folder / PAGE}"
