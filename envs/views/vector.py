"""The native Gymnasium vector view: a whole batch of worlds in one compiled call."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from envs.registry import Task, simulate
from envs.simulation import checked_steps
from envs.views.display import Display, describe
from envs.views.team import Action, Space, team_space
from inputcheck.values import Table
from jitcore.arrays import Array, BoolArray, Float32Array, Float64Array, Int64Array


class TeamVectorEnv(VectorEnv[Float32Array, Action, Array]):
    """World `i` after `reset(seed=s)` equals a single environment after `reset(seed=s + i)`.

    With autoreset disabled a finished world freezes: it repeats its last observation and flags,
    pays nothing and costs nothing. `max_episode_steps` ends episodes early and never late, as the
    `TimeLimit` that `gym.make` adds for it does. With `copy=False`, the observations and the arrays
    in `info` are the simulation's own: do not change them, and read them before the next step.
    """

    def __init__(
        self,
        task: str | Task,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        copy: bool = True,
        **arguments: object,
    ) -> None:
        self.simulation = simulation = simulate(task, num_envs, arguments)
        if max_episode_steps is not None and max_episode_steps != -1:  # Gymnasium's word for none
            simulation.max_steps = min(simulation.max_steps, checked_steps(max_episode_steps))
        self.num_envs, self.render_mode, self.copy = num_envs, render_mode, copy
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = describe(simulation) | {
            "autoreset_mode": self.autoreset_mode,
            "freezes_finished_worlds": True,
            "can_skip_copies": True,
        }
        self.single_observation_space = team_space(simulation.observation_space, simulation.agents)
        self.single_action_space = team_space(simulation.action_space, simulation.agents)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.single_state_space = simulation.state_space
        self._shapes = self.observation_space.shape or (), self.action_space.shape or ()
        self.__doc__ = simulation.rules_text()  # for `help`
        self._display = Display(simulation, render_mode)
        self._info = simulation.team_info() | simulation.world_info
        self._all_masks = self._masks(np.ones(num_envs, bool))
        self._lent = self._all_masks | self._info

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | Array | None = None,
        options: Table | None = None,
    ) -> tuple[Float32Array, Table]:
        """Start episodes, from one seed that counts up or from a seed for each world.

        With `options={"reset_mask": flags}`, only the flagged worlds start again.
        """
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ValueError(
                f"reset_mask must be {self.num_envs} booleans, got {mask.dtype} {mask.shape}"
            )
        seeds: Int64Array | None = None
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seeds = seed + np.arange(self.num_envs)
        elif seed is not None:
            seeds = np.asarray(seed)
            if seeds.shape != mask.shape:
                raise ValueError(f"expected one seed or {self.num_envs}, got {seeds.size}")
        self.simulation.reset(mask.nonzero()[0], None if seeds is None else seeds[mask], options)
        return self._observe(self._masks(mask))

    def step(
        self, actions: Action
    ) -> tuple[Float32Array, Float64Array, BoolArray, BoolArray, Table]:
        """Act in every world. A bad action raises `ValueError`, and changes nothing."""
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
        if mode is AutoresetMode.SAME_STEP and (finished := out.terminated | out.truncated).any():
            final = self._final_info(finished)
            simulation.reset(finished.nonzero()[0])
        observations, info = self._observe(self._all_masks)
        return observations, *results, info | final if final else info

    def _observe(self, masks: dict[str, BoolArray]) -> tuple[Float32Array, Table]:
        if self.render_mode == "human":
            self._display.render()
        observations = self.simulation.out.observations.reshape(self._shapes[0])
        if not self.copy:
            return (
                observations,
                self._lent.copy() if masks is self._all_masks else masks | self._info,
            )
        return observations.copy(), self._copy_info(masks)

    def _copy_info(self, masks: dict[str, BoolArray]) -> Table:
        info = masks.copy()
        for key, values in self._info.items():
            info[key] = values.copy()
        return info

    def _masks(self, mask: BoolArray) -> dict[str, BoolArray]:
        shared = mask.copy()
        shared.flags.writeable = False
        return {f"_{key}": shared for key in self._info}

    def _final_info(self, finished: BoolArray) -> Table:
        observations = self.simulation.out.observations.reshape(self._shapes[0])
        last = np.full(self.num_envs, None, object)
        for world in finished.nonzero()[0]:
            last[world] = observations[world].copy()
        return {
            "final_obs": last,
            "_final_obs": finished,
            "final_info": self._copy_info(self._masks(finished)),
            "_final_info": finished.copy(),
        }

    @cached_property
    def state_space(self) -> Space:
        """Of what `state` gives."""
        return batch_space(self.single_state_space, self.num_envs)

    def state(self) -> Float32Array:
        """A row for each whole world, for a centralised critic, as of the last observations."""
        return self.simulation.states()

    def render(self) -> tuple[Any, ...]:
        """Draw every world, as `render_mode` says."""
        return tuple(self._display.render(world) for world in range(self.num_envs))

    def close_extras(self, **kwargs: object) -> None:
        """Close the window, if there is one."""
        self._display.close()
