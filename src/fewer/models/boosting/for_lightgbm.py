"""LightGBM's parameters."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fewer.engine.boosting.arrays.bins import MOST_BINS
from fewer.engine.boosting.arrays.settings import BoostingSettings, Stopping
from fewer.engine.boosting.libraries import LIGHTGBM
from fewer.models.boosting.given import Given, UnhonouredError
from fewer.models.boosting.recipe import Translation

_ALIASES = {
    "num_iterations": "n_iter nrounds max_iter num_tree num_round num_trees num_rounds num_iteration num_boost_round",
    "learning_rate": "eta shrinkage_rate",
    "num_leaves": "max_leaf num_leaf max_leaves max_leaf_nodes",
    "min_data_in_leaf": "min_data min_samples_leaf min_child_samples min_data_per_leaf",
    "min_sum_hessian_in_leaf": "min_hessian min_sum_hessian min_child_weight min_sum_hessian_per_leaf",
    "min_gain_to_split": "min_split_gain",
    "lambda_l1": "reg_alpha l1_regularization",
    "lambda_l2": "lambda reg_lambda l2_regularization",
    "max_bin": "max_bins",
    "bin_construct_sample_cnt": "subsample_for_bin",
    "bagging_fraction": "bagging sub_row subsample",
    "bagging_freq": "subsample_freq",
    "feature_fraction": "sub_feature colsample_bytree",
    "feature_fraction_bynode": "colsample_bynode sub_feature_bynode",
    "boosting": "boost boosting_type",
    "is_unbalance": "unbalance unbalanced_sets",
    "num_class": "num_classes",
    "metric": "metrics metric_types",
    "early_stopping_round": "early_stopping n_iter_no_change early_stopping_rounds",
    "device_type": "device",
    "tree_learner": "tree tree_type tree_learner_type",
    "extra_trees": "extra_tree",
    "linear_tree": "linear_trees",
    "max_delta_step": "max_leaf_output max_tree_output",
    "monotone_constraints_method": "mc_method monotone_constraining_method",
    "monotone_penalty": "mc_penalty ms_penalty monotone_splits_penalty",
    "seed": "random_seed",
}
_PLAIN = {
    "boosting": ("gbdt", "gbrt"),
    "data_sample_strategy": ("bagging",),
    "device_type": ("cpu",),
    "tree_learner": ("serial",),
    "monotone_constraints_method": ("basic",),
    **dict.fromkeys(["boost_from_average", "use_missing", "sigmoid"], (1,)),
    **dict.fromkeys(["extra_trees", "linear_tree", "zero_as_missing", "max_delta_step", "path_smooth"], (0,)),
    **dict.fromkeys(["monotone_penalty", "early_stopping_min_delta"], (0,)),
}
_HARMLESS = (
    "n_jobs num_threads num_thread nthread nthreads verbosity verbose silent deterministic force_row_wise "
    "force_col_wise feature_pre_filter first_metric_only metric_freq output_freq seed bagging_seed "
    "bagging_fraction_seed feature_fraction_seed data_random_seed data_seed drop_seed extra_seed objective_seed"
)
_SQUARED = (
    "regression",
    "regression_l2",
    "l2",
    "mean_squared_error",
    "mse",
    "l2_root",
    "root_mean_squared_error",
    "rmse",
)
_LOSSES = (_SQUARED, ("binary", "binary_logloss"), ("multiclass", "softmax", "multi_logloss"))


def _drawn(share: float, available: int) -> int:
    return max(int(available * share + 0.5), min(1, available))


class LightGBMRecipe(Translation):
    versions, rounds_targets, knows_only_pandas = ((4, 0), (5, 0)), True, True
    listed_categories = "categorical_feature cat_feature categorical_column cat_column categorical_features"
    listed_directions = "monotone_constraints mc monotonic_cst monotone_constraint"

    def read(self, given: Given, of_fit: Given) -> BoostingSettings:
        for name, aliases in _ALIASES.items():
            given.merge(name, aliases)
        for name, values in _PLAIN.items():
            given.one_of(name, *values)
        given.ignore(_HARMLESS)
        given.one_of("objective", *self.by_task(_SQUARED, ("binary",), ("multiclass", "softmax")))
        given.whole("num_class", 1, 1, self.by_task(1, 1, 2**31))
        given.whole("bin_construct_sample_cnt", 200_000, min(200_000, len(self.problem.target)))
        self.own_importance = "splits" if given.one_of("importance_type", "split", "gain") == "split" else "gain"
        self.class_weight = given.take("class_weight") if self.n_classes else None
        self._balances, self._positive = (
            given.one_of("is_unbalance", False, True),
            given.number("scale_pos_weight", 1, 1e-9),
        )
        if self._balances and self._positive != 1:
            raise UnhonouredError("it sets both is_unbalance and scale_pos_weight")
        base, period, row_share = LIGHTGBM, given.whole("bagging_freq", 0, -(2**31)), given.share("bagging_fraction")
        smoothing, least_hessian = given.number("cat_smooth", 10), given.number("min_sum_hessian_in_leaf", 1e-3)
        levels = replace(
            base.levels,
            singly_up_to=given.whole("max_cat_to_onehot", 4, 1) - 1,
            most_taken=given.whole("max_cat_threshold", 32, 1),
            least_rows=float(np.ceil(smoothing)) - 0.5,
            least_group=given.whole("min_data_per_group", 100, 1),
            smoothing=smoothing,
            l2=given.number("cat_l2", 10),
        )
        return replace(
            base,
            rounds=given.whole("num_iterations", given.whole("n_estimators", 100, 1), 1),
            rate=given.number("learning_rate", base.rate, 1e-12),
            max_leaves=given.whole("num_leaves", 31, 2, 2**17),
            max_depth=max(0, given.whole("max_depth", -1, -(2**31))) or None,
            least_rows=max(given.whole("min_data_in_leaf", base.least_rows), int(least_hessian <= 1e-15)),
            least_hessian=least_hessian,
            least_gain=given.number("min_gain_to_split", 0),
            l1=given.number("lambda_l1", 0),
            l2=given.number("lambda_l2", 0),
            max_bins=given.whole("max_bin", base.max_bins, 3, MOST_BINS - 1),
            least_bin_rows=given.whole("min_data_in_bin", base.least_bin_rows, 1),
            row_share=row_share if period > 0 else 1,
            rounds_per_sample=max(1, period),
            per_tree=partial(_drawn, given.share("feature_fraction")),
            per_node=partial(_drawn, given.share("feature_fraction_bynode")),
            levels=levels,
            stopping=self._stopping(given, of_fit),
        )

    def emphasis(self, targets: np.ndarray) -> tuple[float, float]:
        sizes = np.bincount(targets)
        return (sizes.max() / sizes[0], sizes.max() / sizes[1]) if self._balances else (1, self._positive)

    def _stopping(self, given: Given, of_fit: Given) -> Stopping | None:
        patiences = [given.whole("early_stopping_round", 0, -(2**31))]
        for callback in of_fit.take("callbacks", ()):
            kind = f"{type(callback).__module__}.{type(callback).__name__}"
            if kind == "lightgbm.callback._EarlyStoppingCallback" and callback.min_delta == 0:
                patiences.append(callback.stopping_rounds)
            elif kind != "lightgbm.callback._LogEvaluationCallback":
                raise UnhonouredError("it is given a callback")
        of_fit.ignore("eval_names")
        own, added, pairs = given.take("metric"), of_fit.take("eval_metric"), of_fit.take("eval_set", [])
        pairs, X, y = [pairs] if isinstance(pairs, tuple) else list(pairs), of_fit.take("eval_X"), of_fit.take("eval_y")
        pairs += [] if X is None else list(zip(X, y, strict=True)) if isinstance(X, tuple) else [(X, y)]
        if max(patiences) <= 0:
            return None
        losses = self.by_task(*_LOSSES)
        metrics = {"loss" if name in losses else str(name) for name in _listed(own or losses[0]) + _listed(added)}
        if len(pairs) != 1 or metrics not in self.by_task([{"loss"}], [{"loss"}, {"auc"}], [{"loss"}]):
            raise UnhonouredError("it stops early, but not by its loss or AUC alone on one validation table")
        self.validation = pairs[0]
        return Stopping("best", min(each for each in patiences if each > 0), by_auc=metrics == {"auc"})


def _listed(metrics: Any) -> list[Any]:
    return [] if metrics is None else list(metrics) if isinstance(metrics, list | tuple | set) else [metrics]
