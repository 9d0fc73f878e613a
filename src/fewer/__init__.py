"""Find the few columns of a table that a model needs, and what dropping the rest costs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewer.api import Comparison, Report, apply, compare, select
    from fewer.errors import InputError
    from fewer.selectors import RFE, RFECV, Selector, SequentialFeatureSelector, score_subsets

__all__ = [
    "RFE",
    "RFECV",
    "Comparison",
    "InputError",
    "Report",
    "Selector",
    "SequentialFeatureSelector",
    "apply",
    "compare",
    "score_subsets",
    "select",
]

_HOMES = {
    "fewer.api": ("Comparison", "Report", "apply", "compare", "select"),
    "fewer.errors": ("InputError",),
    "fewer.selectors": ("RFE", "RFECV", "Selector", "SequentialFeatureSelector", "score_subsets"),
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `fewer --help` does not wait for scikit-learn and Numba.
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'fewer' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
