"""Whether to ask if a column is known when the prediction is made. No statistic can tell, but some things hint."""

import re
from collections.abc import Mapping

import numpy as np

from fewer.assess.columns.leaks import Leak
from fewer.assess.judgement import Judgement
from fewer.reading.notices import quoted

MOST_ASKED = 3
NOTABLE_SHARE = 0.1
"""Of the importance. A weaker column cannot have spoilt much."""
DOMINANT_SHARE, MANY_CANDIDATES = 0.8, 10
TELLING_GAPS = 0.5
"""The correlation between a column's gaps and the target."""
_AFTERWARDS = re.compile(
    r"\b(after|post|final|outcome|result|actual|next|future|duration|closed?|closure|resol(ved|ution)|settle(d|ment)|"
    r"recover(y|ies|ed)|discharged?|cancel(l?ed|lation)|refund(s|ed)?|charge ?off|write ?off|terminat(ed|ion)|exit|"
    r"death|follow ?up|repaid|collections?|reason)\b"
)


def timeliness_questions(judged: Judgement, shares: Mapping[int, float], leaks: list[Leak]) -> list[str]:
    """A leak's warning has asked already."""
    if judged.verdict == "no signal":
        return []
    study, questions = judged.study, []
    for unit in sorted(shares, key=shares.__getitem__, reverse=True):
        name = study.names[unit]
        is_open = shares[unit] >= NOTABLE_SHARE and not any(name in leak.columns for leak in leaks)
        if is_open and (hint := _hint(judged, name, shares[unit])):
            questions.append(
                f"Is {quoted(name)} known when the prediction is made? {hint}. If not, leave it out with --drop."
            )
    return questions[:MOST_ASKED]


def _hint(judged: Judgement, name: str, share: float) -> str | None:
    study, words = judged.study, _words(name)
    target, X = _words(study.dataset.y.name), study.dataset.X
    is_earlier = re.search(r"\b(lag|prev|previous|prior|last|past)", words)
    if not is_earlier and (_AFTERWARDS.search(words) or (len(target) > 2 and f" {target} " in f" {words} ")):
        return "Its name suggests that it is recorded afterwards"
    if name in X.columns and 0 < X.get_column(name).null_count() < len(X):
        gaps, numbers = X.get_column(name).is_null().to_numpy(), study.target.numbers
        outcomes = [numbers == code for code in range(study.target.n_classes)] or [numbers]
        if max(abs(np.corrcoef(gaps, outcome)[0, 1]) for outcome in outcomes) >= TELLING_GAPS:
            return "Whether it is filled in goes closely with the target"
    if share >= DOMINANT_SHARE and len(study.names) >= MANY_CANDIDATES and not is_earlier:
        return f"Alone it has {share:.0%} of the importance"
    return None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
