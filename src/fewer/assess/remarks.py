"""The sentences of a result: its verdict, and what the user should know or ask before trusting it."""

from itertools import combinations

import numpy as np

from fewer.assess.columns.leaks import Leak, and_listed, find_leaks
from fewer.assess.outer import Outer
from fewer.assess.study import Study
from fewer.display import wording

UNSTABLE = 0.4
MOSTLY_SHARED = 0.6
SLIGHT_LOSS, NOTABLE_LOSS = 0.03, 0.15
"""As shares of what all columns gain over none."""
FEW_OF_A_CLASS = 20
FEW_ROWS = 50
NEARLY_PERFECT = 0.002
"""A held-out error of this share of the baseline's is too good to pass without a remark."""
STRONGEST_ASKED = 3
_STOPS = {
    "max_time": "The time limit was reached",
    "interrupted": "The run was interrupted",
    "callback": "A callback stopped the run",
}


def summary(outer: Outer, n_chosen: int) -> str:
    study, gain = outer.study, outer.interval("all")
    scale, verdict = study.scale, outer.verdict
    if gain is None:
        return no_scores(study, outer.finished)
    means = [float(outer.scores(which).mean()) for which in ("baseline", "all", "selected")]
    baseline, everything, selected = (scale.spelt(mean, like=means[1]) for mean in means)
    if verdict == "no signal":
        return (
            f"No signal: the model does not clearly beat using no columns (held-out {scale.label} {selected} selected "
            f"and {everything} with all, against {baseline}), so the choice of columns means little."
        )
    relation = {"better": "better than", "worse": "worse than"}.get(verdict or "", "no clear difference from")
    opening = f"Keeping {n_chosen:,} of {wording.count(len(study.names), 'column')} gives"
    if n_chosen == len(study.names):
        opening = f"Every column was kept ({n_chosen:,}); selecting gives"
    like = min(abs(means[1]), 20 * (gain.high - gain.low)) or means[1]  # a narrow interval needs more digits
    low, high = (wording.score(end, like, "+") for end in (gain.low, gain.high))
    return (
        f"{opening} a held-out {scale.label} of {selected}, {relation} {everything} with all "
        f"(95% interval of the gain: {low} to {high}); with no columns it is {baseline}."
    )


def no_scores(study: Study, finished: bool) -> str:
    if finished or study.run.cut_short is None:
        return "There is no verdict: fewer than two outer folds could be scored."
    why = _STOPS[study.run.cut_short]
    return f"{why} before the outer folds finished: this is the best so far, with no held-out score."


def leaks_in(study: Study) -> list[Leak]:
    y = study.target.values if study.target.n_classes else study.dataset.y.to_numpy()  # a cap would hide an exact sum
    return find_leaks(study.sample, y, bool(study.target.n_classes), study.layout.groups, study.names)


def too_good(outer: Outer, features: list[str]) -> list[Leak]:
    """A few columns that predict without error are an exact combination, of whatever form."""
    study = outer.study
    if outer.verdict is None or len(features) > 5 or not study.problem.metric.is_named:
        return []
    perfect = 1.0 if study.scale.higher_is_better else 0.0
    error, without_columns = (perfect - outer.scores(which).mean() for which in ("selected", "baseline"))
    claim = f"predict{'s' if len(features) == 1 else ''} the target almost without error"
    return [Leak(features, claim)] if error <= NEARLY_PERFECT * without_columns else []


def data_warnings(study: Study) -> list[str]:
    warnings = [*study.splitting.warnings, *(notice.message for notice in study.dataset.notices if notice.warning)]
    warnings += study.whole.notes
    label, fewest = min(study.target.counts.items(), key=lambda each: each[1], default=(None, FEW_OF_A_CLASS))
    if len(study.target) < FEW_ROWS:
        warnings.append(f"With only {len(study.target)} rows, both the choice and its scores are rough.")
    elif fewest < FEW_OF_A_CLASS:
        warnings.append(
            f"The class {label!r} has only {wording.count(fewest, 'row')}, so the scores say little about it."
        )
    return warnings


def result_warnings(outer: Outer) -> list[str]:
    study, warnings = outer.study, []
    if study.run.cut_short == "max_time" and not outer.finished:
        warnings.append("For held-out scores, raise --max-time, or bound each search with --max-evaluations instead.")
    if outer.finished and (lost := len(outer.results) - len(outer.scores("all"))):
        warnings.append(
            f"{lost} of {len(outer.results)} outer folds could not be scored, and are left out of the scores."
        )
    if outer.verdict not in (None, "no signal"):
        stability, subsets = outer.stability, [result.subset for result in outer.results]
        # The index is also low when nearly everything is kept, though the folds then differ in little.
        shared = np.mean([len(one & other) / len(one | other) for one, other in combinations(subsets, 2)])
        if stability is not None and stability < UNSTABLE and shared < MOSTLY_SHARED:
            warnings.append(
                f"The choice is unstable (stability {stability:z.2f}): other rows would give other columns. "
                "Trust those that most folds chose."
            )
        loss = (outer.scores("all") - outer.scores("selected")).mean()
        lead = (outer.scores("all") - outer.scores("baseline")).mean()
        if outer.verdict == "same" and loss > NOTABLE_LOSS * lead > 0:
            more_folds = "--repeats 3" if study.layout.times is None else "more --folds"
            warnings.append(
                f"On average the selection gives up {loss / lead:.0%} of what all columns gain over none. The folds "
                f"differ too much to confirm that; {more_folds} would tell more, and --size best keeps more columns."
            )
        if outer.verdict == "worse" and loss > SLIGHT_LOSS * lead:
            warnings.append(
                "The selection loses to all columns. To keep more of them, pass --size best or a larger size."
            )
    return warnings


def notices(study: Study) -> list[str]:
    notices, layout = [notice.message for notice in study.dataset.notices if not notice.warning], study.layout
    in_time, made = layout.times is not None, len(study.problem.folds)
    if in_time and layout.repeats > 1:
        notices.append("--repeats has no effect: rows in time order can be split in only one way.")
    if layout.count and made < (asked := layout.count * (1 if in_time else layout.repeats)):
        notices.append(f"Made {made} of the {asked} folds asked for: the classes, groups or times allow no more.")
    return notices


def timeliness_questions(outer: Outer, shares: dict[int, float], leaks: list[Leak]) -> list[str]:
    """No statistic can tell that a column is filled in after the event. A leak's warning has asked already."""
    strongest = sorted(shares, key=shares.__getitem__, reverse=True)[:STRONGEST_ASKED]
    names = [outer.study.names[unit] for unit in strongest if shares[unit] > shares[strongest[0]] / 10]
    names = [name for name in names if not any(name in leak.columns for leak in leaks)]
    if not names or outer.verdict == "no signal":
        return []
    verb, pronoun = ("Are", "them") if names[1:] else ("Is", "it")
    return [f"{verb} {and_listed(names)} known when the prediction is made? If not, leave {pronoun} out with --drop."]
