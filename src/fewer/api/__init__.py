"""`select`, `compare` and `apply`, and the results that they return."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewer.api.applying import apply
from fewer.api.results import Comparison, Interrupted, Report

if TYPE_CHECKING:
    from fewer.api.selecting import compare, select

__all__ = ["Comparison", "Interrupted", "Report", "apply", "compare", "select"]


def __getattr__(name: str) -> Any:
    # Applying a result needs neither scikit-learn nor Numba, and should not wait for them.
    if name in ("compare", "select"):
        return getattr(import_module("fewer.api.selecting"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
