"""Sample the episodes of a batch as they play."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from jitcore.arrays import Array, BoolArray, Float32Array, Float64Array, FloatArray
from trainers.rollouts.adapters import Info
from trainers.rollouts.batches import Batch

SAMPLES = 100  # of an episode
ENDLESS_STEPS = 20_000  # the longest episode, unless the environment states a longer limit
ENDING = "ending"  # as a field to record: only the last sample of `info`
_BY_AGENT = {"observations", "active", "speed", "position", "actions"}


class Trace(NamedTuple):
    """One episode's samples, from which a function of yours makes a behaviour.

    An agent that has ended keeps its last values, at speed 0.

    Attributes:
        observations: (samples, agents, values), as the environment gave them.
        active: (samples, agents): whether each was still playing.
        speed: (samples, agents), or None if the environment's info has none.
        position: (samples, agents, axes), or None likewise.
        actions: (samples, agents, values): those that led to the observations.
        rewards: (samples,): the team's since the sample before, so that they add up to the return.
        info: Each number or array in the environment's info, as (samples, ...). It is NaN until
            the key first appears. For PettingZoo, each has an agent axis next.

    Example:
        >>> train(env, search="novelty", behaviour=lambda trace: trace.position[-1].mean(axis=0))
    """

    observations: Float32Array
    active: BoolArray
    speed: FloatArray | None
    position: FloatArray | None
    actions: Array
    rewards: Float64Array
    info: dict[str, Float64Array]

    def of_world(self, world: int) -> "Trace":
        """One of the traces that a `Recorder` gives together."""
        arrays = (None if values is None else values[world] for values in self[:-1])
        return Trace._make([*arrays, {key: values[world] for key, values in self.info.items()}])


def sample_steps(horizon: int | None) -> set[int]:
    """The steps after which to take a sample: evenly timed, if the time limit is known.

    If it is not, they start at every step and thin out, which suits episodes of any length.
    """
    if horizon is None:
        spread = np.geomspace(1, ENDLESS_STEPS, SAMPLES).round()
        return set(np.maximum(spread, np.arange(1, SAMPLES + 1)).astype(int).tolist())
    count = min(SAMPLES, horizon)
    return {math.ceil(k * horizon / count) for k in range(1, count + 1)}


class _Sample(NamedTuple):
    """Each array has the worlds first."""

    by_agent: dict[str, Array]  # by the name of a `Trace`'s field
    running: BoolArray  # which worlds played this step
    returns: Float64Array  # so far
    info: dict[str, Float64Array]


class Recorder:
    """Records the `fields` of a `Trace` that are needed, and leaves the others empty."""

    def __init__(
        self, batch: Batch, worlds: int, horizon: int | None, fields: Collection[str]
    ) -> None:
        self._batch, self._worlds, self._fields = batch, worlds, fields
        self._keys = {"active", *fields} & _BY_AGENT
        self._due, self._step = sample_steps(horizon), 0
        self._samples: list[_Sample] = []
        self._held: dict[str, Array] = {}
        self._info: Info = {}  # this and the observations are the last step's, and not copies
        self._observations: Float32Array = np.zeros((0, 0), np.float32)
        self._returns, self._actions = np.zeros(worlds), np.zeros(0)

    def see(
        self,
        actions: Array,
        observations: Float32Array,
        rewards: Float64Array,
        info: Info,
        running: BoolArray,
    ) -> None:
        """Take in a step and its results. `running` marks the worlds that played it."""
        self._info, self._observations = info, observations
        if not self._batch.freezes:
            self._held = self._hold_finished(running)
        self._actions = actions  # an actor leaves the rows of agents that have ended as they were
        if "rewards" in self._fields:
            self._returns = self._returns + np.where(running, rewards, 0)
        self._step += 1
        if self._step in self._due:
            self._samples.append(self._sample(running.copy()))

    def _latest(self) -> dict[str, Array]:
        found = {key: np.array(self._info[key]) for key in self._keys if key in self._info}
        if "observations" in self._keys:
            found["observations"] = self._observations.copy()
        return found

    def _hold_finished(self, running: BoolArray) -> dict[str, Array]:
        """The results, but with each finished world as it ended and not as it plays on."""
        held = {}
        for key, values in self._latest().items():
            now = values.reshape(self._worlds, -1)
            held[key] = np.where(running[:, None], now, self._held.get(key, now))
        return held

    def _sample(self, running: BoolArray) -> _Sample:
        actions = {"actions": self._actions.copy()} if "actions" in self._fields else {}
        info = self._batch.numeric_info() if "info" in self._fields else {}
        return _Sample((self._held or self._latest()) | actions, running, self._returns, info)

    def traces(self, stride: int) -> Trace:
        """The traces of every `stride`-th world, as one `Trace` with a leading world axis."""
        after_the_end = self._sample(np.zeros(self._worlds, bool))
        samples = self._samples + [after_the_end] * (len(self._due) - len(self._samples))
        agents, found = self._batch.team.agents, {}  # each (worlds, samples, agents, values)
        for key in self._keys & after_the_end.by_agent.keys():
            joined = np.concatenate([sample.by_agent[key] for sample in samples], axis=None)
            by_sample = joined.reshape(len(samples), self._worlds, agents, -1)
            found[key] = by_sample[:, ::stride].swapaxes(0, 1)
        running = np.array([sample.running[::stride] for sample in samples]).T
        active = np.repeat(running[..., None], agents, axis=2)
        if "active" in found:
            active &= found["active"][..., 0].astype(bool)
        returns = np.array([sample.returns[::stride] for sample in samples]).T
        info = {key: _series(key, samples) for key in samples[-1].info}
        if ENDING in self._fields:
            info = {key: values[:, None] for key, values in self._batch.numeric_info().items()}
        unseen = np.zeros((len(active), 0, agents, self._observations.shape[1]), np.float32)
        return Trace(
            observations=found.get("observations", unseen),
            active=active,
            speed=found["speed"][..., 0] * active if "speed" in found else None,
            position=found.get("position"),
            actions=found.get("actions", np.zeros((len(active), 0))),
            rewards=np.diff(returns, prepend=0),
            info={key: values[::stride] for key, values in info.items()},
        )


def _series(key: str, samples: list[_Sample]) -> Float64Array:
    """One entry of the info, as (worlds, samples, ...). It has the shape that it ended with."""
    absent = np.full_like(samples[-1].info[key], np.nan)
    each = (sample.info.get(key, absent) for sample in samples)
    return np.stack([x if x.shape == absent.shape else absent for x in each], axis=1)
