"""Formats that declare their columns: ARFF, Stata, SPSS and SAS."""

import io
import sys
from datetime import date, datetime

import pandas as pd
import polars as pl
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io.arff import loadarff

from fewer.errors import InputError
from fewer.reading import Column, ReadOptions, read
from fewer.reading.formats.arff import read_arff
from fewer.reading.sources import load
from tests.reading.files import read_text, warnings_of

HEAD = """% Hives, 100% invented
@RELATION 'bee hives'

@attribute 'mass, kg' REAL % weighed
@attribute\t"queen's age"\tinteger
@Attribute site{ field, 'old wood', "50%, shade", '?'}
@attribute note string
@attribute seen date "dd/MM/yyyy"
@DATA
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_arff_dense_and_sparse(tmp_path, line_end):
    rows = """1.250,2,field,calm,01/02/2024
% moved in May
?, 3 , 'old wood' ,'it\\'s büsy, {very}',? % guessed
2.125\t1\t"50%, shade"\t?\t"03/02/2024"
{0 3.375, 2 '?', 3 'a, b'}
{}
"""
    table = read_text(tmp_path, (HEAD + rows).replace("\n", line_end))
    assert table.frame.to_dict(as_series=False) == {
        "mass, kg": [1.25, None, 2.125, 3.375, 0],
        "queen's age": [2, 3, 1, 0, 0],
        "site": ["field", "old wood", "50%, shade", "?", "field"],
        "note": ["calm", "it's büsy, {very}", None, "a, b", None],
        "seen": [date(2024, 2, 1), None, date(2024, 2, 3), None, None],
    }
    assert not warnings_of(table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1,2,field,a,?\n1,2,field,a\n", "Line 11.*5 values"),
        (HEAD + "1,2,field,a,?,{3}\n", "Line 10.*5 values"),
        (HEAD + "{0 1, 5 2}\n", "Line 10 has ' ?5 2'"),
        (HEAD + "{0 1}, {3}\n", "Line 10"),
        (HEAD.replace("string", "relational"), "Line 7.*relational"),
        (HEAD.replace("@DATA", "1,2,field,a,?"), "Line 9.*@data"),
        (HEAD, "no rows"),
    ],
)
def test_bad_arff_names_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text)


def test_arff_agrees_with_scipy(tmp_path):
    text = "@relation r\n@attribute x numeric\n@attribute k {0,1,2}\n@attribute t date 'yyyy-MM-dd HH:mm'\n@data\n"
    text += "".join(f"{n / 8},{n % 3},'2024-03-{n + 1:02} 10:30'\n" for n in range(20))
    table, (theirs, _) = read_text(tmp_path, text), loadarff(io.StringIO(text))
    assert table.frame.rows() == [(x, k.decode(), t) for x, k, t in theirs.tolist()]
    assert table.columns["k"].kind == "category"


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(*[st.text("a1 ,%{}?'\"\\\t\n", max_size=5)] * 2), min_size=1, max_size=4), st.booleans())
def test_any_arff_string_reads_back(rows, sparse):
    def line(row):
        cells = ["'" + cell.translate({92: r"\\", 39: r"\'", 10: r"\n", 9: r"\t"}) + "'" for cell in row]
        return f"{{0 {cells[0]},1 {cells[1]}}}" if sparse else ",".join(cells)

    head = "@relation r\n@attribute a string\n@attribute b string\n@data\n"
    assert read_arff(head + "\n".join(map(line, rows))).frame.rows() == rows


SURVEY = pd.DataFrame(
    {
        "tenure": [1.0, 2.0, 9.0, 1.0],
        "trust": [0.0, 4.0, 10.0, 9.0],
        "town": ["Ayr", "", "Ely", "Ayr"],
        "asked": [date(2024, 5, day) for day in (1, 2, 3, 4)],
    }
)
LABELS = {"tenure": {1: "owns", 2: "rents", 9: "refused"}, "trust": {0: "none", 10: "full"}}


@pytest.fixture(params=["sav", "zsav", "dta 8", "dta 15"])
def survey(request, tmp_path):
    path = tmp_path / "survey"
    if "sav" in request.param:
        options = {"missing_ranges": {"tenure": [9]}, "compress": request.param == "zsav"}
        pyreadstat.write_sav(SURVEY, path, variable_value_labels=LABELS, **options)
    else:
        options = {"missing_user_values": {"tenure": ["a"]}, "version": int(request.param[4:])}
        pyreadstat.write_dta(SURVEY.assign(tenure=[1, 2, "a", 1]), path, variable_value_labels=LABELS, **options)
    return path


def test_labels_name_categories_and_leave_scales_alone(survey):
    assert read(survey).frame.to_dict(as_series=False) == {
        "tenure": ["owns", "rents", None, "owns"],
        "trust": [0, 4, 10, 9],
        "town": ["Ayr", None, "Ely", "Ayr"],
        "asked": SURVEY["asked"].tolist(),
    }
    assert read(survey, ReadOptions(numeric="ten*")).frame["tenure"].to_list() == [1, 2, None, 1]


def test_an_earlier_file_settles_codes_or_labels(survey):
    frame = load(survey, ReadOptions(), {"tenure": Column("number"), "trust": Column("category")}).frame
    assert frame.select("tenure", "trust").rows() == [(1, "none"), (2, "4"), (None, "full"), (1, "9")]


def test_a_cut_survey_is_refused(survey):
    survey.write_bytes(survey.read_bytes()[:300])
    with pytest.raises(InputError, match="damaged"):
        read(survey)


def test_sas_transport(tmp_path):
    frame = pl.DataFrame({"dose": [1.5, None], "arm": ["A", "B"], "at": [datetime(2024, 1, 2, 3, 4), None]})
    pyreadstat.write_xport(frame, tmp_path / "trial")
    assert read(tmp_path / "trial").frame.rows() == frame.rows()


def test_without_the_extra(tmp_path, monkeypatch):
    SURVEY[["trust"]].to_stata(tmp_path / "survey")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"Stata.*fewer\[stats\]"):
        read(tmp_path / "survey")
