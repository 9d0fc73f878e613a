"""Column names: making them distinct, and finding the ones that a user means."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from fnmatch import translate

from fewer.errors import InputError, nearest
from fewer.reading.notices import Notice, counted, listed, quoted


def numbered(position: int) -> str:
    return f"column_{position + 1}"


def distinct_names(header: Iterable[str | None], notices: list[Notice]) -> list[str]:
    """Number the blank names, and suffix the later copies of a repeated one."""
    names = [name or numbered(position) for position, name in enumerate(header)]
    taken, copies, renamed = set(names), dict.fromkeys(names, 0), []
    for position, name in enumerate(names):
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            names[position] = f"{name}_{copies[name]}"
            taken.add(names[position])
            renamed.append(names[position])
    if renamed:
        message = (
            f"Found {counted(len(renamed), 'duplicate column name')}; the later copies are now {listed(renamed)}. "
            "Use --drop to leave one out."
        )
        notices.append(Notice("duplicate names", message, len(renamed), warning=True))
    return names


def loosely(name: str) -> str:
    """A name without the differences that people do not see or mean."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def find(wanted: str, names: Collection[str], option: str) -> str:
    """The one column called `wanted`, give or take letter case and spacing."""
    wanted = str(wanted)
    if wanted in names:
        return wanted
    spellings = (loosely(wanted), f"column{wanted}")
    alike = [name for name in names if loosely(name) in spellings]
    if len(alike) > 1:
        raise InputError(f"{option} {quoted(wanted)} could be any of {listed(alike)}: give the exact name.")
    if not alike:
        raise InputError(f"There is no column {quoted(wanted)} for {option}. {suggestion(wanted, names)}")
    return alike[0]


def matching(patterns: Sequence[str] | str, names: Collection[str], option: str) -> set[str]:
    """The columns that any name or glob stands for. The name of an object stands for all that it holds."""
    found = set()
    for pattern in [patterns] if isinstance(patterns, str) else map(str, patterns):
        if pattern in names:
            found.add(pattern)
            continue
        # Brackets are common in names, as in "mass [kg]", so they are no character class.
        glob = pattern.replace("[", "[[]")
        fits = re.compile(f"{translate(glob)}|{translate(glob + '.*')}", re.IGNORECASE).match
        found.update([name for name in names if fits(name)] or [find(pattern, names, option)])
    return found


def suggestion(wanted: str, names: Collection[str]) -> str:
    by_spelling = {loosely(name): name for name in names}
    key = loosely(wanted)
    meant = nearest(key, by_spelling) or next((name for name in by_spelling if key and key in name), None)
    return f"Did you mean {quoted(by_spelling[meant])}?" if meant else f"The columns are {listed([*names], 10)}."
