"""The native Gymnasium vector view: a whole batch of worlds in one compiled call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from envs.registry import simulate
from envs.simulation import checked_steps
from envs.views.display import Display, describe
from envs.views.team import team_space
from jitcore.arrays import Array


class TeamVectorEnv(VectorEnv[Array, Any, Array]):
    """World `i` after `reset(seed=s)` equals a single environment after `reset(seed=s + i)`.

    With autoreset disabled a finished world freezes: it repeats its last observation and flags,
    pays nothing and costs nothing. `max_episode_steps` ends episodes early and never late, as the
    `TimeLimit` that `gym.make` adds for it does.
    """

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **arguments: Any,
    ) -> None:
        self.simulation = simulation = simulate(task, num_envs, arguments)
        if max_episode_steps is not None and max_episode_steps != -1:  # Gymnasium's word for none
            simulation.max_steps = min(simulation.max_steps, checked_steps(max_episode_steps))
        self.num_envs, self.render_mode = num_envs, render_mode
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = describe(task, simulation) | {
            "autoreset_mode": self.autoreset_mode,
            "freezes_finished_worlds": True,
        }
        self.single_observation_space = team_space(simulation.observation_space, simulation.agents)
        self.single_action_space = team_space(simulation.action_space, simulation.agents)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._shapes: Any = self.observation_space.shape, self.action_space.shape
        self._display = Display(task, simulation, render_mode)
        self._info = simulation.agent_info | simulation.world_info
        self._all_masks = self._masks(np.ones(num_envs, bool))

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | Array | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ValueError(
                f"reset_mask must be {self.num_envs} booleans, got {mask.dtype} {mask.shape}"
            )
        seeds: Array | None = None
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seeds = seed + np.arange(self.num_envs)
        elif seed is not None:
            seeds = np.asarray(seed)
            if seeds.shape != mask.shape:
                raise ValueError(f"expected one seed or {self.num_envs}, got {seeds.size}")
        self.simulation.reset(mask.nonzero()[0], None if seeds is None else seeds[mask], options)
        return self._observe(self._masks(mask))

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        simulation, mode, final = self.simulation, self.autoreset_mode, None
        out = simulation.out
        if mode is AutoresetMode.NEXT_STEP:
            waiting = (out.terminated | out.truncated).nonzero()[0]
            simulation.step(actions, self._shapes[1])
            if waiting.size:
                simulation.reset(waiting)
        else:
            simulation.step(actions, self._shapes[1])
        results = out.team_rewards.copy(), out.terminated.copy(), out.truncated.copy()
        if mode is AutoresetMode.SAME_STEP and (ended := out.terminated | out.truncated).any():
            final = self._final_info(ended)
            simulation.reset(ended.nonzero()[0])
        observations, info = self._observe(self._all_masks)
        return observations, *results, info | final if final else info

    def _observe(self, masks: dict[str, Array]) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self._display.render()
        observations = self.simulation.out.observations.reshape(self._shapes[0])
        return observations.copy(), self._copy_info(masks)

    def _copy_info(self, masks: dict[str, Array]) -> dict[str, Any]:
        info = masks.copy()
        for key, values in self._info.items():
            info[key] = values.copy()
        return info

    def _masks(self, mask: Array) -> dict[str, Array]:
        shared = mask.copy()
        shared.flags.writeable = False
        return {f"_{key}": shared for key in self._info}

    def _final_info(self, ended: Array) -> dict[str, Any]:
        observations = self.simulation.out.observations.reshape(self._shapes[0])
        last = np.full(self.num_envs, None, object)
        for world in ended.nonzero()[0]:
            last[world] = observations[world].copy()
        return {
            "final_obs": last,
            "_final_obs": ended,
            "final_info": self._copy_info(self._masks(ended)),
            "_final_info": ended.copy(),
        }

    def render(self) -> tuple[Any, ...]:
        return tuple(self._display.render(world) for world in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self._display.close()
