"""A file or frame as typed columns, with a notice for each repair."""

from fewer.reading import ReadOptions, read

__all__ = ["ReadOptions", "read"]
