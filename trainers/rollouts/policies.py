"""Who plays: networks, substrates or a user's function, as one call that acts for a whole batch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from gymnasium import spaces

from hyperneat import Network, NetworkBatch, PaintedBatch, Substrate
from jitcore.arrays import Array, BoolArray, Float32Array
from trainers.rollouts.adapters import EnvAdapter
from trainers.rollouts.team import Team
from trainers.user_code import Function

# Maps (rows, values) observations, which rows act, and any masks, to an action a row.
Actor = Callable[[Float32Array, BoolArray, BoolArray | None], Array]
Per = Literal["agent", "team"]
CACHE_BYTES = 12_000_000  # of substrate weights at a time, to stay within a last-level cache


class Controller(Protocol):
    def actor(self, policies: Sequence[Any], team: Team, episodes: int) -> Actor:
        """Each policy drives `episodes` worlds in a row."""

    def most_at_once(self, team: Team) -> int:
        """How many policies should share a batch, at most."""


@dataclass(frozen=True)
class Encoding:
    """How a genome's network controls an agent: directly, or as the CPPN of a substrate."""

    substrate: Substrate | None = None
    bias_input: bool = False

    def io_sizes(self, team: Team) -> tuple[int, int]:
        """The inputs and outputs that a genome needs."""
        if self.substrate is None:
            return math.prod(team.input_shape) + self.bias_input, math.prod(team.output_shape)
        self.substrate.layers(team.input_shape, team.output_shape)  # refuses what does not fit
        if self.substrate.raw_actions and not isinstance(team.action_space, spaces.Box):
            raise ValueError(f"raw_actions needs a Box of actions, not {team.action_space}")
        return self.substrate.cppn_inputs, self.substrate.cppn_outputs

    def actor(self, policies: Sequence[Network], team: Team, episodes: int) -> "NetworkActor":
        return NetworkActor(self, policies, team, episodes * team.agents)

    def most_at_once(self, team: Team) -> int:
        if self.substrate is None:
            return 100_000
        return max(CACHE_BYTES // (4 * math.prod(team.input_shape + team.output_shape)), 1)


class NetworkActor:
    def __init__(
        self, encoding: Encoding, networks: Sequence[Network], team: Team, copies: int
    ) -> None:
        self._team, self._substrate = team, encoding.substrate
        self.batch: NetworkBatch | PaintedBatch
        if self._substrate is None:
            self.batch = NetworkBatch(networks, copies, signed=True)
        else:
            shapes = team.input_shape, team.output_shape
            self.batch = PaintedBatch(networks, self._substrate, *shapes, copies)

    def __call__(
        self, observations: Float32Array, acting: BoolArray, masks: BoolArray | None
    ) -> Array:
        outputs = self.batch(observations, acting)
        if self._substrate is None:
            return self._team.actions(outputs, masks)
        if self._substrate.raw_actions:
            return outputs
        boxed = isinstance(self._team.action_space, spaces.Box)
        return self._team.actions(outputs.clip(-1, 1) if boxed else outputs, masks)


def plain_actor(function: Function, adapter: EnvAdapter, per: Per) -> Actor:
    """Give a function one environment's own observations, agent after agent, as a loop would."""
    team = adapter.team
    idle = team.actions(np.zeros((1, math.prod(team.output_shape)), np.float32)).ravel()

    def act(observations: Float32Array, acting: BoolArray, masks: BoolArray | None) -> Array:
        if per == "team":
            return _checked_actions(function(adapter.team_observation()), team, team.agents)
        return np.vstack(
            [
                _checked_actions(function(observation), team, 1) if acts else idle
                for observation, acts in zip(adapter.observations, acting.tolist(), strict=True)
            ]
        )

    return act


@dataclass(frozen=True)
class SideBySide:
    """Calls a function that keeps no memory for each world of a native batch in turn."""

    per: Per

    def actor(self, policies: Sequence[Function], team: Team, episodes: int) -> Actor:
        (function,) = policies
        group = team.agents if self.per == "team" else 1  # the agents that one call is for
        calls = episodes * team.agents // group
        dtype = float if isinstance(team.action_space, spaces.Box) else team.action_space.dtype
        actions = np.zeros((calls, group, math.prod(team.action_space.shape or ())), dtype)

        def act(observations: Float32Array, acting: BoolArray, masks: BoolArray | None) -> Array:
            rows = observations.reshape(calls, -1)
            for call in np.flatnonzero(acting.reshape(calls, -1).any(axis=1)).tolist():
                row = rows[call]
                observation = row if group > 1 else spaces.unflatten(team.observation_space, row)
                actions[call] = _checked_actions(function(observation), team, group)
            return actions.reshape(calls * group, -1)

        return act

    def most_at_once(self, team: Team) -> int:
        return 1


def _checked_actions(action: object, team: Team, agents: int) -> Array:
    """Turn what a function returned for some agents into a row for each."""
    values, space = np.asarray(action), team.action_space
    size = agents * math.prod(space.shape or ())
    if values.size != size or values.dtype.kind not in "biuf":
        hint = "; a policy for the whole team needs --per team" if agents < team.agents else ""
        raise ValueError(f"expected {size} numbers from the policy, got {action!r:.60}{hint}")
    if isinstance(space, spaces.Box):
        return values.reshape(agents, -1)
    if values.dtype.kind == "f" and (values != values.round()).any():
        raise ValueError(f"expected whole numbers from the policy, for {space}, got {action!r:.60}")
    return values.astype(space.dtype).reshape(agents, -1)
