"""Several searches on the same folds and budget."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fewer.assess import inference, remarks
from fewer.assess.findings import ComparisonFindings, Contender, HeldOutScores, Provenance
from fewer.assess.outer import Outer
from fewer.assess.searching import describe_search
from fewer.assess.setting import setting_of
from fewer.assess.study import Study
from fewer.data.split import N_FOLDS
from fewer.selection.run import Selection

SECONDS_PER_SEARCH = 3.0
EVALUATIONS = (60, 1_000)


def assess_searches(study: Study, searches: Mapping[str, Any], provenance: Provenance) -> ComparisonFindings:
    run, leaks = study.run, remarks.leaks_in(study)
    run.n_parts = len(searches) * (len(study.problem.folds) + 1)
    budget = study.options.max_evaluations or _affordable(study)
    entries: dict[str, tuple[Selection, Outer]] = {}
    with run.budget.until_stopped():
        for name, search in searches.items():
            options = replace(study.options, search=search, max_evaluations=budget)
            entries[name] = study.select_on_all(f"{name}, all rows", options)[0], Outer(study)
            run.stop_if_halted()
            entries[name][1].judge(options, f"{name}, ")

    judged = {name: outer for name, (_, outer) in entries.items() if outer.verdict}
    best = max(
        judged, key=lambda name: (judged[name].scores("selected").mean(), -len(entries[name][0].subset)), default=None
    )
    contenders = [_contender(name, *entry) for name, entry in entries.items()]
    return ComparisonFindings(
        **setting_of(study, provenance),
        engine=study.fitter.engine,
        n_candidates=len(study.names),
        scores=HeldOutScores() if best is None else _scores(judged[best], judged),
        summary=remarks.no_scores(study, finished=False) if best is None else _summary(best, judged, len(searches)),
        max_evaluations=budget,
        searches=contenders,
        warnings=[*(leak.warning for leak in leaks), *remarks.data_warnings(study), *study.splitting.questions],
        notices=remarks.notices(study),
    )


def _affordable(study: Study) -> int:
    """A budget that suits the model and the table, found without a clock."""
    seconds = N_FOLDS * study.fitter.cost(max(1, len(study.names) // 2))
    return int(np.clip(round(SECONDS_PER_SEARCH / seconds, -1), *EVALUATIONS))


def _scores(leader: Outer, judged: dict[str, Outer]) -> HeldOutScores:
    """The best of several held-out scores is partly luck. So on each fold, the search that the others favour counts."""
    by_search = [outer.scores("selected") for outer in judged.values()]
    scores = np.array([each for each in by_search if len(each) == len(leader.scores("selected"))])
    favoured = (scores.sum(axis=1, keepdims=True) - scores).argmax(axis=0)
    return replace(leader.means(), selected=leader.study.scale.mean(scores[favoured, np.arange(len(favoured))]))


def _contender(name: str, final: Selection, outer: Outer) -> Contender:
    study = outer.study
    return Contender(
        name=name,
        score=study.scale.mean(outer.scores("selected")),
        score_std=outer.spread("selected"),
        gain=outer.interval("all"),
        verdict=outer.verdict,
        features=[study.names[unit] for unit in sorted(final.subset)],
        stability=outer.stability,
        search=describe_search(final, study.scale),
    )


def _summary(best: str, judged: dict[str, Outer], asked: int) -> str:
    leader = judged[best]
    study, top = leader.study, leader.scores("selected")
    if all(outer.verdict == "no signal" for outer in judged.values()):
        return "No signal: no search clearly beats using no columns, so their order means little."
    close = []
    for name, outer in judged.items():
        scores = outer.scores("selected")
        lead = inference.interval(top - scores, study.test_to_train) if len(scores) == len(top) else None
        if name != best and (lead is None or lead.low <= 0):
            close.append(name)
    rivals = (
        f", but not clearly better than {'; '.join(close)}" if close else ", clearly ahead" if len(judged) > 1 else ""
    )
    unfinished = f" Only {len(judged)} of the {asked} searches finished." if len(judged) < asked else ""
    return (
        f"{best} has the best held-out {study.scale.label}, {study.scale.spelt(top.mean())} against "
        f"{study.scale.spelt(leader.scores('all').mean())} with all columns{rivals}.{unfinished}"
    )
