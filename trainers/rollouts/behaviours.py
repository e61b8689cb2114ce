"""Behaviours for novelty search (thesis 3.2.2): samples of an episode, as one vector."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from inputcheck.names import suggestion
from jitcore.arrays import Array, BoolArray, Float32Array, FloatArray
from trainers.rollouts.adapters import Info
from trainers.user_code import import_callable

SAMPLES = 100  # of an episode
ENDLESS_STEPS = 20_000  # the longest episode, unless the environment states a longer limit
MAX_VALUES = 20_000  # in one behaviour


class Trace(NamedTuple):
    """One episode's samples, from which a function of yours makes a behaviour.

    An agent that has ended keeps its last values, at speed 0.

    Attributes:
        observations: (samples, agents, values).
        active: (samples, agents): whether each was still playing.
        speed: (samples, agents), or None if the environment's info has none.
        position: (samples, agents, axes), or None likewise.

    Example:
        >>> train(env, search="novelty", behaviour=lambda trace: trace.position[-1].mean(axis=0))
    """

    observations: Float32Array
    active: BoolArray
    speed: FloatArray | None
    position: FloatArray | None


Behaviour = Callable[[Trace], ArrayLike]


def _speed(trace: Trace) -> FloatArray:
    assert trace.speed is not None
    return trace.speed[..., None]


def _location(trace: Trace) -> FloatArray:
    assert trace.position is not None
    return trace.position


def _speed_cohesion(trace: Trace) -> FloatArray:
    """Speed, and the mean distance to team-mates."""
    assert trace.speed is not None
    assert trace.position is not None
    apart = trace.position[..., None, :] - trace.position[..., None, :, :]
    distances = np.sqrt(np.einsum("...i,...i", apart, apart)).sum(axis=-1)
    return np.stack([trace.speed, distances / max(distances.shape[-1] - 1, 1)], axis=-1)


# Each maps traces, with a leading world axis, to (worlds, samples, agents, values).
BUILT_IN: dict[str, tuple[Callable[[Trace], Array], tuple[str, ...]]] = {
    "speed": (_speed, ("speed",)),
    "speed-cohesion": (_speed_cohesion, ("speed", "position")),
    "location": (_location, ("position",)),
    "observations": (lambda trace: trace.observations, ("observations",)),
}


def choose(name: str, info: Info) -> str | Behaviour:
    """Find a behaviour, and check that an environment with this `info` can give it."""
    if ":" in name:
        found: Behaviour = import_callable(name)
        return found
    if name == "auto":
        return "speed" if np.ndim(info.get("speed", 0)) == 1 else "observations"
    if name not in BUILT_IN:
        raise ValueError(f"unknown behaviour {name!r}; {suggestion(name, BUILT_IN)}")
    missing = [key for key in BUILT_IN[name][1] if key != "observations" and key not in info]
    if missing:
        raise ValueError(f"the behaviour {name!r} needs info[{missing[0]!r}]; try 'observations'")
    return name


def join_agents(values: FloatArray) -> FloatArray:
    """Join each world's agents in the order of their sums, so that like is compared with like."""
    each = values.swapaxes(1, 2).reshape(len(values), values.shape[2], -1)
    order = each.sum(axis=2).argsort(axis=1, kind="stable")
    return np.asarray(each[np.arange(len(each))[:, None], order].reshape(len(each), -1))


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
    values: dict[str, Array]  # by the name of a `Trace`'s field, each with the worlds first
    running: BoolArray  # (worlds,): which of them played this step


class Recorder:
    """Samples a batch as it plays. `frozen` says that finished worlds keep their last results."""

    def __init__(
        self,
        behaviour: str | Behaviour,
        horizon: int | None,
        worlds: int,
        agents: int,
        frozen: bool,
    ) -> None:
        self._behaviour, self._worlds, self._agents = behaviour, worlds, agents
        self._frozen = frozen
        needed = BUILT_IN[behaviour][1] if isinstance(behaviour, str) else Trace._fields
        self._keys = {"active", *needed}
        self._due, self._step = sample_steps(horizon), 0
        self._samples: list[_Sample] = []
        self._latest: dict[str, Array] = {}

    def see(self, observations: Float32Array, info: Info, running: BoolArray) -> None:
        """Take in a step's results. `running` marks the worlds that played it."""
        results = info | {"observations": observations}
        self._latest = results if self._frozen else self._hold_finished(results, running)
        self._step += 1
        if self._step in self._due:
            self._samples.append(_Sample(self._latest, running.copy()))

    def _hold_finished(self, results: Info, running: BoolArray) -> dict[str, Array]:
        """Copy the results, but with each finished world as it ended and not as it plays on."""
        held = {}
        for key in self._keys & results.keys():
            now = np.reshape(results[key], (self._worlds, -1))
            held[key] = np.where(running[:, None], now, self._latest.get(key, now))
        return held

    def vectors(self, stride: int) -> Float32Array:
        """The behaviour of every `stride`-th world."""
        traces = self._traces(stride)
        if isinstance(self._behaviour, str):
            vectors = join_agents(BUILT_IN[self._behaviour][0](traces))
        else:
            rows = []
            for i in range(len(traces.active)):
                trace = Trace._make(None if values is None else values[i] for values in traces)
                rows.append(np.ravel(self._behaviour(trace)))
            vectors = same_length(rows)
        if not 1 <= vectors.shape[1] <= MAX_VALUES:
            raise ValueError(
                f"a behaviour has 1 to {MAX_VALUES:,} values, not {vectors.shape[1]:,}"
            )
        if not np.isfinite(vectors).all():
            raise ValueError("a behaviour holds NaN or infinity")
        return vectors.astype(np.float32, copy=False)

    def _traces(self, stride: int) -> Trace:
        """The traces of every `stride`-th world, as one `Trace` with a leading world axis."""
        after_the_end = _Sample(self._latest, np.zeros(self._worlds, bool))
        samples = self._samples + [after_the_end] * (len(self._due) - len(self._samples))
        found = {}  # each (worlds, samples, agents, values)
        for key in self._keys & self._latest.keys():
            joined = np.concatenate([sample.values[key] for sample in samples], axis=None)
            by_sample = joined.reshape(len(samples), self._worlds, self._agents, -1)
            found[key] = by_sample[:, ::stride].swapaxes(0, 1)
        running = np.array([sample.running[::stride] for sample in samples]).T
        active = np.repeat(running[..., None], self._agents, axis=2)
        if "active" in found:
            active &= found["active"][..., 0].astype(bool)
        return Trace(
            observations=found.get("observations", np.zeros(0, np.float32)),
            active=active,
            speed=found["speed"][..., 0] * active if "speed" in found else None,
            position=found.get("position"),
        )


def same_length(rows: list[Array]) -> Array:
    """Stack behaviours, which must all have one length."""
    if len({row.shape[-1] for row in rows}) > 1:
        raise ValueError("a behaviour must have the same length for every genome")
    return np.vstack(rows).astype(np.float32, copy=False)
