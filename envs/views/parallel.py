"""The PettingZoo views: one world, with each agent on its own."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec

from envs.registry import Task, simulate
from envs.simulation import checked_steps
from envs.views.display import Display, describe
from envs.views.results import FirstWorld
from envs.views.team import Action, Space
from inputcheck.names import suggestion
from inputcheck.values import Table
from jitcore.arrays import Float32Array, UInt8Array

PerAgent = Table  # by the agent's name


class AgentsEnv(ParallelEnv):
    """An agent that leaves is in all five results once more, and its later actions are ignored."""

    def __init__(
        self,
        task: str | Task,
        render_mode: str | None = None,
        max_cycles: int | None = None,
        **arguments: object,
    ) -> None:
        self.simulation = simulation = simulate(task, 1, arguments)
        self.metadata = describe(simulation) | {
            "is_parallelizable": True,
            "world_info": list(simulation.world_info),
        }
        if max_cycles is not None:
            self.max_cycles = max_cycles
        self.render_mode = render_mode
        self._index = {f"{simulation.agent_name}_{i}": i for i in range(simulation.agents)}
        self.possible_agents = list(self._index)
        self.agents: list[str] = []
        self.observation_spaces = self._one_each(simulation.observation_space)
        self.action_spaces = self._one_each(simulation.action_space)
        self.state_space = simulation.state_space
        spaces = simulation.observation_space, simulation.action_space
        self._shapes = [(simulation.agents, *(space.shape or ())) for space in spaces]
        self._info = FirstWorld(simulation.world_info, by_agent=simulation.agent_info)
        self._idle = np.zeros(simulation.action_space.shape or (), np.float32)
        self.__doc__ = simulation.rules_text()  # for `help`
        self._display = Display(simulation, render_mode)

    def _one_each(self, space: Space) -> dict[str, Space]:
        return {agent: copy.deepcopy(space) for agent in self._index}

    @property
    def max_cycles(self) -> int:
        """The time limit, in steps. Setting it replaces the task's own."""
        return self.simulation.max_steps

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self.simulation.max_steps = self.metadata["max_steps"] = checked_steps(steps)

    def observation_space(self, agent: str) -> Space:
        """What one agent sees."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        """What one agent may do."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Table | None = None
    ) -> tuple[PerAgent, PerAgent]:
        """Start an episode. Without a seed, one follows from the last episode's."""
        self.simulation.reset(np.zeros(1, np.int64), None if seed is None else [seed], options)
        self.agents = list(self._index)
        return self._observe()

    def step(
        self, actions: Mapping[str, Action]
    ) -> tuple[PerAgent, PerAgent, PerAgent, PerAgent, PerAgent]:
        """Act for every agent in `agents`. A bad action raises `ValueError`."""
        simulation, out = self.simulation, self.simulation.out
        if simulation.started and not self.agents:
            return {}, {}, {}, {}, {}
        simulation.step(self._in_order(actions), self._shapes[1])
        observations, infos = self._observe()
        (each_reward,), truncated = out.rewards.tolist(), out.truncated.item()
        rewards, terminations, truncations, staying = {}, {}, {}, []
        for agent, info in infos.items():
            is_active = info["active"]
            rewards[agent], terminations[agent] = each_reward[self._index[agent]], not is_active
            truncations[agent] = truncated and is_active
            if is_active and not truncated:
                staying.append(agent)
        self.agents = staying
        return observations, rewards, terminations, truncations, infos

    def _in_order(self, actions: Mapping[str, Action]) -> list[Action]:
        for agent in actions:
            if agent not in self._index:
                raise ValueError(f"unknown agent {agent!r}; {suggestion(str(agent), self._index)}")
        ordered, shape = [self._idle] * len(self._index), self._idle.shape
        for agent in self.agents:
            if agent not in actions:
                raise ValueError(f"no action for {agent}, which is still active")
            action = ordered[self._index[agent]] = actions[agent]
            if getattr(action, "shape", None) != shape and np.shape(action) != shape:
                raise ValueError(
                    f"expected an action of shape {shape} for {agent}, got {np.shape(action)}"
                )
        return ordered

    def _observe(self) -> tuple[PerAgent, PerAgent]:
        rows = self.simulation.out.observations.reshape(self._shapes[0]).copy()
        shared, columns, observations, infos = self._info(), self._info.by_agent(), {}, {}
        for agent in self.agents:
            i = self._index[agent]
            observations[agent] = rows[i]
            info = infos[agent] = shared.copy()
            for key, values in columns:
                info[key] = values[i]
        if self.render_mode == "human":
            self.render()
        return observations, infos

    def state(self) -> Float32Array:
        """The whole world, for a centralised critic."""
        state: Float32Array = self.simulation.states()[0]
        return state

    def render(self) -> UInt8Array | str | None:
        """Draw the world, as `render_mode` says."""
        return self._display.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._display.close()


def turn_taking_env(**arguments: Any) -> AECEnv:
    """The AEC form: agents name their actions in turn, and the world steps after the last."""
    return parallel_to_aec(AgentsEnv(**arguments))
