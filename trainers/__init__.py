"""Neuroevolution for any Gymnasium or PettingZoo environment.

`train` evolves a `Champion`, `score` measures it or any other policy, and `load_champion` opens a
stored one. `plots` draws a run, and `replay` records an episode. `Settings` describes all that a
run can be told, and an `Optimiser` of your own can take NEAT's place. The commands are
`python -m trainers.neat`, `.hyperneat`, `.cmaes`, `.mapelites`, `.evaluate`, `.watch`, `.plot`,
`.export` and `.study`.

Example:
    >>> champion = train("CollectiveDrive-Track1", generations=30)
    >>> score(champion, "CollectiveDrive-Track2-Easy").mean_return
"""

import importlib
from typing import TYPE_CHECKING

from inputcheck.version import __version__

if TYPE_CHECKING:
    from trainers.notices import TrainerWarning
    from trainers.optimisers.base import Optimiser, Problem
    from trainers.rollouts.traces import Trace
    from trainers.runs.champion import Champion, load_champion
    from trainers.scoring import Result, score
    from trainers.settings import Settings
    from trainers.training import train
    from trainers.viz.plots import plots
    from trainers.viz.replay import replay

_HOMES = {
    "Champion": "runs.champion",
    "Optimiser": "optimisers.base",
    "Problem": "optimisers.base",
    "Result": "scoring",
    "Settings": "settings",
    "Trace": "rollouts.traces",
    "TrainerWarning": "notices",
    "load_champion": "runs.champion",
    "plots": "viz.plots",
    "replay": "viz.replay",
    "score": "scoring",
    "train": "training",
}
__all__ = [
    "Champion",
    "Optimiser",
    "Problem",
    "Result",
    "Settings",
    "Trace",
    "TrainerWarning",
    "__version__",
    "load_champion",
    "plots",
    "replay",
    "score",
    "train",
]


def __getattr__(name: str) -> object:
    """Load each name on first use, so that `--help` does not wait for Numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'trainers' has no attribute {name!r}")
    return getattr(importlib.import_module(f"trainers.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
