import json
from pathlib import Path

import pandas as pd
import polars as pl

from fewer.reading import prepare, read
from tests.reading.files import read_text, warnings_of

RESTAURANTS = Path(__file__).parents[2] / "examples" / "restaurants.jsonl"
RECORDS = [
    {"y": 1, "shop": {"wifi": "u'free'", "meal": "{'lunch': True, 'late': False}", "at": {"floor": 1}}, "tags": ["a"]},
    {"y": 2, "shop": {"wifi": "'free'", "meal": "None"}, "tags": []},
    {"y": 3, "shop": None, "late key": 1.5},
]
FLAT = {
    "y": [1, 2, 3],
    "shop.wifi": ["free", "free", None],
    "shop.meal.lunch": [True, None, None],
    "shop.meal.late": [False, None, None],
    "shop.at.floor": [1, None, None],
    "late key": [None, None, 1.5],
}


def test_every_source_flattens_alike(tmp_path):
    pl.DataFrame(RECORDS).write_parquet(tmp_path / "nested.parquet")
    for table in [
        read_text(tmp_path, "\n".join(map(json.dumps, RECORDS))),
        read_text(tmp_path, json.dumps({"count": 3, "results": RECORDS}, indent=2)),
        read_text(tmp_path, pd.DataFrame(RECORDS).to_csv(index=False)),
        read(pd.DataFrame(RECORDS)),
        read(tmp_path / "nested.parquet"),
    ]:
        assert table.frame.drop("tags").to_dict(as_series=False) == FLAT
        assert table.columns["tags"].kind == "list"
        assert table.objects == {"shop.meal.lunch": "shop.meal", "shop.meal.late": "shop.meal"}


def test_literals_run_no_code(tmp_path):
    trace = tmp_path / "ran"
    table = read(pl.DataFrame({"o": ["{'a': 1}", "{'a': 2}", f"{{'a': open({str(trace)!r}, 'w')}}"]}))
    assert table.frame["o.a"].to_list() == [1, 2, None]
    assert "1 cell among objects" in warnings_of(table)
    assert not trace.exists()


def test_a_dotted_key_does_not_overwrite_a_nested_one(tmp_path):
    table = read_text(tmp_path, '{"a": {"b": 1}, "a.b": 2}\n' * 2)
    assert table.frame.row(0, named=True) == {"a.b": 1, "a.b_2": 2}


def test_an_object_whose_keys_are_data_is_no_record():
    table = read(pd.DataFrame({"visits": [{f"user {row}": 1} for row in range(5000)]}))
    assert table.columns["visits"].kind == "list"


def test_half_an_emoji(tmp_path):
    assert read_text(tmp_path, '{"a": "cut \\ud83d"}\n{"a": "b"}').frame["a"].to_list() == ["cut ?", "b"]


def test_restaurants():
    table = read(RESTAURANTS)
    dataset = prepare(table, "stars", only=["attributes.*"])
    attributes = [name for name in dataset.kinds if name.startswith("attributes.")]
    rare = [name for name in attributes if name in dataset.aside]
    assert (len(attributes), len(rare)) == (34, 16)
    assert all(dataset.aside[name].startswith("rarely filled") for name in rare)
    assert len(dataset.feature_groups["attributes.GoodForMeal"]) == 4
    assert not set(attributes) & set(prepare(table, "stars", only=["attributes"], min_present=0.05).aside)

    dummies = prepare(table, "stars", only=["attributes.*"], levels=True).X
    full_bar = (table.frame["attributes.Alcohol"] == "full_bar").fill_null(False)
    assert dummies["attributes.Alcohol_full_bar"].to_list() == full_bar.to_list()
