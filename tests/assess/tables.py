"""Small invented tables, each with one known trait."""

from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl

from fewer.assess.splits.choice import choose_split
from fewer.data.split import Split
from fewer.reading import ReadOptions, prepare, read


def planted(rows=300, noise=4, seed=0, classes=False):
    """`a` and `b` move the target, `a_copy` nearly repeats `a`, and the rest is noise."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    y = a + b + 0.5 * rng.normal(size=rows)
    columns = {"a": a, "b": b, "a_copy": a + 0.05 * rng.normal(size=rows)}
    columns |= {f"noise{number}": rng.normal(size=rows) for number in range(noise)}
    return pl.DataFrame(columns | {"y": np.where(y > 0.5, "yes", "no") if classes else y})


def visits(name, groups, size, seed=0, attributes=True):
    """Each group has an effect of its own, which no column explains."""
    rng = np.random.default_rng(seed)
    group = rng.permutation(np.repeat(np.arange(groups), size))
    x = rng.normal(size=len(group))
    y = 2 * rng.normal(size=groups)[group] + x + 0.3 * rng.normal(size=len(group))
    height = rng.integers(150, 200, groups)[group] + 0.5 if attributes else rng.normal(size=len(group))
    return pl.DataFrame({name: group, "height": height, "x": x, "y": y})


def series(rows=400, seed=0, trend=1.0):
    rng = np.random.default_rng(seed)
    x, step = rng.normal(size=rows), np.arange(rows)
    days = [date(2020, 1, 1) + timedelta(days) for days in range(rows)]
    wear = step / 100 + 0.05 * rng.normal(size=rows)
    return pl.DataFrame(
        {"day": days, "wear": wear, "x": x, "y": 3 * trend * step / 100 + x + 0.2 * rng.normal(size=rows)}
    )


def split_of(frame, may_switch=True, **options):
    prepared = partial(prepare, read(frame, ReadOptions()), "y", **options)
    return choose_split(prepared(), prepared, Split(), may_switch=may_switch, scoring=None, seed=0, threads=1)
