"""NEAT and HyperNEAT for any Gymnasium or PettingZoo environment. See docs/trainers.md."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trainers.rollouts.behaviours import Trace
    from trainers.runs.champion import Champion, load_champion
    from trainers.scoring import score
    from trainers.training import train

__all__ = ["Champion", "Trace", "load_champion", "score", "train"]
_HOMES = {
    "Champion": "runs.champion",
    "Trace": "rollouts.behaviours",
    "load_champion": "runs.champion",
    "score": "scoring",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    """Load each name on first use, so that `--help` does not wait for Numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'trainers' has no attribute {name!r}")
    return getattr(importlib.import_module(f"trainers.{_HOMES[name]}"), name)
