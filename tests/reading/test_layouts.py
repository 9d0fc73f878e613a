"""Quoted cells, aligned columns, blocks of rows and merged cells."""

import csv
import io

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from fewer.reading import ReadOptions, read
from fewer.reading.formats.delimited import read_delimited
from tests.reading.files import counts_of, read_text, warnings_of

PIECES = ["ab", "7", " ", ",", ", ", ";", "|", "\t", '"', '""', "\n", "\\", "#", ": ", "x,y,z\n", "  "]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.integers(1, 3).flatmap(
        lambda width: st.lists(
            st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), min_size=width, max_size=width),
            min_size=1,
            max_size=6,
        )
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    st.booleans(),
)
def test_what_the_csv_module_writes_reads_back(texts, separator, quoting, text_first):
    rows = [["n", *"abc"[: len(texts[0])]], *([number, *row] for number, row in enumerate(texts))]
    rows = [row[::-1] for row in rows] if text_first else rows
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
    cells = read_delimited(file.getvalue(), ReadOptions())
    found = [[(cell or "").strip() for cell in row] for row in [cells.frame.columns, *cells.frame.rows()]]
    assert found == [[str(cell).strip() for cell in row] for row in rows]
    assert not {"stray quotes", "ragged rows"} & counts_of(cells).keys()


def test_one_column_whose_separators_are_quoted(tmp_path):
    assert read_text(tmp_path, 'tags\n"a,b;c"\n"d,e;f"\n"g,h;i"\n').frame["tags"].to_list() == [
        "a,b;c",
        "d,e;f",
        "g,h;i",
    ]


def test_one_column_with_a_separator_here_and_there(tmp_path):
    assert read_text(tmp_path, "tags\nb;c\nd;e;f\ng\nh\n").frame["tags"].to_list() == ["b;c", "d;e;f", "g", "h"]


def test_quoted_cells_that_outlast_the_sample(tmp_path):
    letter = "Dear all; one, two; three\n" * 3000
    table = read_text(tmp_path, "n,letter\n" + "".join(f'{n},"{letter}"\n' for n in range(5)))
    assert table.frame.rows() == [(n, letter.strip()) for n in range(5)]


@pytest.mark.parametrize("header", ["", "span   load  bridge\n", "span   load\tbridge\n"])
def test_spaces_and_tabs_align_one_table(tmp_path, header):
    text = header + "".join(f'{n + 0.5:<7}{n * 3}\t"old mill {n}"\n' for n in range(8))
    rows = read_text(tmp_path, text, header=bool(header)).frame.rows()
    assert rows == [(n + 0.5, n * 3, f"old mill {n}") for n in range(8)]


@pytest.mark.parametrize("name", ["Ann Lee", "Ann  Lee", "Ann   "])
def test_spaces_inside_cells_between_tabs(tmp_path, name):
    assert read_text(tmp_path, "name\tage\n" + f"{name}\t31\n" * 30).frame.columns == ["name", "age"]


HEADER, NORTH, SOUTH = "crop,area,yield,rain\n", "oats,1,2,3\nrye,4,5,6\noats,7,8,9\n", "rye,2,4,6\nflax,1,3,5\n"
BLOCKS = {
    "after a gap": f"{HEADER}North,,,\n{NORTH},,,\nSouth,,,\n{SOUTH}",
    "unpadded": f"{HEADER}North\n{NORTH}\nSouth\n\n{SOUTH}",
    "over each header": f"North\n{HEADER}{NORTH}South\n{HEADER}{SOUTH}",
    "of several lines": f"{HEADER}{NORTH}\nFarm report\nRegion:,South\n\n{HEADER}{SOUTH}",
    "with totals": f"North\n{HEADER}{NORTH}Total,12,15,18\n\nSouth\n{HEADER}{SOUTH}Total,3,7,11\n",
    "as notes": f"{HEADER}{NORTH}Region: South,,,\n{SOUTH}",
}


@pytest.mark.parametrize("form", BLOCKS)
def test_titles_between_blocks_are_no_rows(tmp_path, form):
    table = read_text(tmp_path, BLOCKS[form])
    assert table.frame.equals(read_text(tmp_path, HEADER + NORTH + SOUTH).frame)
    assert [notice.topic for notice in table.notices if notice.warning] == ["block titles"]


def test_words_among_figures_are_titles_without_a_gap(tmp_path):
    table = read_text(tmp_path, "year,a,b\nBefore,,\n2020,1,2\n2021,3,4\nAfter,,\n2022,5,6\n2023,,\n2024,7,8\n")
    assert table.frame["year"].to_list() == [2020, 2021, 2022, 2023, 2024]


@pytest.mark.parametrize(
    "rows",
    [
        f"{NORTH}hemp,,,\n{SOUTH}",
        f"{NORTH}\nrye,,,\n{SOUTH}",
        f"{NORTH}hemp,,,\n{SOUTH}".replace("\n", "\n\n"),
        f"{NORTH}Total,1,1,1\n{SOUTH}".replace("oats,1,2,3\n", "Total,1,2,3\n\n"),
    ],
)
def test_rows_that_only_resemble_breaks_stay(tmp_path, rows):
    assert read_text(tmp_path, HEADER + rows).frame.height == 6


def test_merged_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "farm.xlsx") as book:
        sheet = book.add_worksheet()
        for area, value in {"B2:E3": "Harvest", "B4:B5": "farm", "C4:E4": "Tonnes", "B12:E13": "Source: us"}.items():
            sheet.merge_range(area, value)
        sheet.merge_range("B6:B8", "Hill")
        sheet.merge_range("B9:B10", "Dale")
        sheet.merge_range("B11:C11", "Total")
        sheet.write_row("D11", [30, 40])
        sheet.write_row("C5", ["oats", "rye", "flax"])
        sheet.merge_range("D6:E7", 2.5)
        sheet.write_column("C6", [1, 2, 3, 4, 5])
        sheet.write_column("D8", [7, None, 9])
        sheet.write_column("E8", [6, 6, 8])
    table = read(tmp_path / "farm.xlsx")
    assert table.frame.to_dict(as_series=False) == {
        "farm": ["Hill", "Hill", "Hill", "Dale", "Dale"],
        "oats": [1, 2, 3, 4, 5],
        "rye": [2.5, 2.5, 7, None, 9],
        "flax": [2.5, 2.5, 6, 6, 8],
    }
    assert not warnings_of(table)
