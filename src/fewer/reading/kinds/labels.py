"""Levels of a category that differ only in how they were typed."""

from collections.abc import Iterable, Mapping

import polars as pl

TRUE = frozenset({"true", "wahr", "vrai", "verdadero"})
FALSE = frozenset({"false", "falsch", "faux", "falso"})
YES_OR_NO = frozenset({"yes", "no", "y", "n", "t", "f", "ja", "nein", "oui", "non"}) | TRUE | FALSE


def case_variants(counts: Mapping[str, int]) -> dict[str, str]:
    """Map "YES" and "yes" to the commoner "Yes". Short codes and mixed case ("Aa", "aB3x") are left apart."""
    spellings: dict[str, list[str]] = {}
    for level in sorted(counts, key=lambda level: (-counts[level], level)):
        spellings.setdefault(level.lower(), []).append(level)
    short_are_words = spellings.keys() <= YES_OR_NO | {"m"}
    variants = {}
    for folded, alike in spellings.items():
        ordinary = {folded, folded.upper(), folded.title(), folded.capitalize()}
        is_word = short_are_words or folded in ("no", "ok") or sum(map(str.isalpha, folded)) > 2
        if is_word and sum(level not in ordinary for level in alike) <= 1:
            variants |= dict.fromkeys(alike[1:], alike[0])
    return variants


def respelled(cells: pl.Series, known: Iterable[str]) -> pl.Series:
    """Spell a new file's levels as the known ones, where only letter case or a code's lost zeros differ."""

    def key(level: str) -> str:
        return level.lstrip("0") if level.isdigit() else level.lower()

    alike: dict[str, list[str]] = {}
    for level in known:
        alike.setdefault(key(level), []).append(level)
    matches = {level: alike.get(key(level), []) for level in cells.drop_nulls().unique()}
    changes = {level: match[0] for level, match in matches.items() if len(match) == 1 and match[0] != level}
    return cells.replace(changes) if changes else cells
