"""The folder of a result: which run may use it, so that no earlier result is replaced by accident."""

import json
import logging
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from fewer.assess.findings import Provenance
from fewer.errors import InputError

RESULT, PAGE, HISTORY, CHECKPOINT = "result.json", "report.html", "history.csv", "checkpoint.sqlite"
MODEL = "model.skops"
log = logging.getLogger("fewer")


def claim(folder: Path, target: str, ours: Provenance, any_seed: bool) -> bool:
    """Raise unless this run may use the folder. True if it already holds this very run's finished result."""
    if folder.is_file() or folder.suffix.lower() in (".json", ".html", ".csv"):
        raise InputError(f"--out names a folder, not a file such as {str(folder)!r}; choose a name like 'result'.")
    earlier = _earlier_result(folder)
    if earlier is None:
        # With a checkpoint and no result, the other files are those of a run that died while saving.
        if (folder / RESULT).exists() or not (folder / CHECKPOINT).exists():
            refuse_to_replace(folder)
        _check_writable(folder)
        return False
    theirs = earlier["provenance"]
    same_data = (earlier.get("target"), theirs.get("data_hash")) == (target, ours.data_hash)
    if same_data and earlier.get("cut_short"):
        _check_writable(folder)
        log.info("Resuming in %s, whose result was cut short and will be replaced.", folder)
        return False
    same_run = theirs.get("options") == ours.options and (any_seed or theirs.get("seed") == ours.seed)
    if not (same_data and same_run and (folder / CHECKPOINT).exists()):
        refuse_to_replace(folder)
    log.info("%s already holds the result of this same run, and its files are left as they are.", folder)
    return True


def check_repeated(folder: Path, result_json: str) -> str | None:
    """A warning if the repeat gave another answer than the folder holds. Other versions' other columns are an error."""
    earlier, ours = _earlier_result(folder) or {}, json.loads(result_json)
    same_columns = _chosen(earlier) == _chosen(ours)
    if ours["cut_short"] or (same_columns and _scores(earlier) == _scores(ours)):
        return None
    versions = earlier.get("provenance", {}).get("versions") or {}
    changed = [f"{name} {was}" for name, was in versions.items() if ours["provenance"]["versions"].get(name) != was]
    holds = f"{str(folder)!r} holds this run as made {'with ' + ', '.join(changed) if changed else 'earlier'}"
    if changed and not same_columns:
        raise InputError(f"{holds}, which chose other columns; choose another folder, or delete its {RESULT}.")
    return (
        f"{holds}, which gave other {'scores' if same_columns else 'columns'}. Its files are left as they are, "
        "and this result is not saved; to save it, choose another folder."
    )


def _scores(result: dict[str, Any]) -> list[str]:
    """To six digits, since another processor may round the last ones otherwise."""
    held_out = result.get("scores") or {}
    scores = [held_out[name] for name in sorted(held_out)] + [each.get("score") for each in result.get("searches", ())]
    return [f"{score:.6g}" for score in scores if isinstance(score, int | float)]


def _chosen(result: dict[str, Any]) -> list[set[str]]:
    return [set(each.get("features", ())) for each in [result, *result.get("searches", ())]]


def refuse_to_replace(folder: Path) -> None:
    for name in (RESULT, PAGE, HISTORY, MODEL):
        if (folder / name).exists():
            raise InputError(
                f"{str(folder)!r} already holds a {name} from another run; choose another folder, or delete that file."
            )


def _earlier_result(folder: Path) -> dict[str, Any] | None:
    """The content of the folder's result.json, if it has one that we wrote."""
    try:
        content = json.loads((folder / RESULT).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return content if isinstance(content, dict) and isinstance(content.get("provenance"), dict) else None


def _check_writable(folder: Path) -> None:
    """Said before the search, and not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write in {str(folder)!r}: {error.strerror}; choose another --out.") from error
