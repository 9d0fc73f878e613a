"""Words and a line of progress, which both a bare `Selector` and a report show."""
