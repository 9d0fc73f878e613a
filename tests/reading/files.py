"""Small files for the tests of reading."""

from fewer.reading import ReadOptions, read


def read_text(folder, content, name="table.csv", **options):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(path, ReadOptions(**options))


def read_column(folder, cells, separator="\t", **options):
    """One column's values and the table, from a file in which it stands beside a row number."""
    lines = [f"row{separator}x", *(f"{row}{separator}{cell}" for row, cell in enumerate(cells))]
    table = read_text(folder, "\n".join(lines), **options)
    return table.frame["x"].to_list(), table


def warnings_of(table):
    return " ".join(notice.message for notice in table.notices if notice.warning)


def counts_of(table):
    return {notice.topic: notice.count for notice in table.notices}
