"""Code to paste: the chosen columns, and the way to take them from a file."""

from fewer.assess.findings import Findings


def snippet(findings: Findings) -> str:
    """Users' text appears only through `repr`, so the code does nothing else whatever a column is called."""
    names = "".join(f"    {name!r},\n" for name in findings.features)
    return (
        "import fewer\n\n"
        f"features = [\n{names}]\n\n"
        "# result.json is written by --out, or by Report.save.\n"
        'report = fewer.Report.load("result.json")\n'
        f"X = fewer.apply(report, {findings.provenance.source or 'new.csv'!r})\n"
    )
