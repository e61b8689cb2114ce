"""Behaviours for novelty search (thesis 3.2.2): samples of an episode, as one vector."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jitcore.arrays import Array
from trainers.reading import import_callable, suggestion

SAMPLES = 100  # evenly timed over the longest episode that the environment allows
MAX_VALUES = 20_000  # in one behaviour


class Trace(NamedTuple):
    """One episode's samples. An agent that has ended keeps its last values, at speed 0."""

    observations: Array  # (samples, agents, values)
    active: Array  # (samples, agents)
    speed: Array | None  # (samples, agents), if the environment's info has it
    position: Array | None  # (samples, agents, axes), likewise


Behaviour = Callable[[Trace], ArrayLike]


def _speed(trace: Any) -> Array:
    return np.asarray(trace.speed[..., None])


def _speed_cohesion(trace: Any) -> Array:
    """Speed, and the mean distance to team-mates."""
    apart = trace.position[..., None, :] - trace.position[..., None, :, :]
    distances = np.sqrt(np.einsum("...i,...i", apart, apart)).sum(axis=-1)
    return np.stack([trace.speed, distances / max(distances.shape[-1] - 1, 1)], axis=-1)


# Each maps traces, with a leading world axis, to (worlds, samples, agents, values).
BUILT_IN: dict[str, tuple[Callable[[Any], Array], tuple[str, ...]]] = {
    "speed": (_speed, ("speed",)),
    "speed-cohesion": (_speed_cohesion, ("speed", "position")),
    "location": (lambda trace: trace.position, ("position",)),
    "observations": (lambda trace: trace.observations, ("observations",)),
}


def choose(name: str, info: dict[str, Any]) -> str | Behaviour:
    """Find a behaviour, and check that an environment with this `info` can give it."""
    if ":" in name:
        found: Behaviour = import_callable(name)
        return found
    if name == "auto":
        return "speed" if np.ndim(info.get("speed", 0)) == 1 else "observations"
    if name not in BUILT_IN:
        raise ValueError(f"unknown behaviour {name!r}; {suggestion(name, BUILT_IN)}")
    for key in set(BUILT_IN[name][1]) - {"observations"} - info.keys():
        raise ValueError(f"the behaviour {name!r} needs info[{key!r}]; try 'observations'")
    return name


def join_agents(values: Array) -> Array:
    """Join each world's agents in the order of their sums, so that like is compared with like."""
    each = values.swapaxes(1, 2).reshape(len(values), values.shape[2], -1)
    order = each.sum(axis=2).argsort(axis=1, kind="stable")
    return np.asarray(each[np.arange(len(each))[:, None], order].reshape(len(each), -1))


class Recorder:
    """Samples a batch as it plays. `frozen` says that finished worlds keep their last results."""

    def __init__(
        self, behaviour: str | Behaviour, horizon: int, worlds: int, agents: int, frozen: bool
    ) -> None:
        self._behaviour, self._shape, self._frozen = behaviour, (worlds, agents), frozen
        self._keys = {
            "active",
            *(BUILT_IN[behaviour][1] if isinstance(behaviour, str) else Trace._fields),
        }
        self._count = count = min(SAMPLES, horizon)
        self._due = {-(-k * horizon // count) for k in range(1, count + 1)}
        self._step = 0
        self._samples: list[tuple[Array, dict[str, Any], Array]] = []
        self._last: tuple[Array, dict[str, Any]]

    def see(self, observations: Array, info: dict[str, Any], running: Array) -> None:
        """Take in a step's results. `running` marks the worlds that played it."""
        if not self._frozen and self._step:  # put back how the finished worlds ended

            def held(now: Array, then: Array) -> Array:
                return np.where(
                    running[:, None], *(x.reshape(len(running), -1) for x in (now, then))
                )

            observations = held(observations, self._last[0])
            info = {key: held(info[key], self._last[1][key]) for key in self._keys & info.keys()}
        self._last = observations, info
        self._step += 1
        if self._step in self._due:
            self._samples.append((observations, info, running.copy()))

    def vectors(self, stride: int) -> Array:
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

    def _traces(self, stride: int) -> Any:
        worlds, agents = self._shape
        over = (*self._last, np.zeros(worlds, bool))
        observations, infos, running = zip(
            *self._samples, *[over] * (self._count - len(self._samples)), strict=True
        )

        def stack(samples: Any) -> Array:
            values = np.concatenate(samples, axis=None).reshape(self._count, worlds, agents, -1)
            return np.asarray(values[:, ::stride].swapaxes(0, 1))

        found = {key: stack([info[key] for info in infos]) for key in self._keys & over[1].keys()}
        active = np.repeat(np.array(running).T[::stride, :, None], agents, axis=2)
        if "active" in found:
            active &= found["active"][..., 0].astype(bool)
        return Trace(
            observations=stack(observations) if "observations" in self._keys else active[..., :0],
            active=active,
            speed=found["speed"][..., 0] * active if "speed" in found else None,
            position=found.get("position"),
        )


def same_length(rows: list[Array]) -> Array:
    """Stack behaviours, which must all have one length."""
    if len({row.shape[-1] for row in rows}) > 1:
        raise ValueError("a behaviour must have the same length for every genome")
    return np.vstack(rows).astype(np.float32, copy=False)
