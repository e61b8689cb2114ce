"""Make the optimiser that a run's settings ask for."""

from collections.abc import Callable, Sequence

from trainers.optimisers.base import Optimiser, Problem
from trainers.optimisers.neat.optimiser import Neat
from trainers.optimisers.novelty import NoveltySearch
from trainers.user_code import import_callable

OptimiserFactory = Callable[..., Optimiser]  # called with a `Problem`, and `optimiser_args`
# Their libraries are slow to load, so each is imported only for a run that uses it.
_BUILT_IN = {
    "cmaes": "trainers.optimisers.cmaes:CmaEs",
    "mapelites": "trainers.optimisers.mapelites:MapElites",
}


def users_optimiser(name: str) -> OptimiserFactory | None:
    """The class that `Settings.optimiser` names, unless it is one of ours."""
    return None if name in ("neat", *_BUILT_IN) else import_callable(name)


def make_optimiser(
    problem: Problem, users: OptimiserFactory | None, reporters: Sequence[object]
) -> Optimiser:
    """The user's or a built-in one; inside novelty or hybrid search, if that is asked for."""
    settings = problem.settings
    if users is None and settings.optimiser == "neat":
        optimiser: Optimiser = Neat(problem, reporters)
    elif reporters:
        raise ValueError("reporters: they are neat-python's, so only NEAT can call them")
    else:
        factory = users or import_callable(_BUILT_IN[settings.optimiser])
        optimiser = factory(problem, **settings.optimiser_args)
    if not isinstance(optimiser, Optimiser):
        raise ValueError(f"{settings.optimiser} is not a subclass of trainers.Optimiser")
    return optimiser if settings.search == "objective" else NoveltySearch(problem, optimiser)
