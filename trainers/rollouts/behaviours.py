"""Behaviours for novelty search (thesis 3.2.2): samples of an episode, as one vector."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from inputcheck.names import suggestion
from jitcore.arrays import Array, Float32Array, FloatArray
from trainers.rollouts.adapters import Info
from trainers.rollouts.measures import NamedMeasures
from trainers.rollouts.traces import Trace
from trainers.user_code import import_callable

MAX_VALUES = 20_000  # in one behaviour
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


def fields_for(behaviour: str | Behaviour) -> tuple[str, ...]:
    """The fields of a `Trace` that a behaviour may read."""
    if isinstance(behaviour, str):
        return BUILT_IN[behaviour][1]
    return behaviour.fields if isinstance(behaviour, NamedMeasures) else Trace._fields


def vectors_of(behaviour: str | Behaviour, traces: Trace) -> Float32Array:
    """A row for each of some traces, which have a leading world axis."""
    if isinstance(behaviour, str):
        vectors = join_agents(BUILT_IN[behaviour][0](traces))
    else:
        each = map(traces.of_world, range(len(traces.active)))
        vectors = same_length([np.ravel(behaviour(trace)) for trace in each])
    if not 1 <= vectors.shape[1] <= MAX_VALUES:
        raise ValueError(f"a behaviour has 1 to {MAX_VALUES:,} values, not {vectors.shape[1]:,}")
    if not np.isfinite(vectors).all():
        raise ValueError("a behaviour holds NaN or infinity")
    return vectors.astype(np.float32, copy=False)


def same_length(rows: list[Array]) -> Array:
    """Stack behaviours, which must all have one length."""
    if len({row.shape[-1] for row in rows}) > 1:
        raise ValueError("a behaviour must have the same length for every genome")
    return np.vstack(rows).astype(np.float32, copy=False)
