"""A way in which the rows may depend on each other. It is only a suspicion, until the trial confirms it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from fewer.assess.findings import SplitKind
from fewer.assess.splits.groupings import MOST

MOST_COLUMNS = 60
"""That one kind of suspect is sought in."""
ALIKE = 0.1
"""The share of the target's variation that a suspect must account for to be tried."""
SURE = 4
"""Standard deviations."""


class Clarity(IntEnum):
    """How clearly the table shows a suspect before any model is fitted. The clearer, the smaller a gap convicts."""

    FAINT = 0
    PLAIN = 1
    SET_APART = 2
    """Near copies, far from all other rows."""
    NAMED = 3
    """A column that is named as a key."""


class Preview(NamedTuple):
    """Groups that are costly to find are first sought among some of the rows. Until then, the others stand alone."""

    rows: np.ndarray
    all_codes: Callable[[], np.ndarray]


@dataclass(frozen=True, eq=False)
class Suspect:
    kind: SplitKind
    codes: np.ndarray
    """Each row's group, or its place in time."""
    title: str
    """A column's name, or a few words in its place."""
    relatives: str = ""
    """The rows that a group holds, as in "rows that share 'subject'"."""
    column: str | None = None
    """The column that the user could pass as `group` or `time` to the same effect."""
    may_govern: bool = True
    """Whether a large gap can be reason to switch, or only to ask."""
    is_key: bool = False
    """Whether the column alone shows that new rows bring new values. If not, its levels may simply recur."""
    is_label: bool = False
    """Whether the column's values mean nothing for a new group, so that the strict split is scored without it."""
    evidence: Clarity = Clarity.FAINT
    is_measure: bool = False
    """Whether the groups are a number's values, so that neighbouring groups may be alike too."""

    preview: Preview | None = None

    @property
    def rows(self) -> np.ndarray:
        """Those whose codes are known."""
        return np.arange(len(self.codes)) if self.preview is None else self.preview.rows

    @property
    def weight(self) -> Clarity:
        """Groups are plain to see only if most rows repeat one."""
        is_sparse = self.kind == "group" and len(self.codes) - self.codes.max() < MOST * len(self.rows)
        return Clarity.FAINT if self.evidence == Clarity.PLAIN and is_sparse else self.evidence

    @property
    def least_likeness(self) -> float:
        return ALIKE / (1 + self.weight)


def words_of(name: str) -> str:
    """`patientID` and `Patient_id` both give "patient id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
