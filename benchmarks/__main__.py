"""Run benchmarks and rewrite their sections of docs/benchmarks.md.

A benchmark is a module here with `run(data: Path) -> Iterator[Row]`. Its docstring is its title and method.
"""

import argparse
import re
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.measure import Row

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
NAMES = sorted(path.stem for path in HERE.glob("*.py") if "\ndef run(" in path.read_text(encoding="utf-8"))


def section(name: str, docstring: str, rows: list[Row]) -> str:
    title, _, method = docstring.strip().partition("\n")
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, ["---"] * len(headings), *([row.get(heading, "") for heading in headings] for row in rows)]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    command = f"`python -m benchmarks {name}`"
    return f"<!-- {name} -->\n## {title.rstrip('.')}\n\n{method.strip()}\n\n{command}\n\n{table}\n<!-- end -->"


def publish(name: str, text: str) -> None:
    page = PAGE.read_text(encoding="utf-8")
    page, replaced = re.subn(rf"<!-- {name} -->.*?<!-- end -->", lambda _: text, page, flags=re.DOTALL)
    PAGE.write_text(page if replaced else f"{page}\n{text}\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; all by default")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of public tables")
    parser.add_argument("--dry-run", action="store_true", help="print the figures and leave the page alone")
    options = parser.parse_args()
    for name in options.names or NAMES:
        module, rows = import_module(f"benchmarks.{name}"), []
        with threadpool_limits(1):
            for row in module.run(options.data):
                print(name, *row.values(), sep=" | ", flush=True)
                rows.append(row)
        if not options.dry_run:
            publish(name, section(name, module.__doc__ or name, rows))


if __name__ == "__main__":
    main()
