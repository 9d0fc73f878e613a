"""A result on one screen of a terminal."""

from collections.abc import Callable, Sequence
from io import StringIO

from rich import table as rich_table
from rich.console import Console
from rich.text import Text

from fewer.assess.findings import ComparisonFindings, Findings
from fewer.display.wording import printable
from fewer.report import phrases, tables

_TABLE_ROWS = 20
_LISTED_NAMES = 200
_BAR_CELLS = 10
_READING_WIDTH = 100
_UNLIMITED_WIDTH = 10_000
_COLOURS = {"better": "green", "same": "green", "worse": "yellow", "no signal": "red", None: "yellow"}


def print_findings(findings: Findings, console: Console) -> None:
    _print_opening(phrases.headline(findings), findings, console)
    verdict = (f"{phrases.VERDICTS[findings.verdict]}. ", f"bold {_COLOURS[findings.verdict]}")
    print_paragraph(Text.assemble(verdict, phrases.verdict_sentence(findings)), console)
    print_warnings(findings, console)

    _print_table(tables.before_and_after(findings), console)
    console.print()
    if parameters := tables.tuned_parameters(findings):
        print_note(f"Tuned: {parameters}.", console)
    _print_split(findings, console)

    _print_table(tables.chosen(findings, _TABLE_ROWS), console)
    if others := findings.features[_TABLE_ROWS:]:
        print_paragraph(Text(f"and {len(others):,} more: {_listed(others)}"), console)
    console.print()
    if legend := _legend(findings):
        print_note(legend, console)
    print_note(f"Search: {findings.search.description.rstrip('.')}. {findings.search.size_rule}", console)
    if findings.questions:
        console.print()
    for question in findings.questions:
        print_paragraph(Text(printable(question)), console, Text("?", "bold cyan"))


def print_comparison(comparison: ComparisonFindings, console: Console) -> None:
    _print_opening(phrases.comparison_headline(comparison), comparison, console)
    print_paragraph(Text(printable(comparison.summary)), console)
    print_warnings(comparison, console)
    _print_table(tables.contenders(comparison), console)
    console.print()
    if comparison.max_evaluations:
        print_note(f"Each search had the same folds and at most {comparison.max_evaluations:,} evaluations.", console)
    _print_split(comparison, console)


def to_text(findings: Findings) -> str:
    return _captured(lambda console: print_findings(findings, console))


def comparison_text(comparison: ComparisonFindings) -> str:
    return _captured(lambda console: print_comparison(comparison, console))


def print_warnings(findings: Findings | ComparisonFindings, console: Console) -> None:
    if findings.warnings:
        console.print()
    for warning in findings.warnings:
        print_paragraph(Text(printable(warning), "yellow"), console, Text("!", "bold yellow"))


def print_note(note: str, console: Console) -> None:
    print_paragraph(Text(printable(note), "dim"), console)


def print_paragraph(text: Text, console: Console, mark: Text | None = None) -> None:
    """Wrapped for the eye in a terminal, and left as one line for whatever reads a pipe."""
    margin = Text() if mark is None else mark + Text(" ")
    lines = text.wrap(console, min(console.width, _READING_WIDTH) - len(margin)) if console.is_terminal else [text]
    for number, line in enumerate(lines):
        line.rstrip()
        console.print(Text.assemble(" " * len(margin) if number else margin, line), soft_wrap=True)


def _print_opening(headline: str, findings: Findings | ComparisonFindings, console: Console) -> None:
    print_paragraph(Text(printable(headline), "bold"), console)
    print_note(" · ".join(phrases.setting(findings)), console)
    console.print()


def _print_split(findings: Findings | ComparisonFindings, console: Console) -> None:
    if findings.split.description not in findings.warnings:
        print_note(findings.split.description, console)


def _print_table(table: tables.Table, console: Console) -> None:
    if not table.rows:
        return
    grid = rich_table.Table(box=None, pad_edge=False, header_style="dim")
    for heading in table.headings:
        # Names fold rather than lose letters, and figures never break.
        justify = "right" if heading.numeric else "left"
        grid.add_column(Text(heading.text), justify=justify, no_wrap=heading.numeric, overflow="fold")
    draws_bars = console.encoding.startswith("utf") and console.width >= 80
    columns = [_cells(column, draws_bars) for column in zip(*table.rows, strict=True)]
    for number, row in enumerate(zip(*columns, strict=True)):
        grid.add_row(*row, style="bold" if number == table.emphasis else None)
    console.print()
    width = console.width if console.is_terminal else _UNLIMITED_WIDTH
    for segments in console.render_lines(grid, console.options.update(width=width), pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def _cells(column: Sequence[tables.Cell], draws_bars: bool) -> list[Text]:
    aside_width = max(len(cell.aside) for cell in column)
    texts = []
    for cell in column:
        text = Text(printable(cell.text))
        if cell.bar is not None and draws_bars:
            whole, half = divmod(round(cell.bar * 2 * _BAR_CELLS), 2)
            text = Text.assemble((f"{'━' * whole}{'╸' * half}".ljust(_BAR_CELLS), "cyan"), f" {cell.text:>4}")
        if aside_width:
            text.append(" " + cell.aside.rjust(aside_width), "dim not bold")
        texts.append(text)
    if aside_width:
        # Aligned here, because rich would strip the padding of a figure that has no spread.
        widest = max(map(len, texts))
        for text in texts:
            text.pad_left(widest - len(text))
            text.justify = "left"
    return texts


def _legend(findings: Findings) -> str:
    parts = []
    if findings.stability is not None:
        parts.append(f"Folds: how often it was chosen (stability {findings.stability:.2f}).")
    if any(column.loss_without is not None for column in findings.columns):
        parts.append("Loss without: on the rows that chose, so optimistic.")
    return " ".join(parts)


def _listed(names: Sequence[str]) -> str:
    return printable(", ".join(names[:_LISTED_NAMES])) + (", …" if len(names) > _LISTED_NAMES else "")


def _captured(write: Callable[[Console], None]) -> str:
    text = StringIO()
    write(Console(file=text, force_terminal=False, force_jupyter=False, width=_READING_WIDTH))
    return text.getvalue().rstrip()
