"""Code to paste: the chosen columns, and the way to take them from a file."""

from fewer.assess.findings import Findings


def snippet(findings: Findings) -> str:
    """Users' text appears only through `repr`, so the code does nothing else whatever a column is called."""
    names = "".join(f"    {name!r},\n" for name in findings.features)
    source, folder = findings.provenance.source, findings.provenance.folder
    has_model = bool(folder and findings.deployment and not findings.cut_short)
    return (
        f"import fewer\n\nfeatures = [\n{names}]\n\n"
        "# Those columns of a file or frame, read as in this run, from the result that was saved.\n"
        f"X = fewer.apply({folder or 'result.json'!r}, {source or 'new.csv'!r})\n"
        + "# Or each row's prediction, by the model that was saved with it.\n" * has_model
        + f"scored = fewer.predict({folder!r}, {source or 'new.csv'!r})\n" * has_model
    )
