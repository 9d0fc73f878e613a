import subprocess
import sys
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fewer import InputError
from fewer.api.writing import write_frame, write_text
from fewer.reading import read


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx", "new/out.parquet"])
def test_written_files_read_back(tmp_path, name):
    frame = pl.DataFrame({"price": [1.5, None], "plan": ["a,b", 'say "x"'], "day": [date(2024, 1, 31), None]})
    write_frame(frame, tmp_path / name)
    assert_frame_equal(read(tmp_path / name).frame, frame)


def test_a_lone_missing_value_is_no_blank_line(tmp_path):
    write_frame(pl.DataFrame({"x": [1, None, 2]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == 'x\n1\n""\n2\n'


def test_nothing_is_replaced_unasked(tmp_path):
    path, link, frame = tmp_path / "in.csv", tmp_path / "link.csv", pl.DataFrame({"x": [1]})
    path.write_text("old")
    link.hardlink_to(path)
    with pytest.raises(InputError, match="is an input"):
        write_frame(frame, link, inputs=[frame, "-", path], overwrite=True)
    with pytest.raises(InputError, match="already exists"):
        write_frame(frame, path)
    with pytest.raises(InputError, match="which format"):
        write_frame(frame, tmp_path / "out.xls")
    assert path.read_text() == "old"
    write_frame(frame, path, overwrite=True)
    assert path.read_text() == "x\n1\n"


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(frame, path, **options):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(pl.DataFrame, "write_csv", fill_the_disk)
    with pytest.raises(InputError, match="No space"):
        write_frame(pl.DataFrame({"x": [1]}), tmp_path / "out.csv", overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_file_on_standard_input_is_not_written_over(tmp_path):
    path = tmp_path / "only-copy.csv"
    path.write_text("a\n1\n")
    code = (
        "import sys, polars, fewer.api.writing as w; "
        "w.write_frame(polars.DataFrame(), sys.argv[1], inputs=['-'], overwrite=True)"
    )
    with path.open() as file:
        run = subprocess.run(
            [sys.executable, "-c", code, path], stdin=file, capture_output=True, text=True, check=False
        )
    assert "is an input" in run.stderr
    assert path.read_text() == "a\n1\n"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def chunks():
        yield "half"
        raise OSError(28, "No space left on device")

    write_text(tmp_path / "file", ["whole"])
    with pytest.raises(InputError, match="No space"):
        write_text(tmp_path / "file", chunks())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]
