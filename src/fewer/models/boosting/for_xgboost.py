"""XGBoost's parameters."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from fewer.engine.boosting.arrays.bins import MOST_BINS
from fewer.engine.boosting.arrays.settings import BoostingSettings, LossKind, Stopping
from fewer.engine.boosting.libraries import XGBOOST
from fewer.models.boosting.given import Given, UnhonouredError
from fewer.models.boosting.recipe import Counted, Translation

_ALIASES = {"learning_rate": "eta", "gamma": "min_split_loss", "reg_alpha": "alpha", "reg_lambda": "lambda"}
_PLAIN = {
    "booster": ("gbtree",),
    "tree_method": ("hist", "auto"),
    "device": ("cpu",),
    "sampling_method": ("uniform",),
    "multi_strategy": ("one_output_per_tree",),
    "num_parallel_tree": (1,),
    "max_delta_step": (0,),
    "interaction_constraints": ("",),
}
_HARMLESS = "n_jobs nthread verbosity verbose silent seed validate_parameters use_label_encoder"
_IMPORTANCES: dict[str, Counted] = {"gain": "mean gain", "total_gain": "gain", "weight": "splits"}


def _drawn(share: float, available: int) -> int:
    return max(1, int(np.float32(share) * np.float32(available)))


class XGBoostRecipe(Translation):
    versions, rounds_targets, shares_importance, counts_all_rounds = ((3, 1), (4, 0)), True, True, True
    listed_categories, listed_directions = "feature_types", "monotone_constraints"

    def read(self, given: Given, of_fit: Given) -> BoostingSettings:
        for name, alias in _ALIASES.items():
            if given.has(name) and given.has(alias):
                raise UnhonouredError(f"it sets both {name} and {alias}")
            given.merge(name, alias)
        for name, values in _PLAIN.items():
            given.one_of(name, *values)
        given.ignore(_HARMLESS)
        many = ("binary:logistic", "multi:softprob", "multi:softmax")
        given.one_of("objective", *self.by_task(("reg:squarederror",), many[:1], many))
        given.whole("num_class", 1, 1, self.by_task(1, 1, 2**31))
        if not (isinstance(missing := given.take("missing", math.nan), float) and math.isnan(missing)):
            raise given.refusal("missing", missing)
        self.reads_categories = given.one_of("enable_categorical", False, True)
        self.needs_numbered_classes = self.estimator is self.problem.estimator
        self.own_importance = self.model_importance = _IMPORTANCES[given.one_of("importance_type", *_IMPORTANCES)]
        self._positive = given.number("scale_pos_weight", 1, *self.by_task((1, 1), (1e-9,), ()))
        bounds = self.by_task((-1e12,), (1e-9, 1 - 1e-9), (0,))
        self._base = given.number("base_score", 0, *bounds) if given.has("base_score") else None
        base, depth, leaves = XGBOOST, given.whole("max_depth", 6), given.whole("max_leaves", 0)
        if leaves == 1 or not (depth or leaves):
            raise UnhonouredError(f"it sets max_depth={depth} and max_leaves={leaves}")
        singly, most_taken = given.whole("max_cat_to_onehot", 4, 1) - 1, given.whole("max_cat_threshold", 64, 1) - 1
        return replace(
            base,
            rounds=given.whole("n_estimators", base.rounds, 1),
            rate=given.number("learning_rate", base.rate),
            max_leaves=leaves or None,
            max_depth=depth or None,
            by_level=given.one_of("grow_policy", "depthwise", "lossguide") == "depthwise",
            least_hessian=given.number("min_child_weight", base.least_hessian),
            least_gain=max(given.number("gamma", 0), base.least_gain),
            l1=given.number("reg_alpha", 0),
            l2=given.number("reg_lambda", base.l2),
            max_bins=given.whole("max_bin", base.max_bins, 2, MOST_BINS - 1),
            row_share=given.share("subsample"),
            per_tree=partial(_drawn, given.share("colsample_bytree")),
            per_level=partial(_drawn, given.share("colsample_bylevel")),
            per_node=partial(_drawn, given.share("colsample_bynode")),
            levels=replace(base.levels, singly_up_to=singly, most_taken=most_taken, zeroes_light=self.version < (3, 4)),
            stopping=self._stopping(given, of_fit),
        )

    def emphasis(self, targets: np.ndarray) -> tuple[float, float]:
        return 1, self._positive

    def first_scores(self, loss: LossKind, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        if self._base is not None:
            score = math.log(self._base / (1 - self._base)) if loss == LossKind.LOGISTIC else self._base
            return np.full(targets.max() + 1 if loss == LossKind.SOFTMAX else 1, score)
        if loss == LossKind.LOGISTIC and self._positive != 1:  # one Newton step from even odds
            sizes = np.bincount(targets, weights) * [1, self._positive]
            return 2 * np.diff(sizes) / sizes.sum()
        return super().first_scores(loss, targets, weights)

    def _stopping(self, given: Given, of_fit: Given) -> Stopping | None:
        of_fit.ignore("verbose")
        pairs, metric = of_fit.take("eval_set"), given.take("eval_metric")
        if not (patience := given.whole("early_stopping_rounds", 0)):
            return None
        # Only the last of its tables, and the last of its metrics, can stop it.
        metric = metric[-1] if isinstance(metric, list | tuple) and metric else metric
        if not pairs or metric not in (None, *self.by_task(["rmse"], ["logloss", "auc"], ["mlogloss"])):
            raise UnhonouredError("it stops early, but not by its loss or AUC on a validation table")
        self.validation = pairs[-1]
        return Stopping("best", patience, by_auc=metric == "auc")
