"""What `select` and `compare` share: from the options to a study, and from a result to its folder."""

import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar

from fewer.api.folder import CHECKPOINT, check_repeated, claim
from fewer.api.provenance import data_hash, source_of, versions
from fewer.api.request import Request
from fewer.api.results import Comparison, Interrupted, Report
from fewer.assess.findings import Provenance
from fewer.assess.run import Run
from fewer.assess.splits.choice import choose_split
from fewer.assess.study import Study
from fewer.data.seeding import seed_from
from fewer.display.progress import ProgressDisplay
from fewer.reading import ReadOptions, read
from fewer.running.budget import Budget
from fewer.running.checkpoint import open_checkpoint
from fewer.running.workers import Workers
from fewer.selectors.watching import sorted_callbacks

R = TypeVar("R", Report, Comparison)


def carry_out(
    assess: Callable[[Study, Provenance], R],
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
        table = read(data, ReadOptions.of(request.reading))
        dataset = request.prepare(table, target)
        source, seed = source_of(data), seed_from(options["random_state"])
        provenance = Provenance(
            source=source,
            data_hash=data_hash(source, table.frame),
            seed=seed,
            options=recorded,
            versions=versions(),
            seconds=0.0,
            command=command,
            folder=None if out is None else fspath(out),
        )
        is_repeat = folder is not None and claim(folder, dataset.y.name, provenance, options["random_state"] is None)
        path = options["checkpoint"] or (folder and folder / CHECKPOINT)
        checkpoint = stack.enter_context(open_checkpoint(path))
        if checkpoint and options["random_state"] is None:
            seed = checkpoint.seed(seed)

        callbacks, hooks = sorted_callbacks(options["callbacks"])
        if options["verbose"]:
            callbacks.append(stack.enter_context(ProgressDisplay()))
        workers = stack.enter_context(Workers(options["n_jobs"]))
        run = Run(Budget(max_time=options["max_time"], began=began), workers, checkpoint, callbacks)
        splitting = choose_split(
            dataset,
            partial(request.prepare, table, target),
            request.layout,
            may_switch=request.split == "auto",
            scoring=options["scoring"],
            seed=seed,
            threads=workers.threads,
        )
        study = Study(splitting, request.parameters(splitting.dataset, seed) | {"callbacks": hooks}, run)
        stack.enter_context(study.fitter.in_use())
        result = assess(study, provenance)
        # Saved while the checkpoint's lock still keeps other runs out of the folder.
        if folder is not None and is_repeat:
            if difference := check_repeated(folder, result.to_json()):
                result.warnings.append(difference)
                warnings.warn(difference, stacklevel=3)
            else:
                result.folder = folder
        elif folder is not None:
            result.save(folder, overwrite=True)
    if run.cut_short == "interrupted":
        raise Interrupted(result)
    return result
