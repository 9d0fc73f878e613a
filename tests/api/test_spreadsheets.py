"""What `apply` writes is safe to open, and reads back as it was."""

import csv
import json
import warnings
import zipfile
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import fewer
from fewer.api.provenance import data_hash
from fewer.api.writing import write_frame
from fewer.reading import ReadOptions, prepare, read, replay
from fewer.reading.recipe import make_recipe
from fewer.reading.sources import load

RISKY = ["=A1", "+A1", "-A1", "@A1", "'=A1", "''-1", "{=A1}", "<r>&</r>", "mailto:a", "'tis", "-5", "a;=A1"]


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.tsv", "\t")])
def test_formulas_are_escaped_counted_and_restored(tmp_path, name, separator):
    frame = pl.DataFrame({"=name": RISKY, "level": ["=x", "y"] * 6, "change": [-1.5, 2.0] * 6})
    with pytest.warns(UserWarning, match="before 13 cells"):
        write_frame(frame.cast({"level": pl.Categorical}), tmp_path / name)
    rows = list(csv.reader((tmp_path / name).read_text().splitlines(), delimiter=separator))
    assert {cell for row in rows for cell in row if cell[0] in "=+-@"} == {"-1.5", "-5"}
    assert_frame_equal(read(tmp_path / name).frame, frame)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.lists(st.text("'=-+@1a ;,\"\t\n", min_size=1, max_size=4).filter(str.strip), max_size=5), st.booleans())
def test_any_text_reads_back(texts, alone):
    frame = pl.DataFrame({"'-t": ["plain", *texts, "plain"]})
    frame = frame if alone else frame.with_row_index().cast(pl.String)
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        write_frame(frame, Path(folder, "out.csv"))
        found = load(Path(folder, "out.csv"), ReadOptions()).frame
    assert_frame_equal(*(each.select(pl.all().str.strip_chars()) for each in (found, frame)))


def test_signs_in_single_quotes_are_no_escapes(tmp_path):
    (tmp_path / "in.csv").write_text("n,sign\n1,'+'\n2,'-'\n")
    assert read(tmp_path / "in.csv").frame["sign"].to_list() == ["+", "-"]


def test_a_workbook_holds_text_as_text(tmp_path):
    frame = pl.DataFrame({"=name": RISKY, "=NAME": [-1.125, None] * 6, "ok": [True, False] * 6})
    write_frame(frame, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
    assert b"</f>" not in sheet and b"hyperlink" not in sheet
    assert_frame_equal(read(tmp_path / "out.xlsx").frame, frame)


def test_a_workbook_reads_as_the_csv_file_does(tmp_path):
    frame = pl.DataFrame(
        {
            "key": [2**60 + 1, 2**60 + 2],
            "zip": ["00501", "10001"],
            "born": [date(1850, 1, 2), date(1990, 3, 4)],
            "sent": [datetime(2024, 1, 2, 3, 4, 5), None],
            "zoned": [datetime(2024, 1, 2, 3, tzinfo=UTC), None],
            "small": pl.Series([0.1, 0.25], dtype=pl.Float32),
        }
    )
    for name in ("out.csv", "out.xlsx"):
        write_frame(frame, tmp_path / name)
    assert_frame_equal(read(tmp_path / "out.xlsx").frame, read(tmp_path / "out.csv").frame)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": pl.int_range(2**20, eager=True)}, "1,048,575 rows"),
        ({str(n): [1] for n in range(2**14 + 1)}, "16,384 columns"),
        ({"essay": ["x" * 2**15]}, "32,767 characters.*'essay'"),
        ({"tags": [[1]]}, "'tags'"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, columns, message):
    with pytest.raises(fewer.InputError, match=message):
        write_frame(pl.DataFrame(columns), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_an_input_folder_gains_no_part_and_is_hashed_by_its_parts(tmp_path):
    frame = pl.DataFrame({"x": [1]})
    frame.write_parquet(tmp_path / "0.parquet")
    before = data_hash(str(tmp_path), frame)
    for name in ("0.parquet", "new/1.parquet"):
        with pytest.raises(fewer.InputError, match="input folder"):
            write_frame(frame, tmp_path / name, inputs=[tmp_path], overwrite=True)
    write_frame(frame, tmp_path / "out.csv", inputs=[tmp_path])
    assert data_hash(str(tmp_path), frame) == before
    pl.DataFrame({"x": [2]}).write_parquet(tmp_path / "0.parquet")
    assert data_hash(str(tmp_path), frame) != before


@pytest.mark.parametrize("cause", [None, "max_time", "interrupted"])
def test_a_result_that_was_cut_short_warns(tmp_path, cause):
    result = json.loads(Path(__file__).with_name("result-format-1.json").read_text())
    (tmp_path / "result.json").write_text(json.dumps(result | {"cut_short": cause}))
    with warnings.catch_warnings(record=True, action="always") as caught:
        fewer.apply(tmp_path, pl.DataFrame(dict.fromkeys(result["reading"]["columns"], (1, 2))), tmp_path / "a.parquet")
    assert any("cut short" in str(each.message) for each in caught) == bool(cause)


@pytest.mark.parametrize(("cell", "written"), [("3", "3"), ("3.0", "3"), ("3.5", "3.5"), ("1e30", "1e+30")])
def test_a_gap_leaves_whole_numbers_whole(tmp_path, cell, written):
    first = pl.DataFrame({"n": [1, 3, 8] * 10, "x": [0.5, 2.0] * 15, "y": ["a", "b"] * 15})
    recipe = make_recipe(prepare(read(first), "y"), ["n", "x"])
    (tmp_path / "next.csv").write_text(f"n,x\n,2\n{cell},2\n")
    write_frame(replay(recipe, tmp_path / "next.csv").frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == f"n,x\n,2.0\n{written},2.0\n"
