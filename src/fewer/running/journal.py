"""One problem's part of a checkpoint: how questions and answers become bytes. Nothing is pickled."""

import io
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, TypeVar

import numpy as np

from fewer.data.units import Subset
from fewer.evaluation.candidate import pack
from fewer.models.answers import Scores
from fewer.models.fitter import Fitter
from fewer.running.checkpoint import Checkpoint
from fewer.running.fingerprint import fingerprint

Answer = TypeVar("Answer", bound=tuple)
_NONE = np.empty((0, 0, 0))


class Journal:
    def __init__(self, checkpoint: Checkpoint, fitter: Fitter) -> None:
        self._checkpoint, self._n_units = checkpoint, len(fitter.problem.units)
        self._is_quick = fitter.engine == "native"
        self._problem = checkpoint.problem(fingerprint(fitter))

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
        stream, fields = io.BytesIO(answer), []
        while stream.tell() < len(answer):
            array = np.load(stream, allow_pickle=False)
            fields.append(None if array.shape == _NONE.shape else array.item() if array.ndim == 0 else array)
        return kind(*fields)

    def save(self, answer: tuple, arguments: tuple) -> None:
        stream = io.BytesIO()
        for field in answer:
            np.save(stream, _NONE if field is None else field, allow_pickle=False)
        self._checkpoint.put(self._problem, [(self._question(type(answer), arguments), stream.getvalue())])

    def _score_questions(self, subsets: Sequence[Subset], folds: Sequence[int]) -> list[bytes]:
        prefix = f"Scores{list(folds)}".encode()
        return [_digest(prefix + pack(subset, self._n_units)) for subset in subsets]

    def _question(self, kind: type, arguments: tuple) -> bytes:
        spelt: list[Any] = [pack(each, self._n_units) if isinstance(each, frozenset) else each for each in arguments]
        return _digest(f"{kind.__name__}{spelt}".encode())


def _digest(text: bytes) -> bytes:
    return blake2b(text, digest_size=16).digest()
