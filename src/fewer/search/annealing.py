"""Simulated annealing."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from fewer.data.units import Subset
from fewer.evaluation.evaluator import Evaluator
from fewer.search.base import Handoff, Search
from fewer.search.parameters import is_number, is_share, require, require_start, require_whole
from fewer.search.plateau import Plateau
from fewer.search.space import Space, Start

CALIBRATION_SHARE = 0.1
FIRST_HEAT = 0.4
"""The calibrated temperature, as a share of a small loss (the lower quartile) from a step away from a good subset."""
TOTAL_COOLING = 0.25


@dataclass(eq=False, repr=False)
class Annealing(Search):
    """Walk among neighbouring subsets, accepting a loss with the chance exp(-loss / temperature) as that falls.

    A walk that has long found nothing better starts again from a random subset.

    Parameters
    ----------
    iterations : The most steps to take.
    temperature : The first temperature, in the metric's units. By default it is calibrated on a short climb.
    cooling : What the temperature is multiplied by at each step. By default, what reaches `stop` at the last step.
    stop : The temperature at which to end. By default a quarter of the first, or none if `cooling` is given.
    start : A share of the columns, or a list of them. By default the previous stage's best, or a few columns.
    """

    iterations: int = 1000
    temperature: float | None = None
    cooling: float | None = None
    stop: float | None = None
    start: Start = None

    def check(self) -> None:
        require_whole(self, "iterations")
        for name, value in (("temperature", self.temperature), ("stop", self.stop)):
            require(self, name, value is None or (is_number(value) and 0 < value < math.inf), "a number above 0")
        require(self, "stop", (self.stop or 0) < (self.temperature or math.inf), "below the temperature")
        require(self, "cooling", self.cooling is None or is_share(self.cooling), "above 0 and at most 1")
        require_start(self)

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        space = Space(evaluator, given, rng)
        current = space.first(self.start)
        (score,) = evaluator.score([current])
        steps, temperature = int(min(self.iterations, evaluator.evaluations_left + 1)), self.temperature
        if temperature is None:
            trials = math.ceil(steps * CALIBRATION_SHARE)
            current, score, temperature = _calibrate(evaluator, space, current, score, trials)
            steps -= trials
        schedule, plateau = self._schedule(temperature, steps), Plateau(space)
        for step, temperature in enumerate(schedule):
            if space.is_exhausted:
                return
            if plateau.is_reached(current, score):
                current = space.fresh(partial(space.random, self.start))
                (score,) = evaluator.score([current])
                continue
            # Drawing the acceptable loss first tells the evaluator which scores cannot matter.
            bar = score - temperature * rng.exponential()
            neighbour = space.neighbour(current)
            (found,) = evaluator.score([neighbour], near=current, bar=bar)
            if found >= bar:
                current, score = neighbour, found
            evaluator.advance((step + 1) / len(schedule))

    def _schedule(self, first: float, steps: int) -> np.ndarray:
        if self.cooling is None:
            fall = min(1, self.stop / first) if self.stop and first else TOTAL_COOLING
            return first * np.geomspace(1, fall, steps)
        if self.stop and self.cooling < 1:
            steps = min(steps, math.floor(math.log(self.stop / max(first, self.stop), self.cooling)) + 1)
        return first * self.cooling ** np.arange(steps)


def _calibrate(
    evaluator: Evaluator, space: Space, current: Subset, score: float, trials: int
) -> tuple[Subset, float, float]:
    """Climb for a while. Returns where that led, its score, and a temperature that suits the latest losses."""
    losses = []
    for _ in range(trials):
        neighbour = space.neighbour(current)
        (found,) = evaluator.score([neighbour], near=current)
        if found >= score:
            current, score = neighbour, found
        elif found > -math.inf:
            losses.append(score - found)
    return current, score, FIRST_HEAT * float(np.quantile(losses[len(losses) // 2 :] or [0], 0.25))
