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
