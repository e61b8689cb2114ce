"""Policies as actors: one call that acts for a whole batch. A user's function, in two ways."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

import numpy as np
from gymnasium import spaces

from jitcore.arrays import Array, BoolArray, Float32Array
from trainers.rollouts.adapters import EnvAdapter
from trainers.rollouts.team import Team
from trainers.user_code import Function

# Maps (rows, values) observations, which rows act, and any masks, to an action a row.
Actor = Callable[[Float32Array, BoolArray, BoolArray | None], Array]
Per = Literal["agent", "team"]
Kind = TypeVar("Kind", contravariant=True)


class Controller(Protocol[Kind]):
    """Turns policies of one kind into one call that acts for a whole batch."""

    def actor(self, policies: Sequence[Kind], team: Team, episodes: int) -> Actor:
        """Each policy drives `episodes` worlds in a row."""

    def most_at_once(self, team: Team) -> int:
        """How many policies should share a batch, at most."""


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
        """Call the one function for each acting agent, or team, of `episodes` worlds."""
        (function,) = policies
        group = team.agents if self.per == "team" else 1  # the agents that one call is for
        calls = episodes * team.agents // group
        dtype = float if isinstance(team.action_space, spaces.Box) else team.action_space.dtype
        actions = np.zeros((calls, group, math.prod(team.action_space.shape or ())), dtype)

        joined = (group, *team.input_shape) if len(team.input_shape) > 1 else (-1,)

        def act(observations: Float32Array, acting: BoolArray, masks: BoolArray | None) -> Array:
            rows = observations.reshape(calls, -1).copy()  # the function may keep or change them
            for call in np.flatnonzero(acting.reshape(calls, -1).any(axis=1)).tolist():
                row = rows[call]
                observation = (
                    row.reshape(joined)
                    if group > 1
                    else spaces.unflatten(team.observation_space, row)
                )
                actions[call] = _checked_actions(function(observation), team, group)
            return actions.reshape(calls * group, -1)

        return act

    def most_at_once(self, team: Team) -> int:
        """One function at a time."""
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
