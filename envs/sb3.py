"""Stable-Baselines3's `VecEnv` over the native batch. It needs the `sb3` extra."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from envs.views.vector import TeamVectorEnv
from inputcheck.names import suggestion
from inputcheck.values import Table
from jitcore.arrays import Array, BoolArray, Float32Array, UInt8Array


class SB3VecEnv(VecEnv):
    """`worlds` worlds, with a slot for each team or, for one shared policy, for each agent.

    SB3 wants every slot busy at every step, so an agent that leaves early ends its episode there
    and its slot idles until the world restarts: each idle step is an episode of its own, with a
    zero observation and no reward, which `info["idle"]` marks. Finished episodes carry SB3's
    `info["episode"]` already; `VecMonitor` would count the idle ones as well.
    """

    def __init__(
        self, task: str, worlds: int = 1, slots: Literal["team", "agent"] = "team", **arguments: Any
    ) -> None:
        if slots not in ("team", "agent"):
            raise ValueError(f"unknown value {slots!r}; {suggestion(slots, ('team', 'agent'))}")
        self.env = env = TeamVectorEnv(task, worlds, AutoresetMode.DISABLED, **arguments)
        self._by_agent, simulation = slots == "agent", env.simulation
        self._per_world = simulation.agents if self._by_agent else 1
        own = simulation.observation_space, simulation.action_space
        spaces = own if self._by_agent else (env.single_observation_space, env.single_action_space)
        super().__init__(worlds * self._per_world, *spaces)
        self.metadata = env.metadata
        self._shape = (self.num_envs, *(spaces[0].shape or ()))
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, int)
        self._idle = np.zeros(self.num_envs, bool)

    def reset(self) -> Float32Array:
        """After `seed(s)`, world `i` plays what a single environment does with seed `s + i`."""
        seeds = self._seeds[: self.env.num_envs]
        observations, _ = self.env.reset(seed=seeds, options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:], self._idle[:] = 0, 0, False
        return observations.reshape(self._shape)

    def step_async(self, actions: Array) -> None:
        """Keep a row of actions for each slot, for `step_wait`."""
        self._actions = np.reshape(actions, self.env.action_space.shape or ())

    def step_wait(self) -> tuple[Float32Array, Float32Array, BoolArray, list[Table]]:
        """Step every world, and restart those that end."""
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        observations, over = observations.reshape(self._shape), terminated | truncated
        timed_out, idle = np.repeat(truncated, self._per_world), self._idle
        if self._by_agent:
            rewards, terminated = self.env.simulation.out.rewards.flatten(), ~info["active"].ravel()
            timed_out &= ~terminated
        dones = terminated | timed_out
        self._returns += rewards
        self._lengths += 1

        infos: list[Table] = [{} for _ in range(self.num_envs)]
        for slot in dones.nonzero()[0].tolist():
            infos[slot] = {
                "terminal_observation": observations[slot].copy(),
                "TimeLimit.truncated": bool(timed_out[slot]),
                "idle": bool(idle[slot]),
            }
            if not idle[slot]:
                infos[slot] |= self._summary(slot, info)
        self._returns[dones], self._lengths[dones] = 0, 0

        if over.any():
            observations = self.env.reset(options={"reset_mask": over})[0].reshape(self._shape)
        self._idle = dones & ~np.repeat(over, self._per_world)
        observations[self._idle] = 0
        return observations, rewards.astype(np.float32), dones, infos

    def _summary(self, slot: int, info: Table) -> Table:
        """The task's own info as a slot's episode ends, and SB3's record of it."""
        simulation, (world, agent) = self.env.simulation, divmod(slot, self._per_world)
        own = (world, agent) if self._by_agent else world
        return (
            {key: info[key][own] for key in simulation.agent_info}
            | {key: info[key][world] for key in simulation.world_info}
            | {"episode": {"r": float(self._returns[slot]), "l": int(self._lengths[slot])}}
        )

    def close(self) -> None:
        """Close the batch."""
        self.env.close()

    def get_images(self) -> Sequence[UInt8Array | None]:
        """A picture of each world."""
        return self.env.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[object]:
        """The batch's attribute, once for each slot."""
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        """Set an attribute of the batch, which all slots share."""
        if len(list(self._get_indices(indices))) != self.num_envs:
            raise ValueError("the slots share one batch, so an attribute is set for all or none")
        setattr(self.env, attr_name, value)

    def env_method(
        self, method_name: str, *args: object, indices: VecEnvIndices = None, **kwargs: object
    ) -> list[object]:
        """Call a method of the batch, once."""
        result = getattr(self.env, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Claims only `Monitor`, whose records it makes, so `evaluate_policy` skips idle steps."""
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]
