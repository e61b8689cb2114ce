"""Measures by name: the few numbers that give a network its place in a MAP-Elites archive."""

import math
import re
from dataclasses import dataclass

import numpy as np

from inputcheck.names import suggestion
from jitcore.arrays import Float64Array
from trainers.rollouts.adapters import is_numeric
from trainers.rollouts.survey import Survey
from trainers.rollouts.traces import ENDING, Trace


def default_measures(task: Survey) -> tuple[str, ...]:
    """Where the agents end up, if the environment says; else its first two observed values."""
    if is_numeric(task.first_info.get("position")):
        return ("position",)
    return ("observation_0", "observation_1")[: math.prod(task.team.input_shape)]


@dataclass(frozen=True)
class NamedMeasures:
    """A behaviour. A key of info gives its last value, and `observation_N` that value's mean.

    Both are averaged over a team's agents.
    """

    names: tuple[str, ...]

    @property
    def fields(self) -> tuple[str, ...]:
        """What it reads of a `Trace`, so that no more is recorded."""
        observes = any(name.startswith("observation_") for name in self.names)
        return (ENDING, "observations") if observes else (ENDING,)

    def __call__(self, trace: Trace) -> Float64Array:
        """Each name's numbers, in a row."""
        return np.concatenate([_measure(name, trace) for name in self.names], axis=None)


def _measure(name: str, trace: Trace) -> Float64Array:
    agents, values = trace.observations.shape[1:]
    if name in trace.info:
        last = trace.info[name][-1]
        if np.isnan(last).any():
            raise ValueError(f"measures: an episode ended with no number in info[{name!r}]")
        return np.asarray(last.mean(axis=0) if last.shape[:1] == (agents,) else last)
    observed = re.fullmatch(r"observation_(\d+)", name)
    if observed and int(observed[1]) < values:
        played = trace.active.copy()
        played[0] = True  # an episode may end before its first sample
        return np.asarray(trace.observations[played, int(observed[1])].mean(), float)
    known = dict.fromkeys([*trace.info, "observation_0", f"observation_{values - 1}"])
    raise ValueError(f"measures: unknown name {name!r}; {suggestion(name, known)}")
