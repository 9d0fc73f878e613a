import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fewer.errors import InputError
from fewer.models.fitter import Fitter
from fewer.selection.posing import pose
from tests.core.made_up import descend

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 4))
y = X[:, 2] + 0.3 * rng.normal(size=300) > 0
EVERY = frozenset(range(4))
FRAME = pd.DataFrame(
    {"a": X[:, 0], "a_b": rng.choice(list("pq"), 300), "a_b_p": X[:, 1], "d": np.where(X[:, 2] > 0, "hi", "lo")}
)


@pytest.mark.parametrize(
    "table", [X, sparse.csr_array(X), pd.DataFrame(X, index=np.arange(300)[::-1]), pl.DataFrame(X)], ids=type
)
def test_permutation_serves_a_model_with_no_importances_beside_shadows(table):
    real, shadow, _ = Fitter(pose(KNeighborsClassifier(), table, y)).importances(EVERY, "permutation", shadow_seed=1)
    assert real[2] > 4 * max(*shadow, *real[[0, 1, 3]])


@pytest.mark.parametrize("kind", ["model", "permutation"])
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        make_pipeline(StandardScaler(), RandomForestClassifier(10)),
        make_pipeline(
            make_column_transformer((OneHotEncoder(), ["d", "a_b"]), remainder=StandardScaler()), LogisticRegression()
        ),
    ],
)
def test_importances_are_traced_back_through_a_change_of_width(model, kind):
    real = Fitter(pose(model, FRAME, y)).importances(EVERY, kind).real
    assert real.shape == (4,) and real.argmax() == 3


@pytest.mark.parametrize("model", [KNeighborsClassifier(), make_pipeline(PCA(), LogisticRegression())])
def test_importances_that_do_not_exist_are_refused(model):
    with pytest.raises(InputError, match="use permutation"):
        Fitter(pose(model, X, y)).importances(EVERY, "model")


def test_permutation_prefers_a_weak_flag_to_many_valued_noise_and_sees_a_rare_class():
    flag = rng.random(3000) < 0.3
    rare = rng.random(3000) < np.where(flag, 0.08, 0.005)
    table = np.column_stack([rng.normal(size=(3000, 3)), flag])
    problem = pose(RandomForestClassifier(20, min_samples_leaf=10), table, rare, scoring="accuracy")
    assert Fitter(problem, "sklearn").importances(EVERY, "permutation").real.argmax() == 3


def test_the_unit_that_breaks_the_model_is_eliminated_first():
    class Fragile(LogisticRegression):
        def fit(self, X, y):
            if (np.abs(X) > 1e5).any():
                raise ValueError("too large")
            return super().fit(X, y)

    path = descend(Fitter(pose(Fragile(), X * [1, 1, 1, 1e6], y)), 0, [4, 3, 2, 1], "model")
    assert (path.lifetimes[3], path.lifetimes[2]) == (1, 4)
    assert np.isnan(path.scores).tolist() == [True, False, False, False] and "too large" in path.error


@pytest.mark.parametrize("table", [X, sparse.csr_array(X), pd.DataFrame(X), pl.DataFrame(X)], ids=type)
@pytest.mark.parametrize("name", ["r2", "neg_root_mean_squared_error", "neg_median_absolute_error"])
def test_stacked_copies_give_what_the_scorer_gives_one_at_a_time(table, name):
    problems = (
        pose(LinearRegression(), table, X @ [1, 2, 0, 3], scoring=scoring) for scoring in (name, get_scorer(name))
    )
    stacked, singly = (
        Fitter(problem, "sklearn").step(np.arange(4), 0, "permutation").importances for problem in problems
    )
    assert stacked == pytest.approx(singly, abs=1e-6)


def test_importances_that_cannot_be_measured_are_not_made_up():
    needs_every_training_row = KNeighborsClassifier(240)
    with pytest.raises(InputError, match=r"cannot be measured.*n_neighbors"):
        Fitter(pose(needs_every_training_row, X, y)).step(np.arange(4), 0, "permutation")
