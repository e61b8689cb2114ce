"""Who plays: networks, substrates or a user's function, as one call that acts for a whole batch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from gymnasium import spaces

from hyperneat import Network, NetworkBatch, PaintedBatch, Substrate
from jitcore.arrays import Array
from trainers.rollouts.team import Team

# Maps (rows, values) observations, and which rows act, to an action a row.
Actor = Callable[[Array, Array], Array]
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

    def __call__(self, observations: Array, acting: Array) -> Array:
        outputs = self.batch(observations, acting)
        if self._substrate is None:
            return self._team.actions(outputs)
        if self._substrate.raw_actions:
            return outputs
        boxed = isinstance(self._team.action_space, spaces.Box)
        return self._team.actions(outputs.clip(-1, 1) if boxed else outputs)


@dataclass(frozen=True)
class Functions:
    """Policies that map one agent's observation, or a whole team's, to its action."""

    per: Literal["agent", "team"] = "agent"

    def actor(self, policies: Sequence[Callable[[Any], Any]], team: Team, episodes: int) -> Actor:
        group = team.agents if self.per == "team" else 1
        calls = len(policies) * episodes * team.agents // group
        size, space = group * math.prod(team.action_space.shape or ()), team.observation_space
        actions = np.zeros((calls, size), team.action_space.dtype)

        def act(observations: Array, acting: Array) -> Array:
            seen = observations.reshape(calls, -1)
            for call in np.flatnonzero(acting.reshape(calls, -1).any(axis=1)).tolist():
                observation = seen[call] if group > 1 else spaces.unflatten(space, seen[call])
                action = np.asarray(policies[call * len(policies) // calls](observation))
                if action.size != size or action.dtype.kind not in "biuf":
                    hint = "; a policy for the whole team needs --per team" * (group < team.agents)
                    raise ValueError(
                        f"expected {size} numbers from the policy, got {action!r:.60}{hint}"
                    )
                actions[call] = action.ravel()
            return actions.reshape(calls * group, -1)

        return act

    def most_at_once(self, team: Team) -> int:
        return 1
