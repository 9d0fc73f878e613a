"""Suspects that a column names: its values, a part of its text, or two keys together."""

import re
from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

from fewer.assess.splits.groupings import (
    MANY,
    MOST,
    NEARLY_ALL,
    OUTSIZE,
    combined,
    effective_count,
    numbered_by_first_row,
    renumbered,
)
from fewer.assess.splits.ranks import narrowed, ranks_of
from fewer.assess.splits.suspects import MOST_COLUMNS, Clarity, Suspect, words_of
from fewer.data.split import N_FOLDS
from fewer.reading.notices import quoted

CELLS = 5_000_000
"""That are looked at, over and above the first few columns."""
MOST_PARTS = 4
LONG_CODE = 1_000
LINE_UP, ASKED = 5_000, 200

# Only the end of a name counts: `customer_age` measures, and `customer_no` labels.
_ENDING = r"\b({})( ?(id|no|nr|num|number|code|name))?$"
_INDIVIDUAL = re.compile(
    _ENDING.format(
        "id|key|uid|uuid|serial|subject|patient|participant|person|user|customer|client|member|student|employee|"
        "speaker|household|account|session|device|machine"
    )
)
_KIND = re.compile(
    _ENDING.format("group|state|country|region|city|shop|store|branch|site|hospital|clinic|school|plant")
)
_CODE = re.compile(r"(code|\b(id|no|nr|number|zip|sku))$")


def key_suspects(source: pl.DataFrame) -> Iterator[Suspect]:
    named: dict[str, np.ndarray] = {}
    for cells in _likely_keys(source):
        codes, words = _groups(cells), words_of(cells.name)
        is_text = not cells.dtype.is_numeric()
        is_whole = is_text or bool((cells == cells.floor()).all())
        is_individual, is_kind = (is_whole and bool(name.search(words)) for name in (_INDIVIDUAL, _KIND))
        is_label, count = is_text or is_individual or is_kind, effective_count(codes)
        in_blocks = _in_blocks(codes)
        may_govern = count >= (MANY / 2 if is_individual else MANY)
        if is_individual or is_kind:
            named[cells.name] = codes
        # Any strong category is hard to predict for a new level, so a small one is worth no question.
        if may_govern or is_individual or is_kind or (is_label and (in_blocks or count >= MANY / 2)):
            yield Suspect(
                "group",
                codes,
                cells.name,
                f"rows that share {quoted(cells.name)}",
                cells.name,
                may_govern,
                is_key=is_individual or in_blocks or not (is_label or only_labels(cells) or _may_be_codes(cells)),
                is_label=is_label,
                evidence=Clarity.NAMED if is_individual and may_govern else Clarity(is_text),
                is_measure=not (is_label or in_blocks),
            )
        if is_text and cells.n_unique() > len(cells) / N_FOLDS:
            yield from _parts(cells)
    yield from islice(_pairs(named), MOST_PARTS)


def only_labels(cells: pl.Series) -> bool:
    """Whether a column is text, or whole numbers that are named as codes or count up from 0 or 1 with none left out."""
    if not cells.dtype.is_integer():
        return not cells.dtype.is_numeric()
    count = cells.drop_nulls().n_unique()
    return bool(_CODE.search(words_of(cells.name))) or (cells.min(), cells.max()) in ((0, count - 1), (1, count))


