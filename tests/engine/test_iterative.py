"""The iterative solver against its slow twin, and against itself by other routes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import lars_path

from fewer.engine.linear.iterative import solver
from fewer.engine.linear.iterative.machines import Machine, Part, Recipe, class_parts
from fewer.engine.linear.iterative.path import entry_order
from fewer.engine.linear.iterative.state import AMBIGUOUS, SOLVED, UNSOLVED
from fewer.errors import Stopped
from tests.engine import slow_linear

GO = np.zeros(1, np.int32)
MODELS = {
    "logistic": (Recipe("logistic", l2=0.7), 2),
    "logistic, L1": (Recipe("logistic", l1=0.6, constant=2.0, penalises_intercept=True), 2),
    "logistic, no intercept": (Recipe("logistic", l1=0.3, l2=0.3, constant=0.0), 2),
    "softmax": (Recipe("logistic", l2=0.5), 3),
    "softmax, elastic net": (Recipe("logistic", l1=0.4, l2=0.2), 3),
    "softmax, L1": (Recipe("logistic", l1=0.5), 3),
    "squared hinge": (Recipe("squared hinge", l2=1.0, penalises_intercept=True), 2),
    "squared hinge, L1": (Recipe("squared hinge", l1=1.5, penalises_intercept=True), 2),
    "hinge": (Recipe("hinge", l2=0.8), 2),
    "hinge, penalised intercept": (Recipe("hinge", l2=2.0, penalises_intercept=True), 2),
    "epsilon": (Recipe("epsilon", l2=1.0, epsilon=0.2), 0),
    "ridge": (Recipe("squared", l2=1.5), 0),
    "lasso": (Recipe("squared", l1=2.0), 0),
}
each_model = pytest.mark.parametrize("name", MODELS)


def problem(name, n_rows, n_columns, seed=0):
    (recipe, n_classes), rng = MODELS[name], np.random.default_rng(seed)
    X = (rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))) * (rng.random((n_rows, n_columns)) < 0.7)
    signal, weights = X[:, :3] @ rng.normal(size=3) + rng.normal(size=n_rows), rng.uniform(0.3, 2, n_rows)
    if not n_classes:
        return recipe, X, [Part(signal[None] + 5, weights)]
    codes = signal.argsort().argsort() * n_classes // n_rows
    return recipe, X, list(class_parts(recipe, codes, weights, np.ones(n_classes)))


def fit(machine, columns):
    return machine.move(machine.follower(), np.asarray(columns), GO)


def predict(machine, subsets, near=None, stop=GO):
    return machine.predict(np.concatenate(subsets), np.array([len(each) for each in subsets]), near, stop)


@each_model
@pytest.mark.parametrize("shape", [(27, 4), (9, 13)], ids=["tall", "wide"])
def test_it_finds_the_twins_optimum(name, shape):
    recipe, X, parts = problem(name, *shape)
    coefficients, margins = slow_linear.solve(recipe, X, parts[0])
    best = slow_linear.objective(recipe, X, parts[0], coefficients, margins)
    for table in (X, sparse.csr_array(X)):
        found = fit(Machine(recipe, table, parts, table), range(shape[1]))
        assert found.status == SOLVED
        assert slow_linear.objective(recipe, X, parts[0], found.coefficients, found.margins) < best + 1e-7
        np.testing.assert_allclose(found.coefficients, coefficients, atol=2e-4)


@each_model
@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(12, 300), st.integers(3, 40), st.booleans(), st.integers(0, 2**16))
def test_the_route_to_a_subset_does_not_matter(name, n_rows, n_columns, is_sparse, seed):
    recipe, X, parts = problem(name, n_rows, n_columns, seed)
    table, rng = sparse.csr_array(X) if is_sparse else X, np.random.default_rng(seed)
    machine = Machine(recipe, table, parts, table)
    subsets = [np.sort(rng.permutation(n_columns)[: rng.integers(n_columns) + 1]) for _ in range(6)]
    subsets.sort(key=len, reverse=True)
    fresh, follower = [fit(machine, subset) for subset in subsets], machine.follower()
    followed = [machine.move(follower, subset, GO).margins for subset in subsets]
    assert [each.status for each in fresh] == [SOLVED] * len(subsets)
    for margins in (followed, *(predict(machine, subsets, near)[1] for near in (None, subsets[0], subsets[-1]))):
        np.testing.assert_allclose(margins, [each.margins for each in fresh], atol=2e-4)


@each_model
def test_no_bit_depends_on_the_batch_or_on_earlier_calls(name):
    recipe, X, parts = problem(name, 20, 30)
    subsets = [np.arange(start, start + size) for start, size in enumerate([1, 4, 4, 12, 23, 25])]
    for near in (None, subsets[1], subsets[-1]):
        together = predict(Machine(recipe, X, parts, X), subsets, near)[1]
        used = Machine(recipe, X, parts, X)
        predict(used, subsets[::-1], subsets[3])
        assert np.array_equal(together, [predict(used, [subset], near)[1][0] for subset in subsets])


@pytest.mark.parametrize(("name", "largest"), [("softmax", 100), ("logistic", 2), ("ridge", 2)])
def test_a_partial_hessian_leads_to_the_same_optimum(name, largest, monkeypatch):
    recipe, X, parts = problem(name, 150, 20)
    X *= np.geomspace(0.1, 100, 20)
    subsets = [np.arange(first, 20) for first in range(8)]
    expected = predict(Machine(recipe, X, parts, X), subsets)[1]
    for limit, value in {"LARGEST_JOINED": 2, "LARGEST_BLOCK": largest, "LARGEST_SYSTEM": largest}.items():
        monkeypatch.setattr(solver, limit, value)
    machine = Machine(recipe, X, parts, X)
    follower = machine.follower()
    np.testing.assert_allclose([machine.move(follower, each, GO).margins for each in subsets], expected, atol=2e-4)


@pytest.mark.parametrize("name", ["logistic", "hinge", "ridge"])
def test_a_huge_column_of_a_wide_table_does_not_drown_the_others(name):
    recipe, X, parts = problem(name, 15, 40)
    X[:, 0] *= 1e7
    machine = Machine(recipe, X, parts, X)
    follower = machine.follower()
    with_it, without_it = (machine.move(follower, np.arange(first, 40), GO) for first in (0, 1))
    np.testing.assert_allclose(without_it.margins, fit(machine, range(1, 40)).margins, atol=1e-4)
    X[:, 0] /= 1e4  # its penalty is negligible either way
    assert with_it.status == SOLVED
    np.testing.assert_allclose(with_it.margins, fit(Machine(recipe, X, parts, X), range(40)).margins, atol=1e-3)


@pytest.mark.parametrize("l2", [0.0, 1e-9])
@pytest.mark.parametrize("fault", ["none", "separable", "one pure level", "copy", "constant"])
def test_without_a_penalty_only_a_single_optimum_counts(fault, l2):
    _, X, parts = problem("logistic", 200, 4)
    y = parts[0].targets[0]
    last = {"separable": y + X[:, 3] / 100, "one pure level": y * (X[:, 3] > 1), "copy": X[:, 0], "constant": 0.1}
    X[:, 3] = last.get(fault, X[:, 3])
    assert (fit(Machine(Recipe("logistic", l2=l2), X, parts, X), range(4)).status == SOLVED) == (fault == "none")


def test_a_lasso_with_a_copied_column_is_ambiguous_only_if_it_uses_it():
    recipe, X, parts = problem("lasso", 200, 3)
    X = np.column_stack([X, -X[:, 0], X[:, 1] / 1e4, X[:, 1] / 1e4])
    machine = Machine(recipe, X, parts, X)
    assert [fit(machine, columns).status for columns in ([0, 1, 3], [0, 4, 5])] == [AMBIGUOUS, SOLVED]


def test_a_hinge_that_gains_nothing_has_no_coefficients_but_a_tiny_feature_keeps_its_own():
    rng, recipe = np.random.default_rng(1), Recipe("hinge", l2=1.0)
    X, rare = rng.normal(size=(200, 2)), (np.arange(200) < 20).astype(int)
    useless = fit(Machine(recipe, X, list(class_parts(recipe, rare, np.ones(200), np.ones(2))), X), [0, 1])
    assert useless.status == SOLVED and not useless.coefficients.any()
    halves = (X[:, 0] > np.median(X[:, 0])).astype(int)
    tiny = fit(Machine(recipe, X / 1e4, list(class_parts(recipe, halves, np.ones(200), np.ones(2))), X), [0, 1])
    np.testing.assert_allclose(tiny.coefficients[0], (2 * halves - 1) @ X / 1e4, rtol=1e-4)


@pytest.mark.parametrize("name", ["softmax", "squared hinge", "hinge", "lasso"])
def test_a_model_that_is_too_large_is_unsolved(name, monkeypatch):
    recipe, X, parts = problem(name, 150, 20)
    for limit in ("LARGEST_JOINED", "LARGEST_BLOCK", "LARGEST_SYSTEM"):
        monkeypatch.setattr(solver, limit, 6)
    statuses, _ = predict(Machine(recipe, X, parts, X), [np.arange(20), np.arange(3)])
    assert statuses.tolist() == [UNSOLVED, SOLVED]


def test_a_raised_flag_stops_it():
    recipe, X, parts = problem("logistic", 50, 5)
    machine = Machine(recipe, X, parts, X)
    with pytest.raises(Stopped):
        predict(machine, [np.arange(4)], np.arange(3), np.ones(1, np.int32))
    assert np.array_equal(
        *(predict(each, [np.arange(4)], np.arange(3))[1] for each in (machine, Machine(recipe, X, parts, X)))
    )


@pytest.mark.parametrize("seed", range(4))
def test_columns_enter_the_path_as_they_enter_least_angle_regression(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 8)) + 0.5 * rng.normal(size=(300, 1))
    y = X @ rng.permutation(0.6 ** np.arange(8)) + rng.normal(size=300) / 20
    path = lars_path(X - X.mean(axis=0), y - y.mean(), method="lasso")[2]
    expected = (path != 0).argmax(axis=1).argsort()
    parts, owners = [Part(y[None], np.ones(300))], np.array([0, 1, 1, 1, 2, 3, 3, 4])
    assert entry_order(Recipe("squared"), X, parts, np.arange(8), GO).tolist() == expected.tolist()
    assert entry_order(Recipe("squared"), X, parts, owners, GO).tolist() == list(dict.fromkeys(owners[expected]))
