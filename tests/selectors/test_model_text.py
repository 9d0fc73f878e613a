import numpy as np
import pytest

from fewer import InputError, Selector

X = np.random.default_rng(0).normal(size=(60, 3))
y = (X[:, 0] > 0).astype(int)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("linear(C=0.5, class_weight=balanced)", {"logisticregression__C": 0.5}),
        ("tree(max_depth=2, monotonic_cst=[1, 0, 0])", {"max_depth": 2, "monotonic_cst": [1, 0, 0]}),
        ("lightgbm(num_leaves=8, n_estimators=3, max_bin=15)", {"num_leaves": 8, "max_bin": 15}),
        ("xgboost(n_estimators=3, monotone_constraints=(1, 0, 0))", {"monotone_constraints": (1, 0, 0)}),
    ],
)
def test_settings_reach_the_model(text, settings):
    model = Selector(text, "forward", cv=2, max_features=1).fit(X, y).model_
    assert settings.items() <= model.get_params().items()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lightgbm(num_leafs=8)", "did you mean 'num_leaves'"),
        ("lightgbm(num_leaves=many)", "cannot be used"),
        ("xgboost(max_depth=-3)", "max_depth"),
        ("forest(n_estimators=0)", "n_estimators"),
        ("linear(positive=True)", "no parameter 'positive' for classification"),
        ("forest(3)", "give one name"),
        ("forest(max_depth=int('3'))", "Cannot read the model"),
        ("woods(max_depth=3)", "no model 'woods'"),
    ],
)
def test_a_mistake_is_named_in_one_line(text, said):
    with pytest.raises(InputError, match=said) as caught:
        Selector(text).fit(X, y)
    assert "\n" not in str(caught.value)
