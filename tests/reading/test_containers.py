"""Archives, Feather files and folders of parts."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from fewer.errors import InputError
from fewer.reading import read
from fewer.reading.formats import archives
from tests.reading.files import counts_of, read_text, warnings_of

TABLE = pl.DataFrame({"depth": [0.5, None, 7.25, 3.5], "soil": ["clay", "löss", "clay", "sand"], "n": [4, 1, 0, 9]})
CSV = TABLE.write_csv().encode()


def saved(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


PACKED = {
    "bz2": bz2.compress(CSV),
    "bz2 in two streams": bz2.compress(CSV[:20]) + bz2.compress(CSV[20:]),
    "xz": lzma.compress(CSV),
    "zip": zipped({"soil.csv": CSV}),
    "zip from a Mac": zipped({"a/": "", "a/soil.csv": CSV, "__MACOSX/a/._soil.csv": "x", "a/.DS_Store": "x"}),
    "zip with documents": zipped({"README.txt": "Soil", "soil.data": CSV, "soil.names": "depth"}),
    "zipped workbook": zipped({"soil.xlsx": saved(TABLE.write_excel)}),
    "zipped Parquet": zipped({"soil": saved(TABLE.write_parquet)}),
    "zipped JSON": zipped({"soil.json": TABLE.write_json()}),
    "tar": tarred({"./soil.csv.gz": gzip.compress(CSV), "./LICENSE": b"free"}),
    "Feather": saved(TABLE.write_ipc, compression="lz4"),
    "Arrow stream": saved(TABLE.write_ipc_stream),
}


@pytest.mark.parametrize("form", PACKED)
def test_packed_tables(tmp_path, form):
    table = read_text(tmp_path, PACKED[form], "download")
    assert_frame_equal(table.frame, TABLE)
    assert not warnings_of(table)


@pytest.mark.parametrize("form", ["bz2", "xz", "zip", "tar", "Feather", "Arrow stream"])
def test_a_download_that_broke_off(tmp_path, form):
    with pytest.raises(InputError, match="damaged"):
        read_text(tmp_path, PACKED[form][: len(PACKED[form]) * 2 // 3])


def test_archives_without_one_table(tmp_path):
    locked = bytearray(PACKED["zip"])
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    for content, message in [
        (zipped({"train.csv": CSV, "licenses.csv": CSV}), "2 files.*'train.csv', 'licenses.csv'"),
        (tarred({"a.csv": CSV, "b.csv": CSV}), "2 files"),
        (zipped({}), "no table"),
        (bytes(locked), "password"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(CSV)))), "3 times"),
    ]:
        with pytest.raises(InputError, match=message):
            read_text(tmp_path, content)


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lzma.compress]
    + [lambda data, name=name: zipped({name: data}) for name in ["a.csv", "[Content_Types].xml"]],
)
def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(archives, "ANY_FILE_MAY_UNPACK_TO", 10**6)
    with pytest.raises(InputError, match="over 1 MB"):
        read_text(tmp_path, pack(b"ab\n" * 400_000))


@pytest.mark.parametrize("name", ["PAR1", "BZh9", "FEA1", "PK", "$FL2", "@relation"])
def test_a_header_may_start_like_a_signature(tmp_path, name):
    assert read_text(tmp_path, f"{name},b\n1,2\n").frame.columns == [name, "b"]


def test_parts_come_in_their_order_whatever_their_types(tmp_path):
    for number in range(12):
        part = pl.DataFrame({"n": [number], "x": [None if number == 0 else number if number < 5 else number + 0.5]})
        part.select(sorted(part.columns, reverse=number == 3)).write_parquet(tmp_path / f"part.{number}.parquet")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "_temporary").mkdir()
    TABLE.write_parquet(tmp_path / "_temporary" / "part.0.parquet")
    table = read(tmp_path)
    assert table.frame.rows() == [(0, None), *((n, n + 0.5 * (n >= 5)) for n in range(1, 12))]
    assert (counts_of(table), warnings_of(table)) == ({"parts": 12}, "")
    (tmp_path / "late.csv").write_bytes(CSV)
    assert "'late.csv'" in warnings_of(read(tmp_path))


def test_the_names_of_partitions_are_columns(tmp_path):
    folder = tmp_path / "run=7" / "table"
    rows = TABLE.with_columns(soil=pl.Series(["wet clay", None, "a/b", "sand"]))
    pq.write_to_dataset(rows.to_arrow(), folder, partition_cols=["soil", "n"])
    assert_frame_equal(read(folder).frame, rows, check_row_order=False)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.parquet", saved(TABLE.drop("n").write_parquet), "only one of 'a.parquet', 'b.parquet' has 'n'"),
        ("b.parquet", b"", "b.parquet.*damaged"),
        ("_delta_log", b"", "Delta"),
    ],
    ids=["other columns", "empty part", "Delta"],
)
def test_folders_that_are_not_one_table(tmp_path, name, content, message):
    TABLE.write_parquet(tmp_path / "a.parquet")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_decimals_keep_their_digits_and_bytes_their_text(tmp_path):
    accounts = [Decimal(f"{10**24 + step}.00") for step in (1, 2, 1)]
    columns = {
        "account": pa.array(accounts, pa.decimal128(30, 2)),
        "rate": pa.array([Decimal("1.125"), None, Decimal("2.375")], pa.decimal128(38, 3)),
        "town": pa.array(["Köln".encode(), None, b"Bonn"]),
    }
    pq.write_table(pa.table(columns | {"photo": [b"\xff\xd8"] * 3}), tmp_path / "t.parquet")
    for source in (tmp_path / "t.parquet", pd.DataFrame({name: each.to_pylist() for name, each in columns.items()})):
        assert read(source).frame.select(list(columns)).to_dict(as_series=False) == {
            "account": [str(int(account)) for account in accounts],
            "rate": [1.125, None, 2.375],
            "town": ["Köln", None, "Bonn"],
        }


def test_arrow_decimals_of_256_bits():
    table = pa.table({"fee": pa.array([Decimal("1.125"), Decimal(0)], pa.decimal256(76, 38))})
    assert read(table).frame["fee"].to_list() == [1.125, 0]


def test_opendocument_is_a_workbook_and_no_archive(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    rows = "".join(f"<table:table-row>{cell(a)}{cell(b)}</table:table-row>" for a, b in [("soil", "n"), ("clay", 4)])
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:spreadsheet><table:table table:name="a">{rows}</table:table></office:spreadsheet>',
    }
    assert read_text(tmp_path, zipped(members)).frame.to_dicts() == [{"soil": "clay", "n": 4}]
