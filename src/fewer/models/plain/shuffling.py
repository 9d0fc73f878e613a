"""Tables of any kind with some columns' rows shuffled."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from fewer.data.columns import Columns


class Shuffler:
    """Copies of a table, each with one block of columns taken from `reordered`."""

    def __init__(self, X: Any, reordered: Any) -> None:
        self._table, self._reordered = Columns(X), reordered

    def stacked(self, blocks: Sequence[np.ndarray]) -> Any:
        """One copy for each block, one under the other."""
        table = self._table
        if table.is_frame:
            frame, reordered = (nw.from_native(each, eager_only=True) for each in (table.X, self._reordered))
            copies = [frame.with_columns(*reordered[:, block.tolist()].iter_columns()) for block in blocks]
            return nw.concat(copies).to_native()
        if table.is_sparse:
            return sparse.vstack([self._sparse_copy(block) for block in blocks], format="csr")
        stack = np.tile(table.X, (len(blocks), 1))
        for copy, block in zip(np.split(stack, len(blocks)), blocks, strict=True):
            copy[:, block] = self._reordered[:, block]
        return stack

    def _sparse_copy(self, block: np.ndarray) -> Any:
        order = np.arange(self._table.n_columns)
        order[block] = len(order) + np.arange(len(block))
        return sparse.hstack([self._table.X, self._reordered[:, block]], format="csr")[:, order]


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
