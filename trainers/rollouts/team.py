"""What one shared controller sees and does, and how a network's outputs become its actions."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from jitcore.arrays import Array


@dataclass(frozen=True)
class Team:
    """Like agents, and the spaces of one of them."""

    agents: int
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]

    def __post_init__(self) -> None:
        if not self.observation_space.is_np_flattenable:
            raise ValueError(f"cannot flatten observations from {self.observation_space}")
        kinds = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
        if not isinstance(self.action_space, kinds):
            raise ValueError(
                f"cannot drive actions in {self.action_space};"
                " only Box, Discrete, MultiDiscrete and MultiBinary"
            )

    @cached_property
    def input_shape(self) -> tuple[int, ...]:
        return _network_shape(self.observation_space)

    @cached_property
    def output_shape(self) -> tuple[int, ...]:
        return _network_shape(self.action_space)

    @cached_property
    def _centre_and_reach(self) -> tuple[Array, Array] | None:
        """What maps [-1, 1] to a Box, unless it is that. An open side lies 2 from the other."""
        assert isinstance(self.action_space, spaces.Box)
        low, high = (
            x.ravel().astype(float) for x in (self.action_space.low, self.action_space.high)
        )
        low = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high - 2, -1))
        high = np.where(np.isfinite(high), high, low + 2)
        same = (low == -1).all() and (high == 1).all() and self.action_space.dtype == np.float32
        return None if same else ((low + high) / 2, (high - low) / 2)

    def actions(self, outputs: Array) -> Array:
        """Map (rows, outputs) in [-1, 1] to an action a row. The highest output is chosen."""
        space = self.action_space
        if isinstance(space, spaces.Box):
            if self._centre_and_reach is None:
                return outputs
            centre, reach = self._centre_and_reach
            values = (centre + reach * outputs).clip(space.low.ravel(), space.high.ravel())
            return np.asarray(values if space.dtype.kind == "f" else values.round(), space.dtype)
        if isinstance(space, spaces.Discrete):
            return np.asarray(outputs.argmax(axis=1) + space.start)
        if isinstance(space, spaces.MultiDiscrete):
            groups = np.split(outputs, np.cumsum(space.nvec.ravel())[:-1], axis=1)
            return np.asarray(
                np.transpose([g.argmax(axis=1) for g in groups]) + space.start.ravel()
            )
        return (outputs > 0).astype(space.dtype)


def _network_shape(space: spaces.Space[Any]) -> tuple[int, ...]:
    return space.shape if isinstance(space, spaces.Box) else (spaces.flatdim(space),)


def team_of(
    metadata: dict[str, Any], observations: spaces.Space[Any], actions: spaces.Space[Any]
) -> Team:
    """Split a Gymnasium environment's spaces by `metadata["team"]`, if they still fit it."""
    claim = metadata.get("team")
    if isinstance(claim, dict) and claim.get("agents", 1) > 1:
        agents = claim["agents"]
        one_sees = _one_of(observations, agents, tuple(claim["observation_shape"]))
        one_does = _one_of(actions, agents, tuple(claim["action_shape"]))
        if one_sees is not None and one_does is not None:
            return Team(agents, one_sees, one_does)
    return Team(1, observations, actions)


def _one_of(
    space: spaces.Space[Any], agents: int, shape: tuple[int, ...]
) -> spaces.Space[Any] | None:
    if space.shape != (agents * math.prod(shape),):
        return None
    if isinstance(space, spaces.MultiDiscrete) and len(set(space.nvec)) == 1 and not shape:
        return spaces.Discrete(space.nvec[0], start=space.start[0])
    if isinstance(space, spaces.Box):
        low, high = space.low.reshape(agents, *shape), space.high.reshape(agents, *shape)
        if (low == low[0]).all() and (high == high[0]).all():
            return spaces.Box(low[0], high[0], dtype=space.dtype.type)
    return None