def is_given_away(codes: np.ndarray, others: pl.DataFrame, rng: np.random.Generator) -> bool:
    """Whether, from one row of each group, the other columns mostly pick the right one for a second row."""
    sizes = np.bincount(codes)
    groups = rng.permutation(np.flatnonzero(sizes > 1))[:LINE_UP]
    if not others.width or not len(groups):
        return False
    # [known or asked, round, group]: two rows of each, drawn afresh until enough have been asked about.
    first = rng.integers(0, sizes[groups], (1 + ASKED // len(groups), len(groups)))
    places = np.stack([first, first + rng.integers(1, sizes[groups], first.shape)]) % sizes[groups]
    rows = np.argsort(codes, kind="stable")[(np.cumsum(sizes) - sizes)[groups] + places]
    known, asked = ranks_of(narrowed(others)[rows.ravel()]).T.reshape(*rows.shape, -1)
    # A column counts for as much as it differs less within a group than between groups.
    within, between = ((known - asked) ** 2).mean(axis=(0, 1)), 2 * known.var(axis=(0, 1))
    least = 1 / len(groups) ** 2
    weights = np.sqrt((1 / (within + least) - 1 / (between + least)).clip(0))
    distances = np.stack(
        [cdist(one[:ASKED] * weights, other * weights) for one, other in zip(asked, known, strict=True)]
    )
    is_nearest = distances == distances.min(axis=2, keepdims=True)
    return bool((is_nearest.diagonal(axis1=1, axis2=2) / is_nearest.sum(axis=2)).mean() > MOST)


def _likely_keys(source: pl.DataFrame) -> list[pl.Series]:
    """Text and numbers that repeat. On a large table, likely labels and many values go first."""
    head, ranked = source.head(CELLS // MOST_COLUMNS), []
    for position, cells in enumerate(head):
        dtype = cells.dtype
        is_label = dtype in (pl.String, pl.Categorical, pl.Enum) or (dtype.is_numeric() and _is_named(cells.name))
        if is_label or dtype.is_integer() or (dtype.is_float() and position < MOST_COLUMNS):
            count = cells.n_unique()
            if count > 2 and (is_label or count < len(head)):
                ranked.append((not is_label, dtype.is_float(), -count, position))
    most = min(MOST_COLUMNS, 2 * N_FOLDS + CELLS // len(source))
    return [source.to_series(position) for *_, position in sorted(ranked)[:most]]


def _is_named(name: str) -> bool:
    words = words_of(name)
    return bool(_INDIVIDUAL.search(words) or _KIND.search(words))


def _groups(cells: pl.Series) -> np.ndarray:
    """A row with no value, or with one such as "guest" that is far commoner than any other, is a group of its own."""
    unknown, is_number = cells.is_null().to_numpy(), cells.dtype.is_numeric()
    codes = renumbered(cells.to_numpy()) if is_number else numbered_by_first_row(cells.hash().to_numpy())
    sizes = np.bincount(codes[~unknown])
    if len(sizes) > MANY and sizes.max() > OUTSIZE * np.partition(sizes, -2)[-2]:
        unknown = unknown | (codes == sizes.argmax())
    return renumbered(np.where(unknown, codes.max() + np.cumsum(unknown), codes)) if unknown.any() else codes


def _in_blocks(codes: np.ndarray) -> bool:
    """Whether the rows of a group mostly follow each other, beyond what chance gives."""
    following = np.count_nonzero(np.diff(codes) == 0) - len(codes) / effective_count(codes)
    return bool(following > MOST * (len(codes) - codes.max()))


def _may_be_codes(numbers: pl.Series) -> bool:
    """Categories are numbered in whole numbers, and either one after another or with many digits."""
    values = numbers.drop_nulls().unique().cast(pl.Float64).to_numpy()
    return bool((values % 1 == 0).all() and (len(values) > NEARLY_ALL * np.ptp(values) or values.min() >= LONG_CODE))


def _parts(cells: pl.Series) -> Iterator[Suspect]:
    """Each of the first words and numbers in the text, alone and with those before it: `site2_p17_take3.wav`."""
    text = cells.cast(pl.String)
    parts, seen = text.str.extract_all(r"\d+|\p{L}+"), {text.n_unique()}
    pieces = [parts.list.get(place, null_on_oob=True) for place in range(2 * MOST_PARTS)]
    pieces = [piece for piece in pieces if piece.n_unique() > 1][:MOST_PARTS]
    beginnings = (
        pl.select(pl.concat_str(pieces[:end], separator=" ")).to_series() for end in range(2, len(pieces) + 1)
    )
    for piece in (*pieces, *beginnings):
        if (
            (count := piece.n_unique()) >= MANY
            and count not in seen
            and effective_count(codes := _groups(piece)) >= MANY
        ):
            example = int(np.argmax(np.bincount(codes)[codes] > 1))
            shared = f"a part of {quoted(cells.name)} (the {quoted(piece[example])} of {quoted(text[example])})"
            yield Suspect(
                "group", codes, f"a part of {cells.name}", f"rows that share {shared}", evidence=Clarity.PLAIN
            )


def _pairs(named: dict[str, np.ndarray]) -> Iterator[Suspect]:
    """Patients are often numbered afresh at each site."""
    for names in combinations(named, 2):
        codes = combined(*(named[name] for name in names))
        is_finer = all(codes.max() > named[name].max() for name in names)
        if is_finer and any(_INDIVIDUAL.search(words_of(name)) for name in names) and effective_count(codes) >= MANY:
            yield Suspect(
                "group",
                codes,
                " + ".join(names),
                f"rows that share {' and '.join(map(quoted, names))}",
                evidence=Clarity.NAMED,
            )
