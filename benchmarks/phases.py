"""Where a command's time goes.

CPU seconds of `fewer select FILE --out DIR --jobs 1` on the sweep's tables, saved as CSV. Start-up is a process that
only imports. The other parts are timed in one warm call of `fewer.select`: reading the file, the tree kernels, all
other Python and NumPy, and drawing the page. The command is timed apart, so the parts need not add up to it exactly.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd

import fewer
from benchmarks.measure import Row, cpu_seconds, seconds
from benchmarks.sweep import tables
from fewer.engine import forest
from fewer.table import read


def process_seconds(*arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def parts(file: Path, model: str) -> dict[str, float]:
    kernels, kernel = [], forest._fit

    def timed_kernel(*arguments: Any) -> None:
        began = time.thread_time()
        kernel(*arguments)
        kernels.append(time.thread_time() - began)

    reading, _ = cpu_seconds(lambda: read(file))
    with patch.object(forest, "_fit", timed_kernel):
        whole, report = cpu_seconds(lambda: fewer.select(file, "y", model=model, random_state=0))
    drawing, _ = cpu_seconds(report.to_html)
    return {"reading": reading, "kernels": sum(kernels), "Python": whole - reading - sum(kernels), "report": drawing}


def run(data: Path) -> Iterator[Row]:
    start_up = process_seconds("-c", "import fewer.api.selecting, fewer.cli.jobs, matplotlib.figure")
    with tempfile.TemporaryDirectory() as folder:
        for number, (table, X, y) in enumerate(tables()):
            file = Path(folder, f"{number}.csv")
            pd.DataFrame(X).add_prefix("x").assign(y=[f"class {label}" for label in y]).to_csv(file, index=False)
            for model in ("forest", "tree"):
                if not number:
                    parts(file, model)  # loads the kernels and the libraries
                measured = {"start-up": start_up, **parts(file, model)}
                options = ("--target", "y", "--model", model, "--jobs", "1", "--out", f"{folder}/{number}{model}")
                measured["command"] = process_seconds("-m", "fewer", "select", str(file), *options)
                yield {"table": table, "model": model} | {part: seconds(spent) for part, spent in measured.items()}
