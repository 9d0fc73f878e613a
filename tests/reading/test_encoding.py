from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fewer.data.columns import Columns
from fewer.data.encoder import Encoder
from fewer.data.encoding import MAX_DUMMIES, Features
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
    features = Features(Columns(frame))
    np.testing.assert_array_equal(features.matrix(np.arange(4)), EXPECTED)
    np.testing.assert_array_equal(np.hstack([features.of(column) for column in range(4)]), EXPECTED)
    assert features.widths.tolist() == [1, 3, 1, 4]
    assert features.names(1) == ["colour_blue", "colour_red", "colour_missing"]


def test_a_date_has_no_hour_and_a_category_of_numbers_is_levels():
    assert Features(Columns(pl.DataFrame({"day": [date(2020, 1, 1)]}))).names(0) == [
        "day_days",
        "day_month",
        "day_weekday",
    ]
    assert Features(Columns(pd.DataFrame({"zip": pd.Categorical([7, 9])}))).names(0) == ["zip_7", "zip_9"]


def test_mixed_rows_keep_their_numbers():
    np.testing.assert_array_equal(Encoder().fit_transform([[1.5, "a"], [None, "b"]]), [[1.5, 1, 0], [np.nan, 0, 1]])


def test_the_rarest_of_very_many_levels_are_pooled():
    text = pl.DataFrame({"id": ["common"] * 5 + [f"n{row}" for row in range(70_000)]})
    dummies = Features(Columns(text)).of(0)
    assert dummies.shape[1] == MAX_DUMMIES and (dummies.sum(axis=1) == 1).all() and dummies[:, 0].sum() == 5


def test_the_encoder_learns_from_the_training_rows_alone():
    encoder = Encoder(fill_gaps=True).fit(pd.DataFrame({"n": [1, 3, 8, None], "t": list("aabb")}))
    np.testing.assert_array_equal(
        encoder.transform(pd.DataFrame({"n": [None, 100], "t": ["new", "b"]})), [[3, 0, 0], [100, 0, 1]]
    )
    assert encoder.get_feature_names_out().tolist() == ["n", "t_a", "t_b"]


def test_sparse_input_stays_sparse_and_untouched():
    X = sparse.csr_array([[np.nan, 0], [2, 0], [2, 5]])
    assert Encoder(fill_gaps=True).fit_transform(X).toarray().tolist() == [[2, 0], [2, 0], [2, 5]]
    assert np.isnan(X.data[0])


def test_repeated_names_are_refused():
    with pytest.raises(InputError, match="share a name"):
        Columns(pd.DataFrame([[1, 2]], columns=["a", "a"]))
