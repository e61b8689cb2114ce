"""Stable-Baselines3's `VecEnv` over the native batch. It needs the `sb3` extra."""

import time
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from envs.views.vector import TeamVectorEnv
from inputcheck.names import suggestion
from inputcheck.values import Table
from jitcore.arrays import Array, BoolArray, Float32Array, Int64Array, UInt8Array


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
        self._idle, self._began = np.zeros(self.num_envs, bool), time.time()

    def reset(self) -> Float32Array:
        """After `seed(s)`, world `i` plays what a single environment does with seed `s + i`."""
        seeds, options = self._seeds[: self.env.num_envs], self._options_of_worlds()
        waiting = np.ones(self.env.num_envs, bool)
        while waiting.any():  # one call serves all the worlds that have the same options
            chosen = options[int(waiting.argmax())]
            mask = (
                np.array([data_equivalence(each, chosen, exact=True) for each in options]) & waiting
            )
            observations, info = self.env.reset(seed=seeds, options=chosen | {"reset_mask": mask})
            waiting &= ~mask
        self.reset_infos = self._infos(info)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:], self._idle[:] = 0, 0, False
        return observations.reshape(self._shape)

    def _options_of_worlds(self) -> list[Table]:
        options = [dict(each or {}) for each in self._options]
        for slot, own in enumerate(options):
            if not data_equivalence(own, options[slot - slot % self._per_world], exact=True):
                raise ValueError(
                    f"options: the slots of world {slot // self._per_world} must agree"
                )
        return options[:: self._per_world]

    def step_async(self, actions: Array) -> None:
        """Keep a row of actions for each slot, for `step_wait`."""
        self._actions = np.reshape(actions, self.env.action_space.shape or ())

    def step_wait(self) -> tuple[Float32Array, Float32Array, BoolArray, list[Table]]:
        """Step every world, and restart those that end."""
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        observations, over = observations.reshape(self._shape), terminated | truncated
        if self._by_agent:
            keys = "rewards", "terminations", "truncations"
            rewards, terminated, truncated = (info[key].ravel() for key in keys)
        dones, infos = terminated | truncated, self._infos(info)
        self._returns += rewards
        self._lengths += 1
        for own, timed_out in zip(infos, truncated.tolist(), strict=True):
            own["TimeLimit.truncated"] = timed_out
        for slot in dones.nonzero()[0].tolist():
            infos[slot] |= self._ending(slot, observations[slot])
        self._returns[dones], self._lengths[dones] = 0, 0

        restarts = np.repeat(over, self._per_world)
        if over.any():
            observations, info = self.env.reset(options={"reset_mask": over})
            observations, slots = observations.reshape(self._shape), restarts.nonzero()[0]
            for slot, own in zip(slots.tolist(), self._infos(info, slots), strict=True):
                self.reset_infos[slot] = own
        self._idle = dones & ~restarts
        observations[self._idle] = 0
        return observations, rewards.astype(np.float32), dones, infos

    def _infos(self, info: Table, slots: Int64Array | slice = slice(None)) -> list[Table]:
        """Each slot's info, as `gym.make` gives it for a team and PettingZoo for an agent."""
        simulation, columns = self.env.simulation, {}
        for key in simulation.agent_info if self._by_agent else simulation.team_info():
            values = info[key].reshape(self.num_envs, *info[key].shape[1 + self._by_agent :])[slots]
            columns[key] = values.tolist() if values.ndim == 1 else list(values)
        for key in simulation.world_info:
            columns[key] = info[key].repeat(self._per_world)[slots].tolist()
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _ending(self, slot: int, observation: Float32Array) -> Table:
        """What SB3 adds to the info as an episode ends, with the record of its `Monitor`."""
        ending: Table = {"terminal_observation": observation.copy()}
        if self._by_agent:
            ending["idle"] = bool(self._idle[slot])
        if not self._idle[slot]:
            total, seconds = round(self._returns.item(slot), 6), round(time.time() - self._began, 6)
            ending["episode"] = {"r": total, "l": self._lengths.item(slot), "t": seconds}
        return ending

    def close(self) -> None:
        """Close the batch."""
        self.env.close()

    def get_images(self) -> Sequence[UInt8Array | None]:
        """A picture of each slot's world."""
        return [picture for picture in self.env.render() for _ in range(self._per_world)]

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
