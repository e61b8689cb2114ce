"""The Gymnasium view: one world, with its team as a single agent."""

from typing import Any

import gymnasium as gym
import numpy as np

from envs.registry import simulate
from envs.views.display import Display, describe
from envs.views.team import team_space
from jitcore.arrays import Array


class TeamEnv(gym.Env[Array, Any]):
    """Observations and actions run agent after agent; the reward is the team's mean."""

    # `gym.make` reads this before it builds one, to offer "rgb_array_list".
    metadata = {"render_modes": ["human", "rgb_array", "ansi"]}  # noqa: RUF012

    def __init__(self, task: str, render_mode: str | None = None, **arguments: Any) -> None:
        self.simulation = simulation = simulate(task, 1, arguments)
        self.metadata = describe(task, simulation)
        self.render_mode = render_mode
        self.observation_space = team_space(simulation.observation_space, simulation.agents)
        self.action_space = team_space(simulation.action_space, simulation.agents)
        self._shapes: Any = self.observation_space.shape, self.action_space.shape
        self._display = Display(task, simulation, render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self.simulation.reset(np.zeros(1, np.int64), None if seed is None else [seed], options)
        super().reset(seed=None if seed is None else int(seed))
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self.simulation.step(action, self._shapes[1])
        out = self.simulation.out
        observation, info = self._observe()
        ended = out.terminated.item(), out.truncated.item()
        return observation, out.team_rewards.item(), *ended, info

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        simulation = self.simulation
        info = {key: values[0].copy() for key, values in simulation.agent_info.items()}
        for key, values in simulation.world_info.items():
            info[key] = values.item()
        if self.render_mode == "human":
            self.render()
        return simulation.out.observations.reshape(self._shapes[0]).copy(), info

    def render(self) -> Any:
        return self._display.render()

    def close(self) -> None:
        self._display.close()
