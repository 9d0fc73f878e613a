"""How much each unit matters to any estimator: by the model's own account, or by what shuffling the unit costs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from fewer.data.columns import Columns
from fewer.data.problem import Fold, Problem
from fewer.data.seeding import reseeded
from fewer.data.units import Subset, Units, ascending
from fewer.errors import InputError
from fewer.models.answers import ImportanceKind, Importances, Stopped, describe
from fewer.models.plain.cost import final_model
from fewer.models.plain.narrowing import lists_columns
from fewer.models.plain.permutation import mean_losses, permutation_losses, permutation_rng
from fewer.models.plain.shuffling import beside_shuffled
from fewer.models.plain.training import Fitted, Trainer

Getter = Callable[[Any], np.ndarray] | None

ENOUGH_HELD_OUT_ROWS = 1000
MAX_HELD_OUT_ROWS = 10_000
MAX_INNER_FOLDS = 3
MAX_TRIAL_FITS = 40


def measure_importances(
    trainer: Trainer,
    subset: Subset,
    fold: int | None,
    kind: ImportanceKind,
    shadow_seed: int | None,
    getter: Getter,
    check: Callable[[], None],
) -> Importances:
    check()
    problem = trainer.problem
    if shadow_seed is not None:
        doubled = _with_shadows(trainer, subset, shadow_seed)
        both = measure_importances(doubled, frozenset(range(2 * len(subset))), fold, kind, None, getter, check).real
        return Importances(both[: len(subset)], both[len(subset) :])
    if kind == "model":
        rows = problem.training_rows(fold)
        return Importances(model_importances(trainer.fit(subset, Fold(rows, rows[:1])), getter))
    rng = permutation_rng(problem, fold)
    losses = [permutation_losses(trainer.fit(subset, inner), rng, check) for inner in held_out_folds(problem, fold)]
    return Importances(mean_losses(losses))


def model_importances(fitted: Fitted, getter: Getter) -> np.ndarray:
    """Summed over each unit's features. Coefficients count by their squares."""
    values = (getter or _own_importances)(fitted.model)
    sources = fitted.view.sources
    if getter is None and isinstance(fitted.model, Pipeline):
        sources = sources[_origins(fitted.model, Columns(fitted.view.train), len(values))]
    if len(values) != len(sources):
        raise InputError(
            f"The model gave {len(values)} importances for {len(sources)} columns; use permutation importance."
        )
    _, unit_of_feature = np.unique(
        np.concatenate([fitted.problem.units.of_column[each] for each in (sources, fitted.view.sources)]),
        return_inverse=True,
    )
    return np.bincount(unit_of_feature[: len(values)], values, minlength=unit_of_feature.max() + 1)


def despite_failures(
    measure: Callable[[Subset], Importances], trainer: Trainer, subset: Subset, fold: int | None
) -> Importances:
    """If the model fails on the subset, find the units that make it fail, give them -inf, and measure the rest."""
    try:
        return measure(subset)
    except (InputError, MemoryError, Stopped):
        raise
    except Exception as error:
        cause = error
    units = ascending(subset)
    is_sound, filled = _sound_units(trainer, units, fold), np.full((2, len(units)), -np.inf)
    if is_sound.any():
        try:
            real, shadow, _ = measure(frozenset(units[is_sound].tolist()))
        except (InputError, MemoryError, Stopped):
            raise
        except Exception as error:
            raise InputError(
                f"The model's importances cannot be measured; use a search that needs none, such as 'forward'. "
                f"The cause: {describe(error)}"
            ) from error
        filled[0, is_sound], filled[1, is_sound] = real, -np.inf if shadow is None else shadow
    return Importances(filled[0], filled[1], describe(cause))


def _sound_units(trainer: Trainer, units: np.ndarray, fold: int | None) -> np.ndarray:
    """Halve the units until the model can be fitted on a part, or the trials run out."""
    rows, is_sound, suspects = trainer.problem.training_rows(fold), np.zeros(len(units), bool), [np.arange(len(units))]
    for _ in range(MAX_TRIAL_FITS):
        if suspects:
            part = suspects.pop(0)
            try:
                trainer.fit(frozenset(units[part].tolist()), Fold(rows, rows)).score()
                is_sound[part] = True
            except Exception:
                suspects += np.array_split(part, 2) if len(part) > 1 else []
    return is_sound


def held_out_folds(problem: Problem, fold: int | None) -> list[Fold]:
    """The splits of a fold's training rows on which permutation importance is measured."""
    inner = problem.inner_folds(fold, MAX_INNER_FOLDS)
    enough = np.searchsorted(np.cumsum([len(each.test) for each in inner]), ENOUGH_HELD_OUT_ROWS) + 1
    return [Fold(train, test[:: -(-len(test) // MAX_HELD_OUT_ROWS)]) for train, test in inner[:enough]]


def _with_shadows(trainer: Trainer, subset: Subset, seed: int) -> Trainer:
    """A trainer on the subset's columns followed by a copy of each, with every unit's rows shuffled on their own."""
    problem, columns = trainer.problem, trainer.problem.units.columns(subset)
    if lists_columns(problem.estimator):
        raise InputError("Shuffled copies cannot be given to a model that lists its columns; give the bare model.")
    _, unit_of_column = np.unique(problem.units.of_column[columns], return_inverse=True)
    table = Columns(beside_shuffled(problem.columns.take(None, columns), unit_of_column, np.random.default_rng(seed)))
    groups = [np.flatnonzero(unit_of_column == unit) for unit in np.flatnonzero(np.bincount(unit_of_column) > 1)]
    units = Units(table, [*groups, *(group + len(columns) for group in groups)])
    return Trainer(replace(problem, columns=table, units=units, estimator=reseeded(problem.estimator, seed)))


def _own_importances(estimator: Any) -> np.ndarray:
    model = final_model(estimator)
    if (coefficients := getattr(model, "coef_", None)) is not None:
        dense = coefficients.toarray() if sparse.issparse(coefficients) else np.asarray(coefficients)
        return (np.atleast_2d(dense) ** 2).sum(axis=0)
    if hasattr(model, "booster_") and hasattr(model.booster_, "feature_importance"):
        return model.booster_.feature_importance("gain")  # LightGBM's default counts splits, which favours noise
    if (importances := getattr(model, "feature_importances_", None)) is None:
        raise InputError(f"{type(model).__name__} has no importances of its own; use permutation importance.")
    return np.asarray(importances, float)


def _origins(pipeline: Pipeline, given: Columns, n_features: int) -> np.ndarray:
    """For each feature that reaches a pipeline's last step, the column that it was made from, judged by its name."""
    names = [given.name(column) for column in range(given.n_columns)]
    try:
        made = pipeline[:-1].get_feature_names_out(names) if len(pipeline) > 1 else names
    except (AttributeError, ValueError):
        made = names if n_features == len(names) else []
    by_name = {name: column for column, name in enumerate(names)}
    origins = [_origin(str(name), by_name) for name in made]
    if len(origins) != n_features or None in origins:
        raise InputError(
            "The pipeline mixes columns, so its importances cannot be traced back; use permutation importance."
        )
    return np.array(origins)


def _origin(made: str, by_name: dict[str, int]) -> int | None:
    """Transformers prefix `step__` and suffix `_level`; the longest name that fits is the source."""
    for rest in (made, *(made.split("__", cuts)[-1] for cuts in range(1, made.count("__") + 1))):
        stem = rest.removeprefix("missingindicator_")
        while stem and stem not in by_name:
            stem = stem.rpartition("_")[0]
        if stem:
            return by_name[stem]
    return None
