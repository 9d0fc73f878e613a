"""Tables of any kind with some columns' rows shuffled."""

from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from fewer.table.columns import Columns


class Shuffler:
    """Shows a table with one block of columns at a time in another row order."""

    def __init__(self, X: Any, order: np.ndarray) -> None:
        self._table = Columns(X)
        self._reordered: Any = self._table.take(order, None)
        if not self._table.is_frame and not self._table.is_sparse:
            self._scratch, self._changed = X.copy(), np.empty(0, np.intp)

    def shuffled(self, block: np.ndarray) -> Any:
        """Valid until the next call: an array is changed in place, so that a call costs the block and not the table."""
        table = self._table
        if table.is_frame:
            reordered = nw.from_native(self._reordered, eager_only=True)[:, block.tolist()]
            frame = nw.from_native(table.X, eager_only=True)
            return frame.with_columns(*reordered.iter_columns()).to_native()
        if table.is_sparse:
            order = np.arange(table.n_columns)
            order[block] = table.n_columns + np.arange(len(block))
            return sparse.hstack([table.X, self._reordered[:, block]], format="csr")[:, order]
        self._scratch[:, self._changed] = table.X[:, self._changed]
        self._scratch[:, block], self._changed = self._reordered[:, block], block
        return self._scratch


def beside_shuffled(X: Any, unit_of_column: np.ndarray, rng: np.random.Generator) -> Any:
    """X followed by a copy of its columns, in which each unit's rows are in an order of their own."""
    table, seeds = Columns(X), rng.integers(2**63, size=unit_of_column.max() + 1)
    orders = (np.random.default_rng(seeds[unit]).permutation(table.n_rows) for unit in unit_of_column)
    copies = [table.take(order, np.array([column])) for column, order in enumerate(orders)]
    if table.is_sparse:
        return sparse.hstack([X, *copies], format="csc")
    if not table.is_frame:
        return np.hstack([X, *copies])
    frames = [nw.maybe_reset_index(nw.from_native(part, eager_only=True)) for part in (X, *copies)]
    series = [column for frame in frames for column in frame.iter_columns()]
    return nw.from_dict(
        {f"x{position}": column for position, column in enumerate(series)}, backend=frames[0].implementation
    ).to_native()
