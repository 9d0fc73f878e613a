"""What the reader tells the user, and how it spells their names and counts."""

from collections.abc import Iterable
from dataclasses import dataclass

NOTICES_PER_TOPIC = 3


@dataclass(frozen=True)
class Notice:
    """One thing that was repaired, guessed or left out."""

    topic: str
    message: str
    """A whole sentence, with the column, the count and the option that overrides it."""
    count: int = 0
    column: str | None = None
    warning: bool = False
    """True for a guess that the user should check, False for a routine repair."""


def summarise(notices: Iterable[Notice]) -> list[Notice]:
    """Keep the first few notices on each topic and count the rest, so that a wide table stays readable."""
    topics: dict[tuple[str, bool], list[Notice]] = {}
    for notice in notices:
        topics.setdefault((notice.topic, notice.warning), []).append(notice)
    summary = []
    for (topic, warning), alike in topics.items():
        shown = NOTICES_PER_TOPIC if len(alike) > NOTICES_PER_TOPIC + 1 else len(alike)
        summary += alike[:shown]
        if rest := alike[shown:]:
            count = sum(notice.count for notice in rest)
            names = listed([notice.column or "" for notice in rest])
            message = f"Likewise ({topic}) for {counted(count, 'cell')} in {len(rest):,} more columns: {names}."
            summary.append(Notice(topic, message, count, warning=warning))
    return summary


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: object) -> str:
    """A user's text, short and on one line."""
    text = str(text)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(names: list[str], most: int = 6) -> str:
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
