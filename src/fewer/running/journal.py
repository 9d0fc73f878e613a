"""One problem's part of a checkpoint: how questions and answers become bytes. Nothing is pickled."""

import io
import json
from collections.abc import Sequence
from hashlib import blake2b
from typing import TypeVar

import numpy as np

from fewer.data.units import Subset, pack
from fewer.models.answers import Scores, Step
from fewer.models.fitter import Fitter
from fewer.running.checkpoint import Checkpoint
from fewer.running.fingerprint import digest_of, fingerprint, versions_of

Answer = TypeVar("Answer", bound=tuple)


class Journal:
    def __init__(self, checkpoint: Checkpoint, fitter: Fitter) -> None:
        self._checkpoint, self._n_units = checkpoint, len(fitter.problem.units)
        self._is_quick = fitter.engine == "native"
        self._problem = checkpoint.problem(fingerprint(fitter), versions_of(fitter))

    def load_scores(self, subsets: Sequence[Subset], folds: Sequence[int]) -> tuple[list[int], Scores]:
        """The positions of the subsets that were scored on these folds before, and their scores."""
        rows, values, errors, width = [], [], {}, 8 * len(folds)
        if self._checkpoint.has_answers(self._problem):
            for row, question in enumerate(self._score_questions(subsets, folds)):
                if (answer := self._checkpoint.get(self._problem, question)) is not None:
                    if len(answer) > width:
                        errors[len(rows)] = answer[width:].decode()
                    rows.append(row)
                    values.append(np.frombuffer(answer[:width], "<f8"))
        return rows, Scores(np.array(values), errors)

    def save_scores(self, subsets: Sequence[Subset], folds: Sequence[int], scores: Scores) -> None:
        answers = (
            values.tobytes() + scores.errors.get(row, "").encode(errors="replace")
            for row, values in enumerate(scores.values.astype("<f8"))
        )
        self._checkpoint.put(
            self._problem, zip(self._score_questions(subsets, folds), answers, strict=True), may_wait=self._is_quick
        )

    def load(self, kind: type[Answer], arguments: tuple) -> Answer | None:
        if (answer := self._checkpoint.get(self._problem, self._question(kind, arguments))) is None:
            return None
        layout, _, cells = answer.partition(b"\n")
        stream = io.BytesIO(cells)
        arrays = (np.frombuffer(stream.read(size), dtype).reshape(shape) for dtype, shape, size in json.loads(layout))
        return kind(*(array.copy() if array.ndim else array.item() for array in arrays))

    def save(self, answer: tuple, arguments: tuple) -> None:
        arrays = list(map(np.asarray, answer))
        layout = json.dumps([(array.dtype.str, array.shape, array.nbytes) for array in arrays]).encode()
        told = b"".join([layout, b"\n", *(array.tobytes() for array in arrays)])
        is_quick = self._is_quick and isinstance(answer, Step)
        self._checkpoint.put(self._problem, [(self._question(type(answer), arguments), told)], may_wait=is_quick)

    def _score_questions(self, subsets: Sequence[Subset], folds: Sequence[int]) -> list[bytes]:
        prefix = f"Scores{list(folds)}".encode()
        return [_digest(prefix + pack(subset, self._n_units)) for subset in subsets]

    def _question(self, kind: type, arguments: tuple) -> bytes:
        spelt = (pack(each, self._n_units) if isinstance(each, frozenset) else each for each in arguments)
        return _digest(f"{kind.__name__}{digest_of(list(spelt))}".encode())


def _digest(text: bytes) -> bytes:
    return blake2b(text, digest_size=16).digest()
