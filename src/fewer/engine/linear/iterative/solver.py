"""One loss and penalty on one set of training rows: fits of many subsets, or of one that changes."""

from typing import NamedTuple

import numpy as np

from fewer.engine.linear.iterative.losses import KINKED, QUADRATIC
from fewer.engine.linear.iterative.moving import Subsets
from fewer.engine.linear.iterative.spaces import FeatureSpace, RowSpace, Setting, new_subsets
from fewer.engine.linear.iterative.state import UNSOLVED
from fewer.errors import Stopped

LARGEST_SYSTEM = 2048
"""No Hessian has more coefficients. A hinge, an L1 penalty and no penalty need one, so they are unsolved beyond it."""
LARGEST_BLOCK, LARGEST_JOINED = 768, 256
"""Other models have one up to this many features, and join their classes in it up to this many coefficients."""
MOST_COEFFICIENTS = 4096
WIDEST_SHARED_START = 256
SPARE_SLOTS = 8

Space = FeatureSpace | RowSpace


class Form(NamedTuple):
    """How a subset is solved. It follows from the subset's size alone, so no batch changes a result."""

    in_rows: bool
    n_blocks: int


class Solver:
    """Threads may share it."""

    def __init__(self, setting: Setting, everything: np.ndarray | None) -> None:
        """A large subset with no neighbour starts from the fit of `everything`."""
        self.setting, self._everything = setting, everything
        self._n_outputs = len(setting.objective.targets)
        self.whole = Form(False, self._n_outputs * (self._n_outputs + 1) // 2)
        self._idle: dict[Form, tuple[int, FeatureSpace]] = {}
        self._origins: dict[bool, tuple[tuple[bytes, Form], Space]] = {}

    def fit_each(self, features: np.ndarray, starts: np.ndarray, near: np.ndarray | None, stop: np.ndarray) -> Subsets:
        """Each result depends only on its subset and `near`."""
        sizes = starts[1:] - starts[:-1]
        kinds: dict[tuple[Form | None, bool], list[int]] = {}
        for size in set(sizes.tolist()):
            kinds.setdefault((self.form(size), self._starts_from_everything(size)), []).append(size)
        answers = new_subsets(features, starts, self._n_outputs, starts)
        for (form, from_everything), own_sizes in kinds.items():
            if form is None:
                continue
            origin = self._origin(
                near if near is not None else self._everything if from_everything else None, form, stop
            )
            chosen = np.isin(sizes, own_sizes) if len(kinds) > 1 else sizes >= 0
            if form.in_rows:
                for subset in chosen.nonzero()[0]:
                    first, last = starts[subset : subset + 2]
                    space = origin.copy() if isinstance(origin, RowSpace) else self.new_space(form, 0)
                    found = self.move(space, features[first:last], stop)
                    answers.statuses[subset] = found.statuses[0]
                    answers.coefficients[first * self._n_outputs : last * self._n_outputs] = found.coefficients
                continue
            assert not isinstance(origin, RowSpace)
            room = max(*own_sizes, 0 if origin is None else origin.solution.size[0])
            if len(kinds) == 1:
                return self._fit_each(form, room, features, starts, origin, stop)
            own_starts = np.concatenate([[0], sizes[chosen].cumsum()])
            found = self._fit_each(form, room, features[chosen.repeat(sizes)], own_starts, origin, stop)
            answers.statuses[chosen] = found.statuses
            answers.coefficients[chosen.repeat(sizes * self._n_outputs)] = found.coefficients
        return answers

    def form(self, size: int, *, may_use_rows: bool = True) -> Form | None:
        """None if the subset is too large for this model."""
        objective, n_rows, n_outputs = self.setting.objective, self.setting.n_rows, self._n_outputs
        n_whole = self.whole.n_blocks
        if objective.l1:
            return self.whole
        largest = LARGEST_SYSTEM if objective.loss >= QUADRATIC or objective.needs_proof else LARGEST_BLOCK
        in_rows = may_use_rows and n_rows < min(size - 1, largest) and not objective.needs_proof
        size = n_rows + 1 if in_rows else size
        if objective.loss == KINKED or objective.needs_proof:
            return Form(in_rows, n_whole) if size * n_outputs <= largest else None
        if size * n_outputs <= LARGEST_JOINED:
            return Form(in_rows, n_whole)
        design = self.setting.design
        # A sparse table's products are so cheap that a factor of this size would take longer than the steps it saves.
        has_blocks = size <= largest and not (len(design.starts) and size**3 > 2000 * len(design.cells))
        if has_blocks and size * n_outputs <= MOST_COEFFICIENTS:
            return Form(in_rows, n_outputs)
        # With only the diagonal, these take longer to reach the optimum than scikit-learn takes to come near it.
        return None if objective.is_one_sided or n_outputs > 1 else Form(False, 0)

    def new_space(self, form: Form, size: int) -> Space:
        return RowSpace(self.setting, form.n_blocks) if form.in_rows else self.feature_space(form, size)

    def move(self, space: Space, features: np.ndarray, stop: np.ndarray) -> Subsets:
        found = _checked(space.move_to(features, stop), stop)
        # The Gram matrix loses the small features beside a huge one.
        is_lost = found.statuses[0] == UNSOLVED and isinstance(space, RowSpace)
        if is_lost and (form := self.form(len(features), may_use_rows=False)):
            return self.move(self.feature_space(form, len(features)), features, stop)
        return found

    def feature_space(self, form: Form, size: int) -> FeatureSpace:
        n_slots = min(size, LARGEST_SYSTEM // self._n_outputs) if self.setting.objective.l1 else size
        return FeatureSpace(self.setting, int(n_slots), form.n_blocks)

    def _fit_each(
        self,
        form: Form,
        room: int,
        features: np.ndarray,
        starts: np.ndarray,
        origin: FeatureSpace | None,
        stop: np.ndarray,
    ) -> Subsets:
        """Making a space takes as long as a small fit, so the last one is kept. No thread takes another's."""
        had, space = self._idle.pop(form, (0, None))
        if space is None or had < room:
            had, space = room + SPARE_SLOTS, self.feature_space(form, room + SPARE_SLOTS)
        found = _checked(space.fit_each(features, starts, origin, stop), stop)
        self._idle[form] = had, space
        return found

    def _starts_from_everything(self, size: int) -> bool:
        return self._everything is not None and len(self._everything) <= min(3 * (size - 1), WIDEST_SHARED_START)

    def _origin(self, features: np.ndarray | None, form: Form, stop: np.ndarray) -> Space | None:
        """The fit of these features, made afresh so that it owes nothing to earlier calls."""
        if features is None or self.form(len(features)) != form:
            return None
        key, is_everything = (features.tobytes(), form), features is self._everything
        known = self._origins.get(is_everything)
        if known is None or known[0] != key:
            known = key, self.new_space(form, len(features))
            self.move(known[1], features, stop)
            if isinstance(known[1], FeatureSpace):
                known[1].solution.spent[0] = np.inf  # so that its neighbours get the Hessian at its optimum
                self.move(known[1], features, stop)
            self._origins[is_everything] = known
        return known[1]


class MovingFit:
    """One fit, which goes from each subset to the next."""

    def __init__(self, solver: Solver) -> None:
        self._solver, self._form, self._room = solver, None, 0
        self._space: Space | None = None

    def move_to(self, features: np.ndarray, stop: np.ndarray) -> Subsets:
        form, size = self._solver.form(len(features)), len(features)
        if form is None:
            return new_subsets(features, np.array([0, size]), len(self._solver.setting.objective.targets), features)
        if self._space is None or form != self._form or size > self._room:
            self._space, self._form, self._room = self._solver.new_space(form, size), form, size
        return self._solver.move(self._space, features, stop)


def _checked(subsets: Subsets, stop: np.ndarray) -> Subsets:
    if stop[0]:
        raise Stopped("max_time")
    return subsets
