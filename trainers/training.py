"""Training from Python."""

import contextlib
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from trainers.loop import RunSpec, evolve
from trainers.rollouts.behaviours import Behaviour
from trainers.rollouts.env_spec import Environment, name_of
from trainers.runs.champion import Champion
from trainers.runs.identity import settings_for
from trainers.settings import Trainer, resolve


def train(
    env: Environment,
    *,
    trainer: Trainer = "neat",
    preset: str | Path | None = None,
    config: str | Path | None = None,
    env_args: Mapping[str, Any] | None = None,
    search: Literal["objective", "novelty", "hybrid"] | None = None,
    behaviour: str | Behaviour | None = None,
    population: int | None = None,
    generations: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    workers: int | None = None,
    reporters: Sequence[Any] = (),
    **settings: Any,
) -> Champion:
    """Evolve a controller, and return the champion as a callable policy.

    Args:
        env: An id, "module:callable", or a factory that takes `env_args`.
        behaviour: A name, or a function from a `Trace` to a vector of fixed length.
        out: The run's folder. Without one, nothing is kept but the champion.
        workers: Cores to use; all by default.
        reporters: neat-python reporters. They see the search's fitness, not always the return.
        settings: Any other field of `trainers.settings.Settings`. What is left unset, here or
            above, comes from the preset.
    """
    named = {
        "env_args": env_args,
        "search": search,
        "behaviour": behaviour and name_of(behaviour),
        "population": population,
        "generations": generations,
        "episodes": episodes,
        "seed": seed,
    }
    changes = settings | {key: value for key, value in named.items() if value is not None}
    resolver = partial(resolve, trainer, name_of(env), preset, config, changes)
    with tempfile.TemporaryDirectory() if out is None else contextlib.nullcontext(out) as folder:
        resolved, presets = settings_for(Path(folder), resume, resolver)
        spec = RunSpec(env, resolved, presets, behaviour if callable(behaviour) else None)
        return evolve(spec, Path(folder), resume=resume, workers=workers, reporters=reporters)
