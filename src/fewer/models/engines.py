"""Which fitter serves a problem."""

from dataclasses import replace
from typing import Any

from fewer.data.problem import Problem
from fewer.errors import InputError
from fewer.models.fitter import Fitter
from fewer.models.linear.fitter import LinearFitter
from fewer.models.trees.fitter import TreeFitter

ENGINES = ("auto", "native", "sklearn")
NATIVE_FITTERS: tuple[type[Fitter], ...] = (TreeFitter, LinearFitter)


def choose_fitter(problem: Problem, engine: str = "auto", threads: int = 1, *, raise_errors: bool = False) -> Fitter:
    if engine not in ENGINES:
        raise InputError(f"engine must be 'auto', 'native' or 'sklearn', not {engine!r}.")
    reasons = []
    for native in () if engine == "sklearn" else NATIVE_FITTERS:
        if (reason := native.why_not(problem)) is None:
            return native(problem, threads, raise_errors=raise_errors)
        reasons.append(reason)
    if engine == "native":
        model = type(problem.estimator).__name__
        raise InputError(
            f"The native engine cannot stand in for this {model}: {'; '.join(reasons)}. Use engine='auto'."
        )
    return Fitter(problem, threads, raise_errors=raise_errors)


def stand_in(problem: Problem, forest: Any, threads: int) -> Fitter:
    """A fitter of `forest` on the same rows and folds. What is meant for the user's own model does not reach it."""
    return choose_fitter(replace(problem, estimator=forest, fit_params={}), "auto", threads)
