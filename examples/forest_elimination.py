"""One-hot encoding and elimination around a random forest, with the figures beside the published ones.

The workflow is that of Sun Jing (2024, doi:10.3969/J.ISSN.1672-7274.2024.09.039). The records are invented, in the
shape of that paper's, so the figures can agree in kind only.

    python examples/forest_elimination.py
"""

from pathlib import Path

from sklearn.ensemble import RandomForestRegressor

import fewer
from fewer.search import Elimination

RECORDS = Path(__file__).with_name("restaurants.jsonl")
MOVE_THE_RATING = (
    "RestaurantsTableService",
    "Alcohol",
    "Caters",
    "HasTV",
    "RestaurantsGoodForGroups",
    "NoiseLevel",
    "WiFi",
)


def show(what: str, ours: str, published: str) -> None:
    print(f"{what:<36}{ours:<20}{published}")


def main() -> None:
    report = fewer.select(
        RECORDS,
        "stars",
        only=["attributes.*"],
        levels=True,
        model=RandomForestRegressor(),
        search=Elimination(step=1, importance="model"),
        size="best",
        scoring="mse",
        n_jobs=-1,
        random_state=0,
    )
    _, before, after = report.findings.models
    chosen = [name.removeprefix("attributes.") for name in report.features]
    found = sum(any(name.startswith(attribute) for name in chosen) for attribute in MOVE_THE_RATING)
    cross_validated = {point.n_features: point.score for point in report.findings.search.front}

    show("before -> after", "here", "published")
    show("levels", f"{before.n_features} -> {after.n_features}", "")
    for what, times, published in [
        ("training, s", (before.fit_seconds, after.fit_seconds), "0.159 -> 0.111"),
        ("prediction, s", (before.predict_seconds, after.predict_seconds), "0.004 -> 0.003"),
    ]:
        show(what, " -> ".join(f"{each.median:.3f}" for each in times), published)
    optimistic = f"{cross_validated[before.n_features]:.3f} -> {report.findings.search.score:.3f}"
    show("MSE on the rows that chose", optimistic, "0.482 -> 0.457")
    show("MSE, selecting again in each fold", f"{before.score:.3f} -> {after.score:.3f}", "not measured")
    show("important attributes found", f"{found / len(MOVE_THE_RATING):.0%}", "85%")
    print("\nThe ten strongest levels:", ", ".join(chosen[:10]))


if __name__ == "__main__":
    main()
