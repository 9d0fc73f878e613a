from datetime import date, datetime

import pytest

from fewer.errors import InputError
from tests.reading.files import counts_of, read_column, read_text, warnings_of

MANY = [str(number) for number in range(1, 300)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", "12", "0,25"], [1234.5, 12, 0.25]),
        (["1 234,5", "1\xa0000", "1'000"], [1234.5, 1000, 1000]),
        (["12,34,567", "1,200"], [1234567, 1200]),
        (["$1,200.50", "-$3", "($4.25)", "$-5"], [1200.5, -3, -4.25, -5]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["12.3%", "5 %", "0.5"], [0.123, 0.05, 0.5]),
        (["−3", "4-", "+5", "１２"], [-3, -4, 5, 12]),
        (["1e-3", "2.5E+2", ".5"], [0.001, 250, 0.5]),
        (["1.5", "2,5", "3.25"], [1.5, 2.5, 3.25]),
        (["1 year", "36 years"], [1, 36]),
        (["12.5kg", "3 kg"], [12.5, 3]),
        (["1:30", "12:00:05 am", "1:00 PM"], [5400, 5, 46800]),
        (["1.5", "NA", "?", " ", "#DIV/0!", "null", "NaN", "-"], [1.5, *[None] * 7]),
        (["0.125", "1.234"], [0.125, 1.234]),
        (["TRUE", "false", "N/A"], [True, False, None]),
        (["007", "12"], ["007", "12"]),
        (["12345678901234567890", "12345678901234567891"], ["12345678901234567890", "12345678901234567891"]),
        (["None", "NA", "brick", ""], ["None", "NA", "brick", None]),
        (["Yes", "YES", "Yes", "no", "No", "No"], ["Yes", "Yes", "Yes", "No", "No", "No"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["3G", "4G", "5G"], ["3G", "4G", "5G"]),
        (["1.2.3", "1.10.2", "2.0.1"], ["1.2.3", "1.10.2", "2.0.1"]),
        (["u'free'", "'free'", "None"], ["free", "free", None]),
    ],
)
def test_cells(tmp_path, cells, expected):
    values, table = read_column(tmp_path, cells)
    assert values == expected
    assert not warnings_of(table)


@pytest.mark.parametrize(("last", "value"), [("?", None), ("2.5", 2.5), ("1,000.5", 1000.5)])
def test_the_last_row_counts(tmp_path, last, value):
    values, _ = read_column(tmp_path, MANY * 10 + [last])
    assert (values[0], values[-1]) == (1, value)


def test_a_late_leading_zero_makes_codes_only_of_cells_of_one_width(tmp_path):
    assert read_column(tmp_path, MANY[99:] * 10 + ["007"])[0][-2:] == ["299", "007"]
    assert read_column(tmp_path, MANY * 10 + ["007"])[0][-2:] == [299, 7]


def test_stray_text_among_numbers_is_named(tmp_path):
    values, table = read_column(tmp_path, [*MANY, "about 5"])
    assert values[-2:] == [299, None]
    assert "'x': 1 cell among numbers, such as 'about 5'" in warnings_of(table)
    assert read_column(tmp_path, [*MANY, "about 5"], categorical=["X"])[0][-2:] == ["299", "about 5"]


@pytest.mark.parametrize("cells", [["0", "1", "2", "3+"] * 20, ["5 kg", "11 lb"]])
def test_labels_that_are_mostly_numbers(tmp_path, cells):
    values, table = read_column(tmp_path, cells)
    assert values == cells
    assert "--numeric" in warnings_of(table)


def test_overrides(tmp_path):
    assert read_column(tmp_path, ["007", "1", "3+", "x"], numeric=["x"])[0] == [7, 1, None, None]
    with pytest.raises(InputError, match="has none"):
        read_column(tmp_path, ["a", "b"], numeric=["x"])
    with pytest.raises(InputError, match="both"):
        read_column(tmp_path, ["1"], numeric=["x"], categorical=["*"])


def test_a_number_that_fits_either_mark(tmp_path):
    values, table = read_column(tmp_path, ["1,234", "12"])
    assert values == [1234, 12]
    assert "'x': '1,234' is ambiguous" in warnings_of(table)
    assert "--decimal ','" in warnings_of(table)
    values, table = read_column(tmp_path, ["1,234", "12"], decimal=",")
    assert (values, warnings_of(table)) == ([1.234, 12], "")


@pytest.mark.parametrize(("other", "value"), [("0,5", 1200), ("0.5", 1.2)])
def test_other_columns_show_the_mark(tmp_path, other, value):
    assert read_text(tmp_path, f"a;b\n1.200;{other}\n950;1\n").frame["a"][0] == value


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%m/%d/%y",
        "%d-%b-%y",
        "%d %B %Y",
        "%d%b%Y",
        "%a %b %d 00:00:00 +0000 %Y",
        "%b %d, %Y",
        "%A, %B %d, %Y",
        "%Y年%m月%d日",
        "%Y-%m-%d 00:00:00",
    ],
)
def test_dates(tmp_path, spelling):
    days = [date(2024, 1, 2), date(1999, 12, 31), date(2024, 2, 29)]
    values, table = read_column(tmp_path, [*(day.strftime(spelling) for day in days), "NA"])
    assert (values, warnings_of(table)) == ([*days, None], "")


def test_times_and_zones(tmp_path):
    cells = ["2024-01-31T13:05:00Z", "2024-01-31 08:35:00.000-04:30", "1/31/2024 1:05 PM", "31 Jan 2024 13:05"]
    assert read_column(tmp_path, cells)[0] == [datetime(2024, 1, 31, 13, 5)] * 4


def test_months(tmp_path):
    assert read_column(tmp_path, ["2024-03", "03/2024", "Mar 2024"])[0] == [date(2024, 3, 1)] * 3


def test_day_or_month_first(tmp_path):
    cells = ["01/01/2024", "01/02/2024"]
    values, table = read_column(tmp_path, cells)
    assert values[1] == date(2024, 1, 2)
    assert "'x': '01/02/2024' is ambiguous" in warnings_of(table)
    assert "--date-order dmy" in warnings_of(table)
    values, table = read_column(tmp_path, cells, date_order="dmy")
    assert (values[1], warnings_of(table)) == (date(2024, 2, 1), "")
    assert read_column(tmp_path, cells * 500 + ["13/02/2024"])[0][1] == date(2024, 2, 1)


def test_an_impossible_date_is_named(tmp_path):
    values, table = read_column(tmp_path, ["2024-02-28"] * 20 + ["2024-02-30"])
    assert values[-1] is None
    assert counts_of(table) == {"stray text": 1}
