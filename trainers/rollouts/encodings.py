"""How a network controls an agent: directly, or as the CPPN that paints a substrate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from gymnasium import spaces

from hyperneat import Network, NetworkBatch, PaintedBatch, Substrate
from jitcore.arrays import Array, BoolArray, Float32Array
from trainers.rollouts.policies import Actor
from trainers.rollouts.scaling import Scaling
from trainers.rollouts.team import Team

CACHE_BYTES = 12_000_000  # of substrate weights at a time, to stay within a last-level cache
MOST_NETWORKS = 100_000


class Encoding(Protocol):
    """A `Controller` whose policies are networks."""

    paints: ClassVar[bool]  # whether a network is a CPPN, and not the controller itself

    def io_sizes(self, team: Team) -> tuple[int, int]:
        """The inputs and outputs that a network needs. Refuses a team that it cannot drive."""

    def carries_over(self, trained: Team, team: Team) -> bool:
        """Whether what a network learnt for one team has any meaning for another."""

    def actor(self, policies: Sequence[Network], team: Team, episodes: int) -> Actor:
        """Each network drives `episodes` worlds in a row."""

    def most_at_once(self, team: Team) -> int:
        """How many networks should share a batch, at most."""


def encoding_for(
    substrate: Substrate | None, bias_input: bool, scaling: Scaling | None = None
) -> Encoding:
    """The encoding that a run's settings, or a champion's metadata, describe."""
    if substrate is None:
        return DirectEncoding(bias_input, scaling)
    return SubstrateEncoding(substrate, scaling)


@dataclass(frozen=True)
class DirectEncoding:
    """The network maps an observation to an action itself."""

    bias_input: bool  # whether it has a last input that is always 1
    scaling: Scaling | None
    paints: ClassVar[bool] = False

    def io_sizes(self, team: Team) -> tuple[int, int]:
        """An input for each observed value and any bias, and an output for each of the action's."""
        return math.prod(team.input_shape) + self.bias_input, math.prod(team.output_shape)

    def carries_over(self, trained: Team, team: Team) -> bool:
        """Always, if the sizes fit."""
        return True

    def actor(self, policies: Sequence[Network], team: Team, episodes: int) -> "DirectActor":
        """Run the networks themselves."""
        batch = NetworkBatch(policies, episodes * team.agents, signed=True)

        def act(inputs: Float32Array, acting: BoolArray, masks: BoolArray | None) -> Array:
            return team.actions(batch(inputs, acting), masks)

        return DirectActor(batch, self.scaling.before(act) if self.scaling else act)

    def most_at_once(self, team: Team) -> int:
        """Direct networks are small, so there is no limit that matters."""
        return MOST_NETWORKS


@dataclass(frozen=True)
class DirectActor:
    """An `Actor` whose nodes can be looked at as it plays."""

    batch: NetworkBatch
    act: Actor

    def __call__(self, inputs: Float32Array, acting: BoolArray, masks: BoolArray | None) -> Array:
        """Give an action for each acting row."""
        return self.act(inputs, acting, masks)


@dataclass(frozen=True)
class SubstrateEncoding:
    """The network is a CPPN, and the substrate that it paints maps an observation to an action."""

    substrate: Substrate
    scaling: Scaling | None
    paints: ClassVar[bool] = True

    def io_sizes(self, team: Team) -> tuple[int, int]:
        """The CPPN's, which do not depend on the team's sizes."""
        self.substrate.layers(team.input_shape, team.output_shape)  # refuses what does not fit
        if self.substrate.raw_actions and not isinstance(team.action_space, spaces.Box):
            raise ValueError(f"raw_actions needs a Box of actions, not {team.action_space}")
        return self.substrate.cppn_inputs, self.substrate.cppn_outputs

    def carries_over(self, trained: Team, team: Team) -> bool:
        """A grid may change its size, but must stay a grid."""
        return len(team.input_shape) == len(trained.input_shape)

    def actor(self, policies: Sequence[Network], team: Team, episodes: int) -> Actor:
        """Paint each CPPN's substrate, and run that."""
        shapes, is_raw = (team.input_shape, team.output_shape), self.substrate.raw_actions
        batch = PaintedBatch(policies, self.substrate, *shapes, episodes * team.agents)
        boxed = isinstance(team.action_space, spaces.Box)

        def act(inputs: Float32Array, acting: BoolArray, masks: BoolArray | None) -> Array:
            outputs = batch(inputs, acting)
            return (
                outputs
                if is_raw
                else team.actions(outputs.clip(-1, 1) if boxed else outputs, masks)
            )

        return self.scaling.before(act) if self.scaling else act

    def most_at_once(self, team: Team) -> int:
        """As many as have weights that fit the processor's cache."""
        return max(CACHE_BYTES // (4 * math.prod(team.input_shape + team.output_shape)), 1)
