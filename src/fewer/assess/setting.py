"""The setting of a run, as both kinds of result record it: the target, the model, the metric and the split."""

import re
from dataclasses import replace
from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline

from fewer.assess.findings import Provenance, SplitSummary
from fewer.assess.study import Study


def setting_of(study: Study, model: Any, provenance: Provenance) -> dict[str, Any]:
    """Fields of `CommonFindings`. Ask when the run is over, since they say how it ended and how long it took."""
    positive = study.problem.metric.positive
    return {
        "target": study.dataset.y.name,
        "task": study.dataset.task,
        "positive_class": None if positive is None else str(positive),
        "metric": study.scale.name,
        "higher_is_better": study.scale.higher_is_better,
        "model": type(model[-1] if isinstance(model, Pipeline) else model).__name__,
        "rows": len(study.y),
        "cut_short": study.run.cut_short,
        "split": _split(study),
        "provenance": replace(provenance, seed=study.seed, seconds=study.run.seconds),
    }


def code_of(value: Any) -> str:
    """`repr` on one line, and the same in every process."""
    with config_context(print_changed_only=True):
        return re.sub(r"\n\s*", " ", re.sub(r" at 0x[0-9a-f]+", "", repr(value)))


def _split(study: Study) -> SplitSummary:
    split, rows = study.splitting.split, len(study.rows)
    sampled = (
        f" The outer folds use a sample of {rows:,} of the {len(study.y):,} rows, so the held-out scores may "
        "understate what all rows give."
    )
    description = split.description + (sampled if rows < len(study.y) else "")
    return replace(split, folds=len(study.problem.folds), description=description)
