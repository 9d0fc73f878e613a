"""Numbers, names and metrics as people read them."""

import math
import unicodedata
from itertools import accumulate

from fewer.assess.findings import ComparisonFindings, Findings, Interval, Seconds

MISSING = "–"

VERDICTS = {
    "better": "Better than all columns",
    "same": "As good as all columns",
    "worse": "Worse than all columns",
    "no signal": "No signal",
    None: "Cut short",
}
MODELS = {"baseline": "No columns", "all": "All columns", "selected": "Selected", "tuned": "Selected, tuned"}
_METRICS = {
    "roc_auc": "ROC AUC",
    "roc_auc_ovr": "ROC AUC",
    "roc_auc_ovo": "pairwise ROC AUC",
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "r2": "R²",
    "f1": "F1",
    "f1_macro": "macro F1",
    "f1_micro": "micro F1",
    "f1_weighted": "weighted F1",
}
# Control codes would act on a terminal, and direction overrides would reorder the text around a name.
_UNPRINTABLE = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A), 0xFFFE, 0xFFFF]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in (*_UNPRINTABLE, *range(0xD800, 0xE000))}


def printable(text: str) -> str:
    """A user's text with its control characters spelled out."""
    return text if text.isprintable() else text.translate(_ESCAPES)


def shortened(name: str, width: int) -> str:
    """At most `width` cells of a name. The middle goes, because related names often differ only at one end."""
    name = printable(name)
    cells = [2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in name]
    if sum(cells) <= width:
        return name
    head = sum(used <= width // 3 for used in accumulate(cells))
    tail = sum(used < width - width // 3 for used in accumulate(reversed(cells)))
    return f"{name[:head]}…{name[len(name) - tail :]}"


def metric_label(metric: str) -> str:
    return _METRICS.get(metric) or printable(metric).removeprefix("neg_").replace("_", " ")


def direction(findings: Findings | ComparisonFindings) -> str:
    return f"{'higher' if findings.higher_is_better else 'lower'} is better"


def setting(findings: Findings | ComparisonFindings) -> list[str]:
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


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def score(value: float | None, scale: float | None = None, sign: str = "") -> str:
    """A score to the precision that suits `scale`, so that the figures of one result line up."""
    if value is None:
        return MISSING
    size = abs(scale or value) or 1.0
    if not 1e-5 <= size < 1e12:
        return f"{value:{sign}.3g}"
    magnitude = math.floor(math.log10(size))
    return f"{value:{sign}z,.{max(0, 3 - magnitude if magnitude >= 0 else 2 - magnitude)}f}"


def score_scale(findings: Findings | ComparisonFindings) -> float | None:
    """A typical score of this result."""
    return findings.scores.all or findings.scores.baseline


def interval(gain: Interval | None, scale: float | None) -> str:
    if gain is None:
        return MISSING
    mean, low, high = (score(value, scale, "+") for value in (gain.mean, gain.low, gain.high))
    return f"{mean} ({low} to {high})"


def share(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{value:.1%}" if 0 < value < 0.0095 else f"{value:.0%}"


def duration(seconds: float) -> str:
    if seconds >= 3600:
        return "{} h {} min".format(*divmod(round(seconds / 60), 60))
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    amount, unit = (seconds, "s") if seconds >= 0.9995 else (seconds * 1000, "ms")
    return f"{amount:.{0 if amount >= 10 else 1 if amount >= 0.1 else 2}f} {unit}"


def spread(seconds: Seconds) -> str:
    """Half the range of a timing, as a share of its median."""
    return f"±{(seconds.high - seconds.low) / 2 / (seconds.median or 1):.0%}"
