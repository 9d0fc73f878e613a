"""Seeds, so that a result is repeatable and no global generator is touched."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone

from fewer.errors import InputError

SEEDS = 2**31


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(SEEDS))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(SEEDS))
    if not isinstance(random_state, int | np.integer) or not 0 <= random_state < 2**32:
        raise InputError(f"random_state must be a whole number from 0 to 2**32 - 1, or None, not {random_state!r}.")
    return int(random_state)


def unfitted(estimator: Any) -> Any:
    """A clone. scikit-learn refuses to clone a model whose constructor copies a list, as CatBoost's does."""
    try:
        return clone(estimator)
    except RuntimeError:
        return copy.deepcopy(estimator)


def seeded(estimator: Any, seed: int) -> Any:
    """A clone in which every `random_state` that was left open, in nested estimators too, is the seed."""
    return unfitted(estimator).set_params(**{name: seed for name, value in _states(estimator).items() if value is None})


def reseeded(estimator: Any, seed: int) -> Any:
    """A clone with other random draws."""
    return unfitted(estimator).set_params(**dict.fromkeys(_states(estimator), seed % SEEDS))


def _states(estimator: Any) -> dict[str, Any]:
    return {name: value for name, value in estimator.get_params().items() if name.rpartition("__")[2] == "random_state"}
