"""One selection from first to last: choose on all rows, judge on outer folds, explain, and write it all down."""

from fewer.assess import remarks
from fewer.assess.columns.evidence import Evidence, describe_columns
from fewer.assess.columns.worth import importance_shares, losses_without
from fewer.assess.findings import Findings, ModelName, ModelSummary, OuterFold, Provenance
from fewer.assess.outer import Outer
from fewer.assess.searching import describe_search
from fewer.assess.setting import code_of, setting_of
from fewer.assess.study import Study
from fewer.assess.timing import Times, time_models
from fewer.reading import make_recipe
from fewer.selection.run import Selection
from fewer.selectors.selector import Selector


def assess_selection(study: Study, provenance: Provenance) -> tuple[Findings, Selector]:
    """The steps come in the order of their use to somebody whose run is cut short."""
    run, outer, leaks = study.run, Outer(study), remarks.leaks_in(study)
    run.n_parts = len(study.problem.folds) + 1
    final, selector = study.select_on_all("all rows", study.options)
    if final.standings:
        study.settle_on(final.standings.winner.model)
    evidence, times, timing_note = Evidence(final.subset), {}, ""
    with run.budget.until_stopped():
        run.stop_if_halted()
        run.announce("importances")
        evidence.after = importance_shares(study, final.subset)
        is_everything = final.subset == study.everything
        evidence.before = evidence.after if is_everything else importance_shares(study, study.everything)
        outer.judge(study.options)
        run.announce("substitutes")
        evidence.relate(study)
        run.announce("refitting without each column")
        evidence.losses = losses_without(study, evidence.ranked)
        models = {"all": (final.model_for_all, study.everything), "selected": (selector.model_, final.subset)}
        if selector.tune:
            models["tuned"] = final.tuned, final.subset
        times, timing_note = time_models(study, models)

    features = [study.names[unit] for unit in evidence.ranked]
    leaks = leaks or remarks.too_good(outer, features)
    findings = Findings(
        **setting_of(study, provenance),
        classes={str(label): count for label, count in study.target.counts.items()},
        model_code=code_of(selector.to_pipeline()[-1]),
        engine=selector.engine_,
        features=features,
        scores=outer.means(),
        verdict=outer.verdict,
        summary=remarks.summary(outer, len(features)),
        selected_interval=study.scale.around(outer.interval()),
        gain=outer.interval("all"),
        gain_over_baseline=outer.interval("baseline"),
        warnings=[*(leak.warning for leak in leaks), *remarks.data_warnings(study), *remarks.result_warnings(outer)],
        leaks=[leak.columns for leak in leaks],
        questions=[*study.splitting.questions, *remarks.timeliness_questions(outer, evidence.after, leaks)],
        notices=[*remarks.notices(study), *final.notes, *map(str, final.differences)],
        folds=_folds(outer),
        columns=describe_columns(study, evidence, outer),
        stability=outer.stability,
        association=evidence.association,
        models=_models(outer, final, times),
        timing_note=timing_note,
        search=describe_search(final, study.scale),
        reading=make_recipe(study.dataset, _column_names(study, evidence.ranked)),
    )
    return findings, selector


def _column_names(study: Study, units: list[int]) -> list[str]:
    problem = study.problem
    return [problem.columns.name(column) for unit in units for column in problem.units.columns([unit])]


def _folds(outer: Outer) -> list[OuterFold]:
    study = outer.study
    return [
        OuterFold(
            len(train),
            len(test),
            *(study.scale.shown(score) for score in (result.baseline, result.all, result.selected)),
            features=[study.names[unit] for unit in sorted(result.subset)],
            tuned=study.scale.shown(result.tuned),
        )
        for result, (train, test) in zip(outer.results, study.problem.folds, strict=False)
    ]


def _models(outer: Outer, final: Selection, times: dict[str, Times]) -> list[ModelSummary]:
    sizes: dict[ModelName, int] = {"baseline": 0, "all": len(outer.study.names), "selected": len(final.subset)}
    if final.tuned is not None:
        sizes["tuned"] = len(final.subset)
    return [
        ModelSummary(
            name,
            size,
            outer.study.scale.mean(outer.scores(name)),
            outer.spread(name),
            *times.get(name, (None, None)),
            parameters=final.best_params if name == "tuned" else {},
        )
        for name, size in sizes.items()
    ]
