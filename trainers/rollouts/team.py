"""What one shared controller sees and does, and how a network's outputs become its actions."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from inputcheck.values import Table
from jitcore.arrays import Array, BoolArray, Float32Array, Float64Array

Space = spaces.Space[Any]


@dataclass(frozen=True)
class Team:
    """Like agents, and the spaces of one of them."""

    agents: int
    observation_space: Space
    action_space: Space

    def __post_init__(self) -> None:
        _check_flattens(self.observation_space)
        kinds = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
        if not isinstance(self.action_space, kinds):
            raise ValueError(
                f"cannot drive actions in {self.action_space};"
                " only Box, Discrete, MultiDiscrete and MultiBinary"
            )

    @cached_property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of one agent's observation, as a network gets it."""
        return network_shape(self.observation_space)

    @cached_property
    def output_shape(self) -> tuple[int, ...]:
        """The shape of a network's outputs: one for each value or choice of an action."""
        return network_shape(self.action_space)

    @cached_property
    def centre_and_reach(self) -> tuple[Float64Array, Float64Array] | None:
        """What maps [-1, 1] to a Box, unless it is that. An open side lies 2 from the other."""
        assert isinstance(self.action_space, spaces.Box)
        low, high = (
            x.ravel().astype(float) for x in (self.action_space.low, self.action_space.high)
        )
        low = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high - 2, -1))
        high = np.where(np.isfinite(high), high, low + 2)
        same = (low == -1).all() and (high == 1).all() and self.action_space.dtype == np.float32
        return None if same else ((low + high) / 2, (high - low) / 2)

    def actions(self, outputs: Float32Array, masks: BoolArray | None = None) -> Array:
        """Map (rows, outputs) in [-1, 1] to an action a row. The highest legal output is chosen."""
        space = self.action_space
        if isinstance(space, spaces.Box):
            if self.centre_and_reach is None:
                return outputs
            centre, reach = self.centre_and_reach
            values = (centre + reach * outputs).clip(space.low.ravel(), space.high.ravel())
            return np.asarray(values if space.dtype.kind == "f" else values.round(), space.dtype)
        if masks is not None:
            outputs = np.where(masks, outputs, -np.inf)
        if isinstance(space, spaces.Discrete):
            return np.asarray(outputs.argmax(axis=1) + space.start, space.dtype)
        if isinstance(space, spaces.MultiDiscrete):
            parts = np.split(outputs, np.cumsum(space.nvec.ravel())[:-1], axis=1)
            choices = np.column_stack([part.argmax(axis=1) for part in parts])
            return np.asarray(choices + space.start.ravel(), space.dtype)
        return (outputs > 0).astype(space.dtype)


def _check_flattens(space: Space) -> None:
    if _flattens(space):
        return
    if not isinstance(space, spaces.Dict):
        raise ValueError(f"the trainers need observations of a fixed size, not {space}")
    usable = [key for key, part in space.items() if _flattens(part)]
    key = next(key for key in space if key not in usable)
    raise ValueError(
        f"the trainers cannot read the observation's {key!r}, a {type(space[key]).__name__}. Name a"
        f" function that returns gymnasium.wrappers.FilterObservation(env, {usable}) as the env"
    )


def _flattens(space: Space) -> bool:
    try:
        return bool(space.is_np_flattenable)
    except NotImplementedError:  # a space of another package's own
        return False


def network_shape(space: Space) -> tuple[int, ...]:
    """A Box's own shape; any other space is flattened."""
    return space.shape if isinstance(space, spaces.Box) else (spaces.flatdim(space),)


def team_of(metadata: Table, observations: Space, actions: Space) -> Team:
    """Split a Gymnasium environment's spaces by `metadata["team"]`, if they still fit it."""
    claim = metadata.get("team")
    if isinstance(claim, dict) and claim.get("agents", 1) > 1:
        agents = claim["agents"]
        one_sees = _one_of(observations, agents, tuple(claim["observation_shape"]))
        one_does = _one_of(actions, agents, tuple(claim["action_shape"]))
        if one_sees is not None and one_does is not None:
            return Team(agents, one_sees, one_does)
    return Team(1, observations, actions)


def _one_of(space: Space, agents: int, shape: tuple[int, ...]) -> Space | None:
    is_stacked = len(shape) > 1 and space.shape == (agents, *shape)
    if space.shape != (agents * math.prod(shape),) and not is_stacked:
        return None
    if isinstance(space, spaces.MultiDiscrete) and len(set(space.nvec)) == 1 and not shape:
        return spaces.Discrete(space.nvec[0], start=space.start[0])
    if isinstance(space, spaces.Box):
        low, high = space.low.reshape(agents, *shape), space.high.reshape(agents, *shape)
        if (low == low[0]).all() and (high == high[0]).all():
            return spaces.Box(low[0], high[0], dtype=space.dtype.type)
    return None
