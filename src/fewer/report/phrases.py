"""The phrases that the terminal and the page share."""

from typing import Literal

from fewer.assess.findings import CommonFindings, ComparisonFindings, Findings, Seconds
from fewer.display.wording import count, metric_label, printable, time_figure

VERDICTS = {
    "better": "Better than all columns",
    "same": "No clear loss",
    "worse": "Worse than all columns",
    "no signal": "No signal",
    None: "No verdict",
}
MODELS = {"baseline": "No columns", "all": "All columns", "selected": "Selected", "tuned": "Selected, tuned"}


def direction(findings: CommonFindings) -> str:
    return f"{'higher' if findings.higher_is_better else 'lower'} is better"


def setting(findings: CommonFindings) -> list[str]:
    """The few facts without which the scores cannot be read."""
    positive = [] if findings.positive_class is None else [f"positive class {findings.positive_class}"]
    return [
        findings.task,
        *positive,
        count(findings.rows, "row"),
        f"{metric_label(findings.metric)}, {direction(findings)}",
        f"{findings.model} on the {findings.engine} engine",
    ]


def headline(findings: Findings) -> str:
    candidates = sum(column.candidate for column in findings.columns)
    return f"{len(findings.features):,} of {count(candidates, 'column')} for {findings.target}"


def comparison_headline(comparison: ComparisonFindings) -> str:
    searches = count(len(comparison.searches), "search", "searches")
    return f"{searches} over {count(comparison.n_candidates, 'column')} for {comparison.target}"


def score_scale(findings: CommonFindings) -> float | None:
    """A typical score of this result."""
    return findings.scores.all or findings.scores.baseline


def tone(findings: Findings) -> Literal["good", "doubtful", "bad"]:
    """The verdict's colour. A score that may rest on a leak is no good news."""
    if findings.verdict == "no signal":
        return "bad"
    return "good" if findings.verdict in ("better", "same") and not findings.leaks else "doubtful"


def verdict_sentence(findings: Findings) -> str:
    """The summary, to follow the verdict's label without repeating it."""
    sentence = printable(findings.summary).removeprefix(f"{VERDICTS[findings.verdict]}: ")
    return sentence[:1].upper() + sentence[1:]


def spread(seconds: Seconds) -> str:
    """The fastest and slowest run, in the unit of the median."""
    return "({}–{})".format(*(time_figure(end, seconds.median) for end in (seconds.low, seconds.high)))
