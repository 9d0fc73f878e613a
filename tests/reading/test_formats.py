"""However a table was saved, it reads as the clean file does."""

import gzip
import io
import json
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from fewer.errors import InputError
from fewer.reading import ReadOptions, read
from tests.reading.files import counts_of, read_text, warnings_of

CLEAN = """city,joined,amount,visits,zip
Zürich,2024-01-15,1234.5,12,01234
Málaga,2024-02-23,-87.25,3,75001
Zürich,2023-12-28,,45,00501
Orléans,2024-03-19,3.5,7,29001
Málaga,2024-11-21,0.75,0,08001
Orléans,2022-07-14,999.99,8,75002
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
EXPECTED = pl.read_csv(CLEAN.encode(), schema_overrides={"zip": pl.String, "joined": pl.Date})

SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Visits, by city\n\n" + CLEAN,
    "padded title": "Visits,,,,\nExported:,2024-05-01,,,\n,,,,\n" + CLEAN,
    "long comment": "# made by a, b, c, d, e and f, in May\n" + CLEAN,
    "group names": "Who,,What,,Where\n" + CLEAN,
    "units row": HEADER + ",,EUR,per year,\n" + BODY,
    "rule": HEADER + "----,----,----,----,---\n" + BODY,
    "empty rows": HEADER + ROWS[0] + "\n,,,,\n   \n" + "".join(ROWS[1:]) + ",,,,\n\n",
    "repeated header": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "total": CLEAN + "Total,,2151.49,75,\n",
    "subtotals": HEADER + ROWS[0] + "Zürich Total,,1234.5,12,\n" + "".join(ROWS[1:]) + "Grand Total,,2151.49,75,\n",
    "bare total": CLEAN + ",,2151.49,75,\n",
    "notes": CLEAN + "\nSource: survey, wave 1, 2, 3, 4, 5 and 6\n* provisional\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": HEADER + BODY.replace("\n", ",\n"),
    "margin": "".join(f",{line}" for line in [HEADER, *ROWS]),
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",", '", "').replace("\n", '"\n"').join(['"', ""])[:-1],
    "aligned by spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "json": EXPECTED.write_json(),
    "json lines": EXPECTED.write_ndjson(),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_forms(tmp_path, form):
    table = read_text(tmp_path, SAVED[form], "table.data")
    assert_frame_equal(table.frame, EXPECTED)
    assert not warnings_of(table)


@pytest.mark.parametrize("orient", ["records", "split", "columns", "index", "table"])
def test_json_as_pandas_writes_it(tmp_path, orient):
    frame = pd.DataFrame({"a": [1.5, 2.5, 4.0], "b": ["x", "y", "x"]})
    table = read_text(tmp_path, frame.to_json(orient=orient), "table.json")
    assert table.frame.select("a", "b").rows() == [(1.5, "x"), (2.5, "y"), (4.0, "x")]


def test_gbk_and_a_stated_encoding(tmp_path):
    text = "城市,年龄,是否流失\n北京,31,是\n上海,45,否\n广州,28,否\n"
    table = read_text(tmp_path, text.encode("gbk"))
    assert table.frame["城市"].to_list() == ["北京", "上海", "广州"]
    assert "encoding" in counts_of(table)
    assert read_text(tmp_path, "a,b\nŁódź,1\n".encode("cp1250"), encoding="cp1250").frame["a"][0] == "Łódź"


def test_a_late_accent(tmp_path):
    table = read_text(tmp_path, "a,b\n" + "plain,1\n" * 50_000 + "Zoë,2\n")
    assert table.frame["a"][-1] == "Zoë"


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert_frame_equal(read("-").frame, EXPECTED)


def test_parquet_and_frames(tmp_path):
    EXPECTED.write_parquet(tmp_path / "table [1].pq")
    for source in [tmp_path / "table [1].pq", EXPECTED, EXPECTED.lazy(), EXPECTED.to_arrow()]:
        assert_frame_equal(read(source).frame, EXPECTED)


def test_pandas_types():
    frame = pd.DataFrame(
        {
            0: np.array([1, np.nan, 3], dtype=np.float16),
            "nullable": pd.array([1, None, 3], dtype="Int64"),
            "declared": pd.Categorical([1, 2, None]),
            "mixed": [1, " ", "2.5"],
            "flag": pd.array([True, None, False]),
            "waited": pd.to_timedelta([1, 2, None], unit="m"),
            "born": pd.array([date(2024, 1, 1), None, None], dtype="date32[pyarrow]"),
            "sparse": pd.arrays.SparseArray([0.0, 0.0, 2.5]),
        },
        index=pd.date_range("2024-01-01", periods=3, tz="UTC", name="day"),
    )
    table = read(frame)
    assert table.frame.drop("day", "born").rows() == [
        (1, 1, "1", 1, True, 60, 0),
        (None, None, "2", None, None, 120, 0),
        (3, 3, None, 2.5, False, None, 2.5),
    ]
    assert [table.columns[name].kind for name in ["declared", "day", "born"]] == ["category", "date", "date"]


def test_float32_is_neither_copied_nor_widened():
    frame = pl.DataFrame({"x": np.arange(1000, dtype=np.float32)})
    assert np.shares_memory(read(frame).frame["x"].to_numpy(), frame["x"].to_numpy())


def test_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("About").write_column(0, 0, ["Notes", "draft"])
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "Visits by city")
        for row, cells in enumerate([EXPECTED.columns, *EXPECTED.rows(), ["Total", None, 2151.49, 75]], 2):
            sheet.write_row(row, 1, cells)
        sheet.write_formula(5, 3, "=1/0", None, "#DIV/0!")
    assert_frame_equal(read(path).frame, EXPECTED)
    assert "--sheet" in warnings_of(read(path))
    assert read(path, ReadOptions(sheet="about")).frame.rows() == [("draft",)]
    with pytest.raises(InputError, match="'About', 'Data'"):
        read(path, ReadOptions(sheet="3"))


def test_repairs_are_counted(tmp_path):
    table = read_text(tmp_path, "Visits\n" + HEADER + "\n\n" + BODY + "Total,,2151.49,75,\n")
    assert counts_of(table) == {"title rows": 1, "empty rows": 2, "footer rows": 1, "codes": 3}


@pytest.mark.parametrize(
    "text",
    [
        "rating,score\nGood,1\nPoor,2\nGood,3\nAverage,4\n",
        "scope,score\nTotal,1\nPart,2\nPart,3\nTotal,4\n",
        "name,a,b\nAnn Lee,1,2\nBo Park,3,4\nCy Roe,5,6\nDi Fox,,\n",
        "text,label\nRe: one thing,1\nRe: two things,0\nRe: and a third thing,1\nRe: the last one here,\n",
        "source,a,b\nweb,1,2,\nshop,3,4,\nweb,5,6,\nshop,7,8,\n",
        "name,a,b\nAnn,NA,NA\nBo,3,4\nCy,5,6\nDi,7,8\n",
        'size,n\n5" disk,1\n3" disk,2\n"two\nlines",3\nnone,4\n',
    ],
)
def test_rows_that_only_resemble_titles_and_notes_stay(tmp_path, text):
    frame = read_text(tmp_path, text).frame
    assert (frame.height, frame.columns) == (4, text.partition("\n")[0].split(","))


def test_row_names_without_a_heading(tmp_path):
    for header in ["a,b", ",a,b"]:
        table = read_text(tmp_path, header + "\nr1,1,2\nr2,3,4\n")
        assert table.frame.to_dict(as_series=False) == {"column_1": ["r1", "r2"], "a": [1, 3], "b": [2, 4]}
        assert ("row name" in warnings_of(table)) == (header == "a,b")


def test_no_header(tmp_path):
    assert "--no-header" in warnings_of(read_text(tmp_path, BODY))
    table = read_text(tmp_path, BODY, header=False)
    assert table.frame.rows() == EXPECTED.rows()
    assert table.frame["column_2"][0] == date(2024, 1, 15)
    assert not warnings_of(read_text(tmp_path, "land,2020,2021,2022,2023\nA,1,5,2,3\nB,4,2,6,1\n"))


def test_duplicate_names(tmp_path):
    table = read_text(tmp_path, "a,a,a_2\n1,2,3\n")
    assert table.frame.to_dicts() == [{"a": 1, "a_3": 2, "a_2": 3}]
    assert "'a_3'" in warnings_of(table)


def test_short_rows_are_kept_and_named(tmp_path):
    table = read_text(tmp_path, "a,b,c\n1,2,\n4,5\n7,8,9\n")
    assert table.frame.rows() == [(1, 2, None), (4, 5, None), (7, 8, 9)]
    assert "1 row with fewer than 3 cells, first on line 3" in warnings_of(table)


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth + "\n"


BAD = {
    "empty": (b"", "empty"),
    "blank": (" \n\n", "empty"),
    "only separators": (",,\n,,\n", "empty"),
    "header alone": ("a,b\n", "header but no rows"),
    "binary": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "binary"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:40], "damaged"),
    "cut parquet": (b"PAR1" + bytes(50), "damaged"),
    "cut workbook": (b"PK\x03\x04" + bytes(50), "workbook"),
    "long row": ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells.*'5'.*--separator"),
    "open quote": ('a,b\n1,2\n"3,4\n5,6\n7,8\n', "Line 3 opens a quote"),
    "late closing quote": ('a,b,c\n1,"2,3\n4,5,6"\n7,8,9\n', "Line 2 opens a quote"),
    "long cell": ("a,b\n1," + "x" * 1_000_001, "1,000,000 characters"),
    "late long cell": ("a,b\n" + "1,x\n" * 200 + "1," + "x" * 1_000_001, "1,000,000 characters"),
    "too wide": ("a," * 1_000_001 + "\n", "1,000,000 columns"),
    "cut json": ('{"a": 1}\n{"a": ', "line 2"),
    "not records": ('{"a": 1}\n[1]', "Record 2"),
    "deep": (nested(40) * 2, "32 levels"),
    "very deep": (nested(100_000), "32 levels"),
    "keys that are data": ("\n".join(json.dumps({f"k{i}": 1}) for i in range(30_000)), "different keys"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_gets_one_line(tmp_path, case):
    content, message = BAD[case]
    with pytest.raises(InputError, match=message) as raised:
        read_text(tmp_path, content)
    assert "\n" not in str(raised.value)


def test_bad_sources_and_options(tmp_path):
    for source, message in [(tmp_path / "absent.csv", "absent.csv"), (tmp_path, "Cannot read"), ([1], "list")]:
        with pytest.raises(InputError, match=message):
            read(source)
    for option in ["separator", "encoding", "decimal", "date_order"]:
        with pytest.raises(InputError, match=f"--{option.replace('_', '-')}"):
            read_text(tmp_path, CLEAN, **{option: "nonsense"})


@pytest.mark.parametrize("decimal", [None, ","])
def test_real_numbers_are_never_taken_for_thousands(tmp_path, decimal):
    rows = [[1.234, "1,5"], ["n/a", "2,25"], [12.125, "3,5"]]
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([[400.125, "b"], *rows]):
            sheet.write_row(row, 0, cells)
    (tmp_path / "rows.json").write_text(json.dumps([{"400.125": a, "b": b} for a, b in rows]))
    for name in ["book.xlsx", "rows.json"]:
        frame = read(tmp_path / name, ReadOptions(decimal=decimal)).frame
        assert frame.to_dict(as_series=False) == {"400.125": [1.234, None, 12.125], "b": [1.5, 2.25, 3.5]}


def test_a_point_before_three_digits_is_named_unless_other_columns_bear_it_out(tmp_path):
    assert "--decimal ','" in warnings_of(read_text(tmp_path, "a,b\n1.234,1\n987,2\n"))
    assert not warnings_of(read_text(tmp_path, "a,b\n1.234,1.5\n987,2\n"))
    assert "thousands" in counts_of(read_text(tmp_path, "a;b\n1.234;1\n2,5;2\n"))


def test_an_option_for_another_format_is_a_warning(tmp_path):
    assert "Ignored --sheet," in warnings_of(read_text(tmp_path, CLEAN, sheet="Data", separator=","))
    assert "Ignored --no-header," in warnings_of(read_text(tmp_path, '{"a": 1}', header=False, encoding="utf-8"))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"say \"hi\" twice"', 'say "hi" twice'),
        (r'"5\""', '5"'),
        (r'"a \"b, c\" d"', 'a "b, c" d'),
        (r'"\"C:\\\" or D:\x"', r'"C:\" or D:\x'),
        (r'"C:\data\"', "C:\\data\\"),
        (r'"""a \""b\"""""', r'"a \"b\""'),
        ('a "b" c', 'a "b" c'),
    ],
)
def test_quotes_may_be_escaped_by_backslashes(tmp_path, written, meant):
    table = read_text(tmp_path, f'n,text,y\n1,"plain",2\n2,{written},3\n3,"x",4\n')
    assert table.frame["text"].to_list() == ["plain", meant, "x"]
    assert not warnings_of(table)


def test_quotes_that_are_not_escaped_at_all_get_a_warning(tmp_path):
    table = read_text(tmp_path, 'n,text\n1,"plain"\n2,"say "hi" twice"\n')
    assert "not doubled, first on line 3" in warnings_of(table)
