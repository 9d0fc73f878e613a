"""Simulated tables whose rows are related, drift or are independent. Each maker also draws the rows that come next."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator

ROWS = 520
NEW_ROWS = 2_000


class Case(NamedTuple):
    table: pl.DataFrame
    new: pl.DataFrame
    options: dict[str, Any] = {}  # noqa: RUF012


def labelled(rng: Generator, X: np.ndarray, effect: np.ndarray, classes: bool, **more: Any) -> pl.DataFrame:
    y = effect + rng.normal(size=len(X))
    return pl.DataFrame(X, orient="row").with_columns(
        **{name: pl.Series(cells) for name, cells in more.items()}, y=(y > 0).astype(int) if classes else y
    )


def shuffled(rng: Generator, table: pl.DataFrame) -> pl.DataFrame:
    return table[rng.permutation(len(table))]


def plain(rng: Generator, rows: int, classes: bool) -> pl.DataFrame:
    X = rng.normal(size=(rows, 5))
    return labelled(rng, X, 0.7 * X[:, 0] + 0.4 * X[:, 1], classes)


def survey(rng: Generator, classes: bool) -> Case:
    """Three answers to each of five to eight questions, with most or all of the rows entered twice."""
    X = rng.integers(0, 3, (300 + NEW_ROWS, rng.integers(5, 9)))
    rows = labelled(rng, X, 0.8 * (X[:, 0] - 1), classes)
    once = rows[NEW_ROWS:]
    return Case(shuffled(rng, pl.concat([once, once[: rng.choice([220, 300])]])), rows[:NEW_ROWS])


def oversampled(rng: Generator, _: bool) -> Case:
    """The rare class is drawn again until it is as common, in half of the tables with a little noise."""
    rows = plain(rng, 340 + NEW_ROWS, False).with_columns(y=(pl.col("y") > 1).cast(int))
    table, noise = rows[NEW_ROWS:], rng.choice([0, 0.03])
    rare = table.filter(y=1)
    extra = rare[rng.integers(0, len(rare), len(table) - 2 * len(rare))]
    return Case(shuffled(rng, pl.concat([table, jittered(rng, extra, noise)])), rows[:NEW_ROWS])


def jittered(rng: Generator, table: pl.DataFrame, noise: float) -> pl.DataFrame:
    return table.with_columns(cells + rng.normal(0, noise, len(table)) for cells in table.drop("y"))


def near_copies(rng: Generator, classes: bool) -> Case:
    table = plain(rng, 180, classes)[np.repeat(np.arange(180), rng.integers(1, 6, 180))]
    return Case(shuffled(rng, jittered(rng, table, rng.uniform(0.005, 0.1))), plain(rng, NEW_ROWS, classes))


def two_exports(rng: Generator, classes: bool) -> Case:
    """The second is rounded, and one column has moved on since the first."""
    first = plain(rng, ROWS // 2, classes)
    second = first.with_columns(pl.exclude("y").round(2)).with_columns(column_4=rng.normal(size=len(first)))
    return Case(pl.concat([first, second]), plain(rng, NEW_ROWS, classes))


def copies_across_groups(rng: Generator, classes: bool) -> Case:
    table, new, _ = near_copies(rng, classes)
    return Case(table.with_columns(batch=rng.integers(0, 20, len(table))), new, {"group": "batch"})


def individuals(
    keys: Callable[[np.ndarray], dict[str, Any]], noise: float = 0, guests: float = 0
) -> Callable[..., Case]:
    """Each has three traits, measured with this much noise, and an effect that no column explains."""

    def draw(rng: Generator, who: np.ndarray, classes: bool) -> pl.DataFrame:
        traits = rng.normal(size=(who.max() + 1, 3)).round(2)[who] + rng.normal(0, noise, (len(who), 3))
        X = np.column_stack([rng.normal(size=(len(who), 2)), traits])
        effect = X[:, 0] + 0.4 * X[:, 2] + 1.5 * rng.normal(size=who.max() + 1)[who]
        return labelled(rng, X, effect, classes, **keys(who))

    def make(rng: Generator, classes: bool) -> Case:
        alone = int(guests * ROWS)
        who = np.r_[rng.integers(0, rng.integers(50, 100), ROWS - alone), 100 + np.arange(alone)]
        return Case(draw(rng, rng.permutation(who), classes), draw(rng, 100 + np.arange(NEW_ROWS), classes))

    return make


def crossed_keys(rng: Generator, classes: bool) -> Case:
    """People use machines, and both have effects of their own."""

    def draw(rows: int, count: int) -> pl.DataFrame:
        (person, machine), effects, traits = rng.integers(0, count, (2, rows)), *rng.normal(size=(2, 2, count))
        X = np.column_stack([rng.normal(size=(rows, 2)), traits[0, person], traits[1, machine]])
        effect = 1.5 * (X[:, 0] + effects[0, person] + effects[1, machine])
        return labelled(rng, X, effect, classes, person=person, machine=machine)

    return Case(draw(ROWS, 50), draw(NEW_ROWS, NEW_ROWS))


def products(rng: Generator, classes: bool) -> Case:
    """The same products go on selling, so shuffled folds are right."""
    product, X = rng.integers(0, 25, ROWS + NEW_ROWS), rng.normal(size=(ROWS + NEW_ROWS, 3))
    rows = labelled(rng, X, X[:, 0] + 1.5 * rng.normal(size=25)[product], classes, item=[f"P{p}" for p in product])
    return Case(rows[NEW_ROWS:], rows[:NEW_ROWS])


def drifting(effect: Callable[[Generator, np.ndarray, np.ndarray], np.ndarray]) -> Callable[..., Case]:
    """The table runs from time 0 to 1, and the new rows a tenth further. Half of the tables are saved out of order."""

    def make(rng: Generator, classes: bool) -> Case:
        time = np.r_[np.sort(rng.random(ROWS)), np.sort(rng.uniform(1, 1.1, NEW_ROWS))]
        X, when = rng.normal(size=(len(time), 3)), [datetime(2021, 1, 1) + timedelta(days=700 * t) for t in time]
        rows = labelled(rng, X, effect(rng, time, X), classes, when=when)
        return Case(rows[:ROWS] if rng.random() < 0.5 else shuffled(rng, rows[:ROWS]), rows[ROWS:])

    return make


def wandering(rng: Generator, time: np.ndarray, X: np.ndarray) -> np.ndarray:
    level = np.interp(time, np.linspace(0, 1.1, 111), rng.normal(0, 0.4, 111).cumsum())
    return 1.5 * X[:, 0] + level - level[:ROWS].mean()


RELATED: dict[str, Callable[[Generator, bool], Case]] = {
    "copies in a table of few levels": survey,
    "an oversampled class": oversampled,
    "near copies": near_copies,
    "two exports": two_exports,
    "near copies across the user's groups": copies_across_groups,
    "people with no key": individuals(lambda who: {}),
    "machines with no key and noisy traits": individuals(lambda who: {}, noise=0.08),
    "a key inside a name": individuals(
        lambda who: {"file": [f"s{p}-{row}.wav" for row, p in enumerate(who)]}, noise=0.2
    ),
    "a key in two columns": individuals(lambda who: {"site": who // 7, "patient": who % 7}, noise=0.2),
    "two keys that cross": crossed_keys,
    "a shared guest key": individuals(
        lambda who: {"buyer": [f"b{p}" if p < 100 else "guest" for p in who]}, guests=0.3
    ),
    "a category that recurs": products,
}
DRIFTING = {
    "a trend": drifting(lambda rng, time, X: 1.5 * X[:, 0] + 5 * (time - 0.6)),
    "a sudden shift": drifting(lambda rng, time, X: 1.5 * X[:, 0] + 3 * (time > rng.uniform(0.55, 0.9)) - 1.5),
    "a wandering level": drifting(wandering),
    "an effect that changes": drifting(
        lambda rng, time, X: 2.5 * (np.cos(3 * time) * X[:, 0] + np.sin(3 * time) * X[:, 1])
    ),
}


def independent(rng: Generator, number: int) -> pl.DataFrame:
    """Ten kinds in turn, each with classes and with a quantity, and with a weak to an almost exact signal."""
    rows, width = int(rng.integers(100, 600)), int(rng.integers(3, 9))
    X, more = rng.normal(size=(rows, width)), {}
    correlated = 0.4 * X + rng.normal(size=(rows, 1))
    match number // 2 % 10:
        case 1:
            X = rng.integers(-1, 2, X.shape)
        case 2:
            X = correlated.round().clip(-2, 2)
        case 3:
            X = correlated.round(1)
        case 4:
            X[:, 2] = X[:, 0] * X[:, 1] if rng.random() < 0.5 else X[:, 0] ** 2
        case 5:
            X = np.exp(X).round(1) * (rng.random(X.shape) < 0.5)
        case 6:
            X += 3 * rng.normal(size=(6, width))[rng.integers(0, 6, rows)]
        case 7:
            more["day"] = [datetime(2021, 1, 1) + timedelta(days=day) for day in range(rows)]
    effect = X[:, 0] + np.sin(2 * X[:, 1]) + 0.5 * X[:, 1] * X[:, 2]
    if number // 2 % 10 == 8:
        level = rng.integers(0, rng.integers(5, 60), rows)
        effect += 2 * rng.normal(size=60)[level]
        more = {"postcode": [f"N{each}" for each in level], "area": [f"A{each % 3}" for each in level]}
    elif number // 2 % 10 == 9:
        X = rng.integers(0, 4, (rows, 3))
        effect = rng.normal(size=(4, 4, 4))[tuple(X.T)]
    effect = (effect - np.median(effect)) / effect.std() * rng.choice([0.5, 2, 20])
    return labelled(rng, X, effect, number % 2 == 0, **more)
