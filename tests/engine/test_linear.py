"""Every route to a linear model, against a slow twin that solves each one from the rows."""

from itertools import combinations, cycle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewer.engine.linear import fold as linear_fold
from fewer.engine.linear.fold import LinearFold, LinearModel, LinearTable
from fewer.engine.linear.neighbourhood import Neighbourhood
from fewer.engine.linear.solve import ShrinkingFit

MODELS = [
    LinearModel(0.0, cutoff=1e-6),
    LinearModel(0.0, cutoff=1e-6, intercept=False),
    LinearModel(1.0),
    LinearModel(0.01, intercept=False),
    LinearModel(3.0, standardize=True),
]


class Case:
    def __init__(self, model, seed, n_rows, n_features, flaw, weighted):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows, n_features)) + rng.normal(size=n_features)
        self.y = X[:, :4] @ [1, -2, 3, 0.5] + rng.normal(size=n_rows)
        if flaw == "collinear":
            X[:, 1], X[:, 5] = X[:, 0], X[:, 2] - 2 * X[:, 3]
        elif flaw == "constant":
            X[:, 2], X[:, 5] = 0.5, 0
        elif flaw == "dummies":
            X[:, 3:6] = np.eye(3)[rng.integers(3, size=n_rows)]
        elif flaw == "lone row":
            X[1, 1:] = X[0, 1:]
        elif flaw == "scales":
            X *= 10.0 ** rng.choice([-4, 0, 4], n_features)
        self.model, self.X = model, X
        self.weights = rng.integers(0, 4, n_rows) / 2 if weighted else np.ones(n_rows)
        self.weights[:4] = 1
        self.train, self.test = np.split(np.arange(n_rows), [n_rows * 3 // 4])
        table = LinearTable(X.T.copy(), self.y, self.weights if weighted else None)
        self.fold = LinearFold(model, table, self.train, self.test, None)

    def twin(self, features):
        """Coefficients and test predictions."""
        X, y, weights = self.X[:, features], self.y[self.train], self.weights[self.train]
        offset = np.average(y, weights=weights) * self.model.intercept
        X = X - np.average(X[self.train], axis=0, weights=weights) * self.model.intercept
        if self.model.standardize:
            spread = np.sqrt(np.average(X[self.train] ** 2, axis=0, weights=weights))
            X = X / np.where(spread > 1e-12, spread, 1)
        system = np.vstack([X[self.train] * weights[:, None] ** 0.5, self.model.alpha**0.5 * np.eye(len(features))])
        right = np.r_[(y - offset) * weights**0.5, np.zeros(len(features))]
        coefficients = np.linalg.lstsq(system, right, rcond=self.model.cutoff or None)[0]
        return coefficients, X[self.test] @ coefficients + offset

    def check(self, fits, feature_sets):
        expected = [self.twin(features)[1] for features in feature_sets]
        np.testing.assert_allclose(fits.predict(self.fold) + self.fold.target_mean, expected, rtol=1e-5, atol=1e-5)


def cases(n_rows, n_features, flaws=("none", "collinear", "constant", "dummies", "scales")):
    parts = st.sampled_from(MODELS), st.integers(0, 999), n_rows, n_features, st.sampled_from(flaws), st.booleans()
    return st.builds(Case, *parts)


quick = settings(derandomize=True, deadline=None, max_examples=120, database=None)


@quick
@given(cases(st.just(60), st.just(9)), st.permutations(range(9)), st.integers(0, 5), st.integers(1, 3))
def test_adding_features_equals_fresh_fits(case, order, size, width):
    base, added = np.array(order[:size], int), np.array(list(combinations(order[size:], width)))
    case.check(Neighbourhood(case.fold, base).adding(added), [np.r_[base, row] for row in added])


@quick
@given(cases(st.just(60), st.just(9)), st.permutations(range(9)), st.integers(4, 9), st.integers(1, 3))
def test_removing_features_equals_fresh_fits(case, order, size, width):
    base, positions = np.array(order[:size]), np.array(list(combinations(range(size), width)))
    case.check(Neighbourhood(case.fold, base).removing(positions), [np.delete(base, row) for row in positions])


@quick
@given(cases(st.just(16), st.just(30), flaws=("none", "collinear")), st.integers(8, 20))
def test_steps_cross_from_fewer_features_than_rows_to_more(case, size):
    base, added = np.arange(size), np.arange(size, 30)[:, None]
    around = Neighbourhood(case.fold, base)
    case.check(around.adding(added), [np.r_[base, row] for row in added])
    case.check(around.removing(base[:, None]), [np.delete(base, position) for position in base])


@quick
@given(cases(st.just(16), st.just(30), flaws=("none", "collinear", "constant", "dummies")), st.integers(11, 30))
def test_removing_several_features_from_a_wide_fit_equals_fresh_fits(case, size):
    base, positions = np.arange(size), np.arange(9).reshape(3, 3)
    case.check(Neighbourhood(case.fold, base).removing(positions), [np.delete(base, row) for row in positions])


@pytest.mark.parametrize("model", MODELS)
def test_removing_the_one_feature_that_tells_a_row_apart(model):
    case = Case(model, 0, 16, 30, "lone row", weighted=False)
    base = np.arange(30)
    case.check(Neighbourhood(case.fold, base).removing(base[:3, None]), [np.delete(base, at) for at in range(3)])


@pytest.mark.parametrize("steps", [[1], [1, 1, 9], [9, 1, 2]], ids=str)
@pytest.mark.parametrize("model", MODELS)
def test_a_large_fit_shrinks_by_small_and_large_steps_from_wide_to_tall(model, steps):
    case, rng = Case(model, 0, 120, 140, "collinear", weighted=False), np.random.default_rng(0)
    fit, steps = ShrinkingFit(case.fold, np.arange(140)), cycle(steps)
    while len(fit.features) > 40:
        fit.keep(rng.permutation(len(fit.features)) >= next(steps))
        np.testing.assert_allclose(fit.coefficients, case.twin(fit.features)[0], rtol=1e-5, atol=1e-6)


@settings(quick, max_examples=60)
@given(cases(st.sampled_from([28, 120]), st.just(45), ("none", "collinear", "constant", "dummies")), st.integers(1, 4))
def test_a_shrinking_fit_equals_fresh_fits(case, step):
    fit, rng = ShrinkingFit(case.fold, np.arange(45)), np.random.default_rng(0)
    while len(fit.features) > step + 2:
        fit.keep(rng.permutation(len(fit.features)) >= step)
        np.testing.assert_allclose(fit.coefficients, case.twin(fit.features)[0], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_tables_too_wide_for_a_gram_matrix_work_from_blocks_of_rows(model, monkeypatch):
    monkeypatch.setattr(linear_fold, "WIDEST_GRAM", 0)
    monkeypatch.setattr(linear_fold, "BLOCK_CELLS", 100)
    case = Case(model, 0, 300, 12, "collinear", weighted=True)
    base, added = np.arange(4), np.arange(4, 12).reshape(4, 2)
    case.check(Neighbourhood(case.fold, base).adding(added), [np.r_[base, row] for row in added])


@pytest.mark.parametrize(("n_models", "width"), [(1, 2), (1, 200), (9, 1), (9, 3), (9, 60), (700, 2)])
def test_every_way_to_predict_is_the_plain_sum(n_models, width):
    fold, rng = Case(LinearModel(1.0), 0, 200, 300, "none", weighted=False).fold, np.random.default_rng(0)
    features = np.array([rng.choice(300, width, replace=False) for _ in range(n_models)])
    coefficients = rng.normal(size=features.shape)
    expected = (fold.held_out[features] * coefficients[:, :, None]).sum(axis=1)
    np.testing.assert_allclose(fold.predict((features, coefficients)), expected)
    np.testing.assert_allclose(fold.predict((features[0], coefficients))[0], expected[0])


def test_ridge_survives_copies_so_large_that_the_penalty_is_lost_in_their_products():
    x = np.arange(-8.0, 9)
    table = LinearTable(np.array([x, x, x]) * 2.0**30, 3 * x, None)
    fold = LinearFold(LinearModel(1.0), table, np.arange(17), np.arange(17), None)
    fits = Neighbourhood(fold, np.arange(2)).adding(np.array([[2]]))
    np.testing.assert_allclose(fits.predict(fold), [3 * x], atol=1e-6)
