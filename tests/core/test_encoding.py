import pickle
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from fewer.data.columns import Columns
from fewer.data.encoder import Encoder
from fewer.errors import InputError

CELLS = {
    "size": [1.5, None, float("inf")],
    "colour": ["red", None, "blue"],
    "flag": [True, False, None],
    "when": [datetime(1970, 1, 2, 12), None, datetime(1970, 2, 1)],
}
EXPECTED = [
    [1.5, 0, 1, 0, 1, 1.5, 1, 5, 12],
    [np.nan, 0, 0, 1, 0, np.nan, np.nan, np.nan, np.nan],
    [np.nan, 1, 0, 0, np.nan, 31, 2, 7, 0],
]


@pytest.mark.parametrize(
    "frame",
    [pl.DataFrame(CELLS), pl.DataFrame(CELLS).to_arrow(), pd.DataFrame(CELLS), pd.DataFrame(CELLS).convert_dtypes()],
    ids=["polars", "arrow", "pandas", "nullable"],
)
def test_every_kind_of_frame_gives_the_same_features(frame):
    encoder = Encoder("regression")
    np.testing.assert_array_equal(encoder.fit_transform(frame, np.zeros(3)), EXPECTED)
    np.testing.assert_array_equal(encoder.transform(frame), EXPECTED)
    assert encoder.get_feature_names_out()[1:4].tolist() == ["colour_blue", "colour_red", "colour_missing"]


def test_a_date_has_no_hour_and_a_category_of_numbers_is_levels():
    def names(frame):
        return Encoder("regression").fit(frame, np.zeros(len(frame))).get_feature_names_out().tolist()

    assert names(pl.DataFrame({"day": [date(2020, 1, 1)]})) == ["day_days", "day_month", "day_weekday"]
    assert names(pd.DataFrame({"zip": pd.Categorical([7, 9])})) == ["zip_7", "zip_9"]


def test_mixed_rows_keep_their_numbers():
    encoded = Encoder("regression").fit_transform([[1.5, "a"], [None, "b"]], [0, 1])
    np.testing.assert_array_equal(encoded, [[1.5, 1, 0], [np.nan, 0, 1]])


@pytest.mark.parametrize(("task", "n_values"), [("regression", 9), ("classification", 2), ("classification", 4)])
def test_many_levels_get_scikit_learns_target_encoding(task, n_values):
    rng = np.random.default_rng(0)
    shops, y = pd.DataFrame({"shop": rng.integers(70, size=400).astype(str)}), rng.integers(n_values, size=400)
    later = pd.DataFrame({"shop": ["3", "69", "unheard of"]})
    ours = Encoder(task)
    theirs = TargetEncoder(
        target_type="continuous" if n_values == 9 else "auto", cv=KFold(5, shuffle=True, random_state=0)
    )
    np.testing.assert_allclose(ours.fit_transform(shops, y), theirs.fit_transform(shops, y))
    np.testing.assert_allclose(ours.transform(later), theirs.transform(later))


def test_a_fitted_encoder_carries_no_training_rows():
    def size(n_rows):
        rows = np.arange(n_rows)
        return len(pickle.dumps(Encoder("regression").fit(pl.DataFrame({"shop": (rows % 50).astype(str)}), rows / 7)))

    assert size(5000) == size(500)


def test_the_encoder_learns_from_the_training_rows_alone():
    table = pd.DataFrame({"n": [1, 3, 8, None], "m": [1, 2, 4, 5], "t": list("aabb")})
    encoder = Encoder("regression", fill_gaps=True).fit(table, np.zeros(4))
    later = pd.DataFrame({"n": [None, 100], "m": [None, 0], "t": ["new", "b"]})
    np.testing.assert_array_equal(encoder.transform(later), [[3, 1, 3, 0, 0], [100, 0, 0, 0, 1]])
    assert encoder.get_feature_names_out().tolist() == ["n", "n_missing", "m", "t_a", "t_b"]


def test_sparse_input_stays_sparse_and_untouched():
    X = sparse.csr_array([[np.nan, 0], [2, 0], [2, 5]])
    assert Encoder("regression", fill_gaps=True).fit_transform(X, np.zeros(3)).toarray().tolist() == [
        [2, 0],
        [2, 0],
        [2, 5],
    ]
    assert np.isnan(X.data[0])


def test_repeated_names_are_refused():
    with pytest.raises(InputError, match="share a name"):
        Columns(pd.DataFrame([[1, 2]], columns=["a", "a"]))
