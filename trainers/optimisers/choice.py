"""Make the optimiser that a run's settings ask for."""

from collections.abc import Callable, Sequence

from trainers.optimisers.base import Optimiser, Problem
from trainers.optimisers.neat.optimiser import Neat
from trainers.optimisers.novelty import NoveltySearch

OptimiserFactory = Callable[..., Optimiser]  # called with a `Problem`, and `optimiser_args`


def make_optimiser(
    problem: Problem, factory: OptimiserFactory | None, reporters: Sequence[object]
) -> Optimiser:
    """NEAT, unless there is a `factory`; inside novelty or hybrid search, if that is asked for."""
    settings = problem.settings
    if factory is not None and reporters:
        raise ValueError("reporters: they are neat-python's, so only NEAT can call them")
    optimiser = factory(problem, **settings.optimiser_args) if factory else Neat(problem, reporters)
    if not isinstance(optimiser, Optimiser):
        raise ValueError(f"{settings.optimiser} is not a subclass of trainers.Optimiser")
    return optimiser if settings.search == "objective" else NoveltySearch(problem, optimiser)
