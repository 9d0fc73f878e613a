"""Each library's habits and default settings, as read from LightGBM 4.7, XGBoost 3.2 and scikit-learn 1.9."""

from fewer.engine.boosting.arrays.settings import BoostingSettings, Cut, Habits, Levels

LIGHTGBM = BoostingSettings(
    Habits(
        "greedy",
        cut=Cut.HIGHEST,
        unseen_gap="zero",
        retires_columns=True,
        bounded_gain="children",
        softmax_hessian=lambda n_classes: n_classes / (n_classes - 1),
    ),
    max_leaves=31,
    least_rows=20,
    least_hessian=1e-3,
    levels=Levels(singly_up_to=3, most_taken=32, least_rows=9.5, least_group=100, smoothing=10, l2=10),
)

XGBOOST = BoostingSettings(
    Habits("sketch", rounds_values=True, moves_unsplit=True, softmax_hessian=lambda n_classes: 2),
    rate=0.3,
    max_depth=6,
    by_level=True,
    least_hessian=1,
    least_gain=1e-6,
    l2=1,
    max_bins=256,
    rounds_per_sample=None,
    levels=Levels(singly_up_to=3, most_taken=63, by_value=True, zeroes_light=True),
)

HISTOGRAM = BoostingSettings(
    Habits("percentiles", unseen_gap="larger", counts_rows=True, bounded_gain="linear"),
    max_leaves=31,
    least_rows=20,
    least_hessian=1e-3,
    levels=Levels(least_rows=9.9999, smoothing=10, gap_is_level=True),
)

CLASSIC = BoostingSettings(
    Habits(
        "fine",
        rounds_values=True,
        cut=Cut.MIDDLE,
        counts_rows=True,
        fits_residuals=True,
        moves_unsplit=True,
        draws_ties=True,
        softmax_hessian=lambda n_classes: n_classes / (n_classes - 1),
    ),
    max_depth=3,
    least_rows=1,
    max_bins=1023,
)
