"""What `select` and `compare` share: from the options to a study, and from a result to its folder."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar

from fewer.api.files import CHECKPOINT, RESULT, earlier_result, refuse_to_replace
from fewer.api.provenance import data_hash, source_of, versions
from fewer.api.request import Request
from fewer.api.results import Comparison, Interrupted, Report
from fewer.assess.findings import Provenance
from fewer.assess.run import Run
from fewer.assess.splits.choice import choose_split
from fewer.assess.study import Study
from fewer.errors import InputError
from fewer.report import ProgressDisplay
from fewer.scoring.running.checkpoint import open_checkpoint
from fewer.scoring.running.workers import Workers
from fewer.scoring.seeding import seed_from
from fewer.table import read

log = logging.getLogger("fewer")
R = TypeVar("R", Report, Comparison)
Assess = Callable[[Study, Callable[[], Provenance]], R]


def carry_out(
    assess: Assess[R],
    data: Any,
    target: str,
    request: Request,
    out: str | PathLike[str] | None,
    command: str | None,
    recorded: dict[str, Any],
) -> R:
    """`recorded` are the options that make this run what it is."""
    began, options = time.monotonic(), request.selector
    folder = None if out is None else Path(out).expanduser()
    with ExitStack() as stack:
        table = read(data, request.read_options)
        dataset = request.prepare(table, target)
        source, seed = source_of(data), seed_from(options["random_state"])
        digest = data_hash(source, table.frame)
        provenance = Provenance(
            source, digest, seed, recorded, versions(), 0.0, command, None if out is None else fspath(out)
        )
        is_repeat = folder is not None and _claim(folder, dataset.y.name, provenance, options["random_state"] is None)
        path = options["checkpoint"] or (folder and folder / CHECKPOINT)
        checkpoint = stack.enter_context(open_checkpoint(path))
        if checkpoint and options["random_state"] is None:
            seed = checkpoint.seed(seed)

        given = options["callbacks"]
        callbacks = [*given] if isinstance(given, list | tuple) else [given]
        if options["verbose"]:
            callbacks.append(stack.enter_context(ProgressDisplay()))
        workers = stack.enter_context(Workers(options["n_jobs"]))
        run = Run(workers, checkpoint, callbacks, options["max_time"] and began + options["max_time"])
        splitting = choose_split(
            dataset,
            partial(request.prepare, table, target),
            request.layout,
            may_switch=request.split == "auto",
            scoring=options["scoring"],
            seed=seed,
            threads=workers.threads,
        )
        study = Study(splitting, request.parameters(splitting.dataset, seed) | {"checkpoint": path}, run)
        result = assess(study, lambda: replace(provenance, seed=seed, seconds=time.monotonic() - began))
        # Saved while the checkpoint's lock still keeps other runs out of the folder.
        if is_repeat:
            result.folder = folder
        elif folder is not None:
            result.save(folder, overwrite=True)
    if run.cut_short == "interrupted":
        raise Interrupted(result)
    return result


def _claim(folder: Path, target: str, ours: Provenance, any_seed: bool) -> bool:
    """Raise unless this run may use the folder. True if it already holds this very run's finished result."""
    if folder.is_file() or folder.suffix.lower() in (".json", ".html", ".csv"):
        raise InputError(f"--out names a folder, not a file such as {str(folder)!r}; choose a name like 'result'.")
    earlier = earlier_result(folder)
    if earlier is None:
        # With a checkpoint and no result, the other files are those of a run that died while saving.
        if (folder / RESULT).exists() or not (folder / CHECKPOINT).exists():
            refuse_to_replace(folder)
        return False
    theirs = earlier["provenance"]
    same_data = (earlier.get("target"), theirs.get("data_hash")) == (target, ours.data_hash)
    if same_data and earlier.get("cut_short"):
        log.info("Resuming in %s, whose result was cut short and will be replaced.", folder)
        return False
    same_run = (theirs.get("options"), theirs.get("versions")) == (ours.options, ours.versions)
    if not (
        same_data and same_run and (any_seed or theirs.get("seed") == ours.seed) and (folder / CHECKPOINT).exists()
    ):
        refuse_to_replace(folder)
    log.info("%s already holds the result of this same run, and its files are left as they are.", folder)
    return True
