"""What a user can say about a file, and the limits past which it is refused."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from fewer.errors import InputError, check_known

MOST_COLUMNS = 1_000_000
DEEPEST_NESTING = 32
LONGEST_CELL = 1_000_000
MOST_EXPANDED_CELLS = 100_000_000
"""Of a sparse ARFF file."""
ANY_FILE_MAY_UNPACK_TO = 500_000_000
MOST_EXPANSION = 200
"""Past those bytes, a packed file may grow to this many times its size. Tables seldom pack tighter than 50 to 1."""

FILE_OPTIONS = {"separator": "--separator", "encoding": "--encoding", "header": "--no-header", "sheet": "--sheet"}
"""The options that say how a file is split into cells, with their flags."""

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "bar": "|", "pipe": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for reading. Whatever is left at its default is worked out from the file."""

    separator: str | None = None
    """One character, or its name, such as "tab"."""
    encoding: str | None = None
    header: bool = True
    """False names the columns column_1, column_2 and so on."""
    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1."""
    decimal: str | None = None
    """The decimal mark, "." or ",", for numbers such as 1,234."""
    date_order: str | None = None
    """Either "dmy", "mdy" or "ymd", for dates such as 01/02/03."""
    categorical: Sequence[str] = ()
    """Names or globs of columns to take as categories, exactly as they are written."""
    numeric: Sequence[str] = ()
    """Names or globs of columns to take as numbers; their other cells become missing."""

    @classmethod
    def of(cls, reading: Mapping[str, Any] | None) -> Self:
        """From the `reading` argument of `select`, `compare` and `apply`."""
        check_known(reading or {}, [each.name for each in fields(cls)], "reading option")
        return cls(**{name: value for name, value in (reading or {}).items() if value is not None})

    def __post_init__(self) -> None:
        for kind in ("categorical", "numeric"):
            names = getattr(self, kind)
            object.__setattr__(self, kind, (names,) if isinstance(names, str) else tuple(names))
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
                raise InputError(f"--separator takes one character, such as ';', or 'tab', not {self.separator!r}.")
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"--date-order takes dmy, mdy or ymd, not {self.date_order!r}.")

    def stated(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        defaults = asdict(ReadOptions())
        return {option: value for option, value in asdict(self).items() if value != defaults[option]}


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"The table has more than {MOST_COLUMNS:,} columns, which is the limit: split it up.")
