"""Random tables, written in random dialects, read back as they were."""

import csv
import gzip
import io
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reading.files import read_text

LABELS = ["red", "dark blue", "a,b", "x;y", "p|q", 'the "best"', "two\nlines", "None", "NA", "=1+1", "<b>", "Zoë"]
NAMES = ["age", "net, total", "a;b", "Größe", "mass [kg]", "$ paid", 'the "x"', "source", "y"]

# Each column holds one cell that settles its kind and spelling, so that there is one right reading.
KINDS = {
    "whole": (st.integers(-(10**9), 10**9), 1234567),
    "decimal": (st.integers(-(10**9), 10**9).map(lambda cents: cents / 100), 1234.56),
    "date": (st.dates(date(1970, 1, 1), date(2060, 1, 1)), date(1999, 12, 31)),
    "boolean": (st.booleans(), True),
    "code": (st.integers(0, 99999).map("{:05}".format), "00123"),
    "label": (st.sampled_from(LABELS), "red"),
}

QUOTING = [
    {"quoting": csv.QUOTE_MINIMAL},
    {"quoting": csv.QUOTE_ALL},
    {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"},
]

DIALECTS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "quoting": st.sampled_from(QUOTING),
        "marks": st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ",")]),
        "money": st.sampled_from(["{}", "${}", "{} €"]),
        "date": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y"]),
        "missing": st.sampled_from(["", "NA", "?", "#N/A"]),
        "padding": st.sampled_from(["{}", " {} "]),
        "above": st.sampled_from([[], [["Survey of 2024"], []]]),
        "below": st.sampled_from([[], [[]], [[], ["Source: our records"]]]),
        "trailing": st.sampled_from([[], [""]]),
        "gzip": st.booleans(),
    }
)


@st.composite
def tables(draw):
    rows = draw(st.integers(2, 12))
    table = {}
    for position, name in enumerate(draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=6, unique=True))):
        kind = draw(st.sampled_from(list(KINDS)))
        values, telling = KINDS[kind]
        cells = draw(st.lists(values | st.none() if position else values, min_size=rows, max_size=rows))
        cells.insert(draw(st.integers(0, rows)), telling)
        table[name] = (kind, cells)
    return table


def spelled(kind, value, dialect):
    if value is None:
        return "" if kind in ("code", "label") else dialect["missing"]
    if kind in ("whole", "decimal"):
        digits = f"{value:,}" if kind == "whole" else f"{value:,.2f}"
        return dialect["money"].format(digits.translate(dict(zip(b",.", dialect["marks"], strict=True))))
    return value.strftime(dialect["date"]) if kind == "date" else str(value)


def written(table, dialect):
    columns = [[name, *(spelled(kind, cell, dialect) for cell in cells)] for name, (kind, cells) in table.items()]
    rows = [[*map(dialect["padding"].format, row), *dialect["trailing"]] for row in zip(*columns, strict=True)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=dialect["separator"], lineterminator="\n", **dialect["quoting"])
    writer.writerows([*dialect["above"], *rows, *dialect["below"]])
    data = text.getvalue().replace("\n", dialect["line_end"]).encode(dialect["encoding"])
    return gzip.compress(data) if dialect["gzip"] else data


@settings(derandomize=True, deadline=None, max_examples=300)
@given(tables(), DIALECTS)
def test_round_trip(table, dialect):
    with TemporaryDirectory() as folder:
        frame = read_text(Path(folder), written(table, dialect)).frame
    assert frame.to_dict(as_series=False) == {name: cells for name, (_, cells) in table.items()}
