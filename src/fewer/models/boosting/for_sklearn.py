"""The parameters of scikit-learn's two kinds of boosting."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.model_selection import train_test_split

from fewer.engine.boosting.arrays.fold import Labels
from fewer.engine.boosting.arrays.settings import BoostingSettings, Cut, Stopping
from fewer.engine.boosting.libraries import CLASSIC, HISTOGRAM
from fewer.engine.trees.arrays.settings import Settings
from fewer.models.boosting.given import Given, UnhonouredError
from fewer.models.boosting.recipe import Translation
from fewer.sklearn_private import check_parameters

_STOPS_ABOVE_ROWS = 10_000


class SklearnRecipe(Translation):
    def read_shared(self, given: Given, base: BoostingSettings) -> BoostingSettings:
        try:
            check_parameters(self.estimator)
        except ValueError as error:
            raise UnhonouredError(str(error).rstrip(".")) from None
        given.ignore("verbose warm_start quantile alpha")
        given.one_of("loss", "log_loss" if self.n_classes else "squared_error")
        self._share_aside = given.take("validation_fraction")
        leaves, depth = (given.whole(name, 0) or None for name in ("max_leaf_nodes", "max_depth"))
        return replace(base, rate=given.number("learning_rate", 0), max_leaves=leaves, max_depth=depth)

    def split(self, rows: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The very rows that scikit-learn would set aside."""
        strata = self.problem.target.numbers[rows] if self.n_classes else None
        train, aside = train_test_split(rows, test_size=self._share_aside, stratify=strata, random_state=seed)
        return np.sort(train), np.sort(aside)


def _rounded_up(share: float, available: int) -> int:
    return max(1, math.ceil(share * available))


class HistogramRecipe(SklearnRecipe):
    own_importance, listed_categories, listed_directions = None, "categorical_features", "monotonic_cst"
    list_replaces_dtypes = True

    def read(self, given: Given, of_fit: Given) -> BoostingSettings:
        base, self._stops = self.read_shared(given, HISTOGRAM), given.take("early_stopping")
        self.class_weight, self.reads_categories = (
            given.take("class_weight"),
            self.estimator.categorical_features is not None,
        )
        if self._stops and (X := of_fit.take("X_val")) is not None:
            self.validation = X, of_fit.take("y_val")
        if self.validation or self._sets_aside(len(self.problem.target)):
            given.one_of("scoring", "loss")
            if self.estimator.scoring is None or not (self.validation or self._share_aside):
                raise UnhonouredError("it stops early, but not by its loss on validation rows")
        given.ignore("scoring")
        self.most_levels = given.whole("max_bins", 0)
        return replace(
            base,
            habits=replace(base.habits, cut_with_gaps_left=Cut.HIGHEST if self.version < (1, 10) else Cut.LOWEST),
            rounds=given.whole("max_iter", 0),
            least_rows=given.whole("min_samples_leaf", 0),
            l2=given.number("l2_regularization", 0),
            max_bins=self.most_levels,
            per_node=partial(_rounded_up, given.share("max_features")),
            stopping=Stopping("oldest", given.whole("n_iter_no_change", 0), given.number("tol", 0)),
        )

    def settings_for(self, n_rows: int, labels: Labels) -> BoostingSettings:
        return self.settings if self._stops_on(n_rows) else replace(self.settings, stopping=None)

    def set_aside(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._sets_aside(len(rows)):
            return super().set_aside(rows)
        return self.split(rows, int(np.random.RandomState(self.seed).randint(2**32 - 1, dtype="u8")))

    def class_names(self, numbers: np.ndarray) -> np.ndarray:
        return np.unique(numbers, return_inverse=True)[1]

    def _stops_on(self, n_rows: int) -> bool:
        return n_rows > _STOPS_ABOVE_ROWS if self._stops == "auto" else bool(self._stops)

    def _sets_aside(self, n_rows: int) -> bool:
        return not self.validation and self._stops_on(n_rows)


class ClassicRecipe(SklearnRecipe):
    takes_gaps, reads_categories, shares_importance = False, False, True

    def read(self, given: Given, of_fit: Given) -> BoostingSettings:
        base, patience, tolerance = (
            self.read_shared(given, CLASSIC),
            given.take("n_iter_no_change"),
            given.number("tol", 0),
        )
        given.one_of("criterion", "deprecated", "friedman_mse", "squared_error")
        given.one_of("ccp_alpha", 0)
        names = "max_features min_samples_split min_samples_leaf min_weight_fraction_leaf min_impurity_decrease"
        self._tree = Settings("squared_error", **{name: given.take(name) for name in names.split()})
        # It doubles these two losses before it compares them.
        stopping = patience and Stopping("worst", patience, tolerance / (1 if self.n_classes > 2 else 2))
        rounds, share = given.whole("n_estimators", 0), given.share("subsample")
        return replace(base, rounds=rounds, row_share=share, per_node=self._tree.features_drawn, stopping=stopping)

    def settings_for(self, n_rows: int, labels: Labels) -> BoostingSettings:
        tree, n_train = self._tree, labels.n_train
        weight = self.settings.row_share * (n_train if labels.weights is None else labels.weights[:n_train].sum())
        return replace(
            self.settings,
            least_rows=tree.smallest_leaf(n_train),
            least_rows_to_split=tree.smallest_split(n_train),
            least_hessian=tree.min_weight_fraction_leaf * weight,
            least_gain=tree.min_impurity_decrease * weight,
        )

    def set_aside(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        train, aside = self.split(rows, self.seed) if self.settings.stopping else super().set_aside(rows)
        weights = self.problem.weights
        return train if weights is None else train[weights[train] > 0], aside
