"""Tables of any kind with some columns' rows shuffled."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from fewer.data.columns import Columns


def stacked_copies(X: Any, reordered: Any, blocks: Sequence[np.ndarray]) -> Any:
    """For each block of columns a copy of X in which they are taken from `reordered`, one copy under the other."""
    if Columns(X).is_frame:
        frame, reordered = (nw.from_native(each, eager_only=True) for each in (X, reordered))
        return nw.concat(
            frame.with_columns(*reordered[:, block.tolist()].iter_columns()) for block in blocks
        ).to_native()
    if sparse.issparse(X):
        both, width = sparse.hstack([X, reordered], format="csc"), X.shape[1]
        orders = (np.arange(width) + width * np.isin(np.arange(width), block) for block in blocks)
        return sparse.vstack([both[:, order] for order in orders], format="csr")
    stack = np.tile(X, (len(blocks), 1))
    for copy, block in zip(np.split(stack, len(blocks)), blocks, strict=True):
        copy[:, block] = reordered[:, block]
    return stack
