"""Genetic search."""

from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from fewer.data.units import Subset
from fewer.evaluation.evaluator import Evaluator
from fewer.search.base import Handoff, Search
from fewer.search.mutation import Mutation, mutated, require_mutation
from fewer.search.parameters import require, require_chance, require_start, require_whole
from fewer.search.plateau import Plateau
from fewer.search.space import Space, Start


@dataclass(eq=False, repr=False)
class Genetic(Search):
    """Breed a population of subsets by tournament selection, uniform crossover and mutation.

    A population that has long found nothing better is replaced by new founders.

    Parameters
    ----------
    population : How many subsets are alive.
    generations : How many times they are replaced by their children.
    tournament : A parent is the best of this many, drawn at random.
    crossover : The chance of a child to have two parents.
    mutation : The chance of each of a child's columns to flip: a number, "1/p", or a pair such as (0.05, 0.001) that
        decays. By default one column is added, dropped or swapped.
    elites : How many of the best live on unchanged. By default a fifth of the population.
    start : A share of the columns for every founder, or a list of them for one. By default founders are of various
        small sizes, and one is the previous stage's best.
    """

    population: int = 20
    generations: int = 200
    _: KW_ONLY
    tournament: int = 5
    crossover: float = 0.5
    mutation: Mutation = None
    elites: int | None = None
    start: Start = None

    def check(self) -> None:
        require_whole(self, "population", least=2)
        require_whole(self, "generations", "tournament")
        require_chance(self, "crossover")
        require_mutation(self)
        require_start(self)
        if self.elites is not None:
            require_whole(self, "elites", least=0)
            require(self, "elites", self.elites < self.population, "fewer than the population")

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        space = Space(evaluator, given, rng)
        elites = max(1, self.population // 5) if self.elites is None else self.elites
        founders, plateau = [space.first(self.start), *space.founders(self.start, self.population - 1)], Plateau(space)
        alive, scores = _best_first(founders, evaluator.score(founders))

        def child(parents: list[Subset], progress: float) -> Subset:
            mother, father = rng.integers(len(parents), size=(2, self.tournament)).min(axis=1)
            crosses = rng.random() < self.crossover
            genes = space.crossed(parents[mother], parents[father]) if crosses else parents[mother]
            return mutated(space, genes, self.mutation, progress)

        for generation in range(self.generations):
            if space.is_exhausted:
                return
            if plateau.is_reached(alive[0], scores[0], self.population - elites):
                founders = space.founders(self.start, self.population)
                alive, scores = _best_first(founders, evaluator.score(founders))
                continue
            progress = generation / self.generations
            children = [space.fresh(partial(child, alive, progress)) for _ in range(self.population - elites)]
            found = evaluator.score(children, near=alive[0], bar=scores[len(scores) // 2])
            alive, scores = _best_first(alive[:elites] + children, np.concatenate([scores[:elites], found]))
            evaluator.advance((generation + 1) / self.generations)


def _best_first(subsets: list[Subset], scores: np.ndarray) -> tuple[list[Subset], np.ndarray]:
    order = np.lexsort(([len(subset) for subset in subsets], -scores))
    return [subsets[place] for place in order], scores[order]
