"""Training from Python."""

import contextlib
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from neat.reporting import BaseReporter

from hyperneat import Substrate
from inputcheck.values import Arguments
from trainers.loop import evolve
from trainers.optimisers.choice import OptimiserFactory
from trainers.progress import progress_bar
from trainers.rollouts.behaviours import Behaviour
from trainers.rollouts.env_spec import Environment, name_of
from trainers.runs.champion import Champion, load_champion
from trainers.runs.identity import settings_for
from trainers.runs.task import RunSpec
from trainers.settings import Settings, resolve


class Changes(TypedDict, total=False):
    """The fields of `Settings`, which describes each, as keyword arguments of `train`."""

    population: int | None
    generations: int | None
    episodes: int | None
    episode_seeds: Literal["shared", "own"]
    fatal_events: bool
    seed: int | None
    scaling: Literal["none", "fixed", "running", "all"]
    target: float | None
    search: Literal["objective", "novelty", "hybrid"] | None
    behaviour: str | Behaviour | None
    rho: float
    neighbours: int
    archive_rate: int
    champion: Literal["validated", "last"]
    candidates: int
    validation_episodes: int
    breeding: Literal["neat-python", "sharpneat", "unityneat", "gauci"]
    bias_input: bool
    env_args: Arguments | None
    variants: Sequence[Arguments]
    neat: Mapping[str, Arguments]
    substrate: Substrate | Arguments
    optimiser_args: Arguments


def train(
    env: Environment,
    *,
    trainer: str | OptimiserFactory = "neat",
    preset: str | Path | Settings | None = None,
    config: str | Path | None = None,
    init: str | Path | Champion | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    workers: int | None = None,
    progress: bool = False,
    reporters: Sequence[BaseReporter] = (),
    **settings: Unpack[Changes],
) -> Champion:
    """Evolve a controller for an environment.

    Args:
        env: An id, "module:callable", or a factory. A factory is called with `env_args`, and makes
            a new Gymnasium or PettingZoo environment each time. If it has a `num_envs` parameter,
            it makes a Gymnasium `VectorEnv` of that size.
        trainer: "neat", "hyperneat", "cmaes", "mapelites", or your own `Optimiser` class, itself
            or as "module:Class".
        preset: The settings to start from: a built-in preset's name, a TOML file or a `Settings`.
            By default, the preset that was made for this trainer and environment.
        config: A neat-python file, whole or with only the keys to change.
        init: A champion to start from: itself, its run, its file or a shipped name. Its task may
            have had other inputs, and those that are new start with no effect.
        out: The run's folder. Without one, it is temporary, and lasts as long as the champion.
        resume: Carry on with the run in `out`, if there is one.
        workers: Cores to use; all by default. The result does not depend on it.
        progress: Show a progress bar.
        reporters: neat-python reporters. They see the search's fitness, not always the return.
        settings: Any field of `Settings`, such as `population`, `generations`, `seed`, `search` or
            `env_args`. They win over the preset. `behaviour` may also be a function, from a
            `Trace` to a vector of fixed length.

    Returns:
        The champion, as a callable policy. It has the run's `history`, and `plots` draws it.

    Raises:
        ValueError: If a setting is wrong, the environment breaks its API, or `out` holds other
            files or a run of another task.

    Example:
        >>> champion = train("CartPole-v1", generations=10, out="runs/pole")
        >>> score(champion).mean_return
    """
    changes = {
        key: value for key, value in settings.items() if value is not None or key == "target"
    }
    behaviour = settings.get("behaviour")
    if behaviour is not None:
        changes["behaviour"] = name_of(behaviour)
    start = init if init is None or isinstance(init, Champion) else load_champion(init)
    resolver = partial(
        resolve,
        name_of(trainer),
        name_of(env),
        preset,
        config,
        changes,
        inherited=start.inherited if start else None,
    )
    folder = Path(tempfile.mkdtemp() if out is None else out)
    with contextlib.ExitStack() as on_failure:
        if out is None:
            on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
        spec = RunSpec(
            env,
            *settings_for(folder, resume, resolver),
            behaviour=behaviour if callable(behaviour) else None,
            optimiser=trainer if callable(trainer) else None,
            init=start,
            reporters=reporters,
        )
        with progress_bar(spec.settings.generations, progress) as show:
            champion = evolve(spec, folder, resume=resume, workers=workers, on_generation=show)
        weakref.finalize(champion, on_failure.pop_all().close)
    return champion
