"""The parts of `predict` that need scikit-learn, which `apply` must not wait for."""

from dataclasses import replace
from typing import Any

import polars as pl
from sklearn.pipeline import Pipeline

from fewer.api.examples import examples_in
from fewer.api.results import Report
from fewer.data.target import Target
from fewer.deploy.portable import Deployable
from fewer.deploy.saving import REFIT, changed_versions
from fewer.deploy.scoring import scored
from fewer.errors import InputError
from fewer.models.judging import cause_of
from fewer.reading import Notice, ReadOptions, load_like


def refitted(report: Report, train: Any, notices: list[Notice]) -> Pipeline:
    """The report's model, fitted on a table that is read as the first one was."""
    findings, pipeline, found = report.findings, report.to_pipeline(), []
    assert findings.deployment  # or there would be no pipeline
    try:
        cells = load_like(findings.reading, train, ReadOptions())
        examples, _ = examples_in(cells, findings.reading, findings.deployment.labels, found)
    except InputError as error:
        raise InputError(f"Cannot use --train. {error}") from error
    notices += [replace(notice, message=f"In the training table: {notice.message}") for notice in found]
    limits = findings.deployment.target_limits
    target = Target.of(examples.labels.clip(limits[0], limits[1]) if limits else examples.labels, findings.task)
    if target.n_classes == 1:
        raise InputError(f"Cannot use --train: {findings.target!r} has only one class there.")
    try:
        return Deployable(pipeline, examples.X, target, examples.weights).model
    except Exception as failure:
        raise InputError(f"The model cannot be fitted. The cause: {cause_of(failure, False)}") from failure


def scored_by(model: Pipeline, X: pl.DataFrame, saved_by: Report | None) -> pl.DataFrame:
    """A model that other versions saved may load, and fail only now."""
    try:
        return scored(model, X)
    except Exception as failure:
        changes = changed_versions(saved_by.findings.provenance.versions) if saved_by else ""
        remedy = f"{changes} {REFIT}" if changes else ""
        raise InputError(
            f"The model cannot score these rows.{remedy} The cause: {cause_of(failure, False)}"
        ) from failure
