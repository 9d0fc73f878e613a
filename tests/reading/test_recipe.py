import json
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fewer.errors import InputError
from fewer.reading import ReadOptions, make_recipe, prepare, read, replay
from tests.reading.files import counts_of, read_text, warnings_of

FIRST = "y;price;day;zip;plan;meal\n" + "".join(
    f"{row % 2};1.{row:03},5;{row + 10}/01/2024;0{row % 3}1;{['Basic', 'Pro'][row % 2]};"
    f"{{'a': {row % 3}, 'b': {row % 4}}}\n"
    for row in range(20)
)


def recipe_for(folder, features, **options):
    dataset = prepare(read_text(folder, FIRST, "first.csv"), "y", **options)
    return json.loads(json.dumps(make_recipe(dataset, features))), dataset


def replayed(folder, recipe, text, **options):
    (folder / "next.csv").write_text(text)
    return replay(recipe, folder / "next.csv", ReadOptions(**options))


def test_the_same_file_gives_the_same_columns(tmp_path):
    recipe, dataset = recipe_for(tmp_path, ["price", "day", "zip", "plan", "meal"])
    assert_frame_equal(replay(recipe, tmp_path / "first.csv").frame, dataset.X)


def test_earlier_decisions_settle_what_a_small_file_cannot(tmp_path):
    recipe, _ = recipe_for(tmp_path, ["price", "day", "zip", "plan"])
    text = "PLAN,zip,day,price,y\nPRO,11,01/02/2024,1.234,\nTeam,555,,,\n"
    table = replayed(tmp_path, recipe, text)
    assert table.frame.rows() == [(1234, date(2024, 2, 1), "011", "Pro"), (None, None, "555", "Team")]
    assert table.frame["price"].dtype == pl.Float64
    assert counts_of(table)["new levels"] == 1
    assert replayed(tmp_path, recipe, text, decimal=".").frame["price"][0] == 1.234


@pytest.mark.parametrize("name", ["*", "^a.*$", "count", "cell", "level", "<b>$x$ [red]"])
@pytest.mark.parametrize("levels", [False, True])
@pytest.mark.parametrize(
    "cells",
    [["Red", "RED", "blue", None], ["1,5", "NA", "2", "$3"], ["1", "2", "?", "4"], ["13/01/2024", "2024-02-03"] * 2],
)
def test_names_are_never_patterns(name, levels, cells):
    frame = pl.DataFrame({"^y$": ["a", "b", "b"] * 400, name: cells * 300, "a": range(1200)})
    dataset = prepare(read(frame), "^y$", levels=levels)
    assert dataset.X.width and all(column.startswith(name) for column in dataset.X.columns)
    assert replay(make_recipe(dataset, dataset.X.columns), frame).frame.equals(dataset.X)


def test_a_frame_with_other_types(tmp_path):
    recipe, _ = recipe_for(tmp_path, ["price", "zip"])
    assert replay(recipe, pl.DataFrame({"zip": [11.0, None], "price": [None, None]})).frame.rows() == [
        (None, "011"),
        (None, None),
    ]


def test_levels(tmp_path):
    recipe, _ = recipe_for(tmp_path, ["plan_Pro"], levels=True)
    assert replayed(tmp_path, recipe, "plan,y\npro,1\nTeam,0\n,1\n").frame["plan_Pro"].to_list() == [1, 0, 0]


def test_a_key_that_no_new_record_has(tmp_path):
    recipe, _ = recipe_for(tmp_path, ["meal"])
    table = replay(recipe, pl.DataFrame({"meal": ["{'a': 1}"]}))
    assert table.frame.to_dicts() == [{"meal.a": 1, "meal.b": None}]
    assert "absent keys" in counts_of(table)


def test_a_missing_column_is_named(tmp_path):
    recipe, _ = recipe_for(tmp_path, ["price", "plan"])
    with pytest.raises(InputError, match=r"lacks the selected column 'price'\. Did you mean 'prices'"):
        replayed(tmp_path, recipe, "plan,prices\nPro,1\n")


def test_a_damaged_recipe(tmp_path):
    recipe, _ = recipe_for(tmp_path, ["price"])
    for damage in [{"columns": []}, {"outputs": ["other"]}, {"options": {"run": "this"}}]:
        with pytest.raises(InputError, match="damaged"):
            replayed(tmp_path, recipe | damage, "price\n1\n")


def test_a_small_batch_may_lack_a_key_that_was_often_absent(tmp_path):
    records = [{"y": row % 2, "size": row % 7, "shop": {"wifi": row % 3} if row % 4 else {}} for row in range(20)]
    recipe = make_recipe(prepare(read_text(tmp_path, json.dumps(records)), "y"), ["size", "shop.wifi"])
    table = replayed(tmp_path, recipe, '{"size": 3, "shop": null}')
    assert table.frame.rows() == [(3, None)]
    assert "No record has 'shop.wifi'" in warnings_of(table)
    for text in ['{"size": 3}\n' * 50, '{"shop": {"wifi": 1}}', "size,other\n3,4\n"]:
        with pytest.raises(InputError, match="lacks the selected column"):
            replayed(tmp_path, recipe, text)


def test_skipped_rows_and_a_changed_decimal_mark_are_warnings(tmp_path):
    recipe, _ = recipe_for(tmp_path, ["price", "plan"])
    assert "1 empty row" in warnings_of(replayed(tmp_path, recipe, "price,plan\n1,Pro\n,\n2,Pro\n"))
    first = "y,a,b\n" + "".join(f"{row % 2},{row}.5,{row % 5}.25\n" for row in range(20))
    recipe = make_recipe(prepare(read_text(tmp_path, first), "y"), ["a", "b"])
    assert "--decimal ','" in warnings_of(replayed(tmp_path, recipe, "a;b\n1.234;2,5\n"))


def test_options_of_the_first_run_are_named_when_they_do_not_suit(tmp_path):
    first = FIRST.replace("Pro", "Café").encode("cp1252")
    recipe = make_recipe(prepare(read_text(tmp_path, first, separator=";", encoding="cp1252"), "y"), ["plan"])
    with pytest.raises(InputError, match="--separator ';'"):
        replayed(tmp_path, recipe, "y,plan\n1,Basic\n")
    (tmp_path / "utf8.csv").write_bytes("y;plan\n1;Café\n0;Café\n".encode())
    assert "--encoding 'cp1252'" in warnings_of(replay(recipe, tmp_path / "utf8.csv"))
    pl.DataFrame({"plan": ["Café"]}).write_parquet(tmp_path / "next.parquet")
    assert not warnings_of(replay(recipe, tmp_path / "next.parquet"))
