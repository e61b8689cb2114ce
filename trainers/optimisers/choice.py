"""Make the optimiser that a run's settings ask for."""

from collections.abc import Callable, Sequence

from inputcheck.extras import needs_extra
from trainers.optimisers.base import Optimiser, Problem
from trainers.optimisers.neat.optimiser import Neat
from trainers.optimisers.novelty import NoveltySearch
from trainers.presets.options import OPTIONS
from trainers.user_code import import_callable

OptimiserFactory = Callable[..., Optimiser]  # called with a `Problem`, and `optimiser_args`


def users_optimiser(name: str) -> OptimiserFactory | None:
    """The class that `Settings.optimiser` names, unless it is one of ours."""
    return None if name in ("neat", *OPTIONS) else import_callable(name)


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
        factory = users or _built_in(settings.optimiser)
        optimiser = factory(problem, **settings.optimiser_args)
    if not isinstance(optimiser, Optimiser):
        raise ValueError(f"{settings.optimiser} is not a subclass of trainers.Optimiser")
    return optimiser if settings.search == "objective" else NoveltySearch(problem, optimiser)


def _built_in(name: str) -> OptimiserFactory:
    """Their libraries are slow to load, so each is imported only for a run that uses it."""
    if name == "cmaes":
        from trainers.optimisers.cmaes import CmaEs

        return CmaEs
    with needs_extra("MAP-Elites", "mapelites"):
        from trainers.optimisers.mapelites import MapElites
    return MapElites
