import numpy as np
import pandas as pd
import pytest

from fewer.data.task import infer_task
from fewer.errors import InputError

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    "y",
    [
        ["yes", "no", "yes"],
        [True, False],
        [-1.0, 1.0, np.nan],
        np.array([0, 1, 2] * 5, dtype=object),
        RANDOM.integers(0, 10, 500),
        np.repeat(np.arange(1, 8), [900, 1200, 150, 12, 40, 80, 90]),
        pd.Series(np.arange(200), dtype="category"),
        RANDOM.choice([110, 111, 120, 210, 211, 340, 510], 300),
        pd.Series(RANDOM.choice([7, 15, 42, 130, 655, 900], 300), name="fault_code"),
    ],
)
def test_classes(y):
    assert infer_task(y) == "classification"


@pytest.mark.parametrize(
    "y",
    [
        RANDOM.normal(size=50),
        [1.0, 1.5, 2.0] * 20,
        [12, 40, 7, 93],
        RANDOM.poisson(3, 2000),
        RANDOM.integers(18, 60, 2000),
        np.append(RANDOM.binomial(20, 0.5, 2000), [0] * 100),
        RANDOM.choice([5, 10, 25, 50, 100, 250], 300),
        RANDOM.choice([129, 149, 175, 199, 249, 320], 300),
        RANDOM.integers(90, 130, 2000),
    ],
)
def test_quantities(y):
    assert infer_task(y) == "regression"


def test_a_stated_task_wins_and_is_checked():
    assert infer_task([0, 1], "regression") == "regression"
    with pytest.raises(InputError, match="'ranking'"):
        infer_task([0, 1], "ranking")
