"""The Gymnasium view: one world, with its team as a single agent."""

from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from envs.registry import Task, simulate
from envs.views.display import Display, describe
from envs.views.results import FirstWorld
from envs.views.team import Action, team_space
from inputcheck.values import Table
from jitcore.arrays import Float32Array


class TeamEnv(gym.Env[Float32Array, Action]):
    """Observations and actions run agent after agent; the reward is the team's mean."""

    # `gym.make` reads this before it builds one, to offer "rgb_array_list".
    metadata = {"render_modes": ["human", "rgb_array", "annotated", "ansi"]}  # noqa: RUF012
    _spec: EnvSpec | None = None

    def __init__(
        self, task: str | Task, render_mode: str | None = None, **arguments: object
    ) -> None:
        self.simulation = simulation = simulate(task, 1, arguments)
        self.metadata = describe(simulation)
        self.render_mode = render_mode
        self.observation_space = team_space(simulation.observation_space, simulation.agents)
        self.action_space = team_space(simulation.action_space, simulation.agents)
        self.state_space = simulation.state_space
        self._info = FirstWorld(simulation.team_info() | simulation.world_info, by_agent={})
        self._shapes = self.observation_space.shape or (), self.action_space.shape or ()
        self.__doc__ = simulation.rules_text()  # for `help`
        self._display = Display(simulation, render_mode)

    @property
    def spec(self) -> EnvSpec | None:
        """How it was made, with its own time limit, which wrappers look for there."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, max_episode_steps=self.simulation.max_steps)

    def reset(
        self, *, seed: int | None = None, options: Table | None = None
    ) -> tuple[Float32Array, Table]:
        """Start an episode. Without a seed, one follows from the last episode's."""
        self.simulation.reset(np.zeros(1, np.int64), None if seed is None else [seed], options)
        super().reset(seed=None if seed is None else int(seed))
        return self._observe()

    def step(self, action: Action) -> tuple[Float32Array, float, bool, bool, Table]:
        """Act for the whole team. A bad action raises `ValueError`, and changes nothing."""
        self.simulation.step(action, self._shapes[1])
        out = self.simulation.out
        observation, info = self._observe()
        return (
            observation,
            out.team_rewards.item(),
            out.terminated.item(),
            out.truncated.item(),
            info,
        )

    def _observe(self) -> tuple[Float32Array, Table]:
        if self.render_mode == "human":
            self.render()
        observation, shape = self.simulation.out.observations.flatten(), self._shapes[0]
        return observation if len(shape) == 1 else observation.reshape(shape), self._info()

    def state(self) -> Float32Array:
        """The whole world, for a centralised critic."""
        state: Float32Array = self.simulation.states()[0]
        return state

    def render(self) -> Any:
        """Draw the world, as `render_mode` says."""
        return self._display.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._display.close()
