"""A TorchRL environment over the native batch. It needs the `torchrl` extra."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from envs.views.vector import TeamVectorEnv
from inputcheck.extras import needs_extra
from inputcheck.names import suggestion
from jitcore.arrays import Array

with needs_extra("envs.torchrl", "torchrl"):
    import torch
    from tensordict import TensorDict, TensorDictBase
    from torchrl.data import Bounded, Categorical, Composite, TensorSpec, Unbounded
    from torchrl.envs import EnvBase

_ENDINGS = "done", "terminated", "truncated"


class TorchRLEnv(EnvBase):
    """`num_envs` worlds, with their agents as one group: "car" or "animat".

    | Key | Shape, after the worlds | Meaning |
    |---|---|---|
    | group, "observation" and "action" | (agents, ...) | each agent's |
    | group, "reward" | (agents, 1) | each agent's own; 0 once it has left |
    | group, "done", "terminated", "truncated" | (agents, 1) | set until the world restarts |
    | group, "mask" | (agents,) | who still plays; the others' actions are ignored |
    | "state" | (values,) | the whole world, for a centralised critic |
    | "done", "terminated", "truncated" | (1,) | the world's, which alone decide when it restarts |

    Args:
        task: Any id of this package.
        num_envs: How many worlds.
        seed: World `i` first plays what a single environment does with the seed `seed + i`.
        info: Keys of the task's info to add, as floats: an agent's under (group, "info"), and a
            world's under "info". Each costs a little time.
        device: Where the tensors are put. The worlds themselves run on the CPU.
        arguments: The task's, as for `gym.make`.

    Attributes:
        group: The group's name.
        group_map: That name, with the agents' names, as BenchMARL asks.
        max_steps: The longest episode.

    Example:
        >>> env = TorchRLEnv("CollectiveDrive-Track1", 1024, seed=0, reward="dense")
        >>> env.rollout(100, break_when_any_done=False)["next", "car", "reward"].shape
        torch.Size([1024, 100, 3, 1])
    """

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        *,
        seed: int | None = None,
        info: Sequence[str] = (),
        device: str | torch.device = "cpu",
        **arguments: Any,
    ) -> None:
        batch = TeamVectorEnv(task, num_envs, AutoresetMode.DISABLED, **arguments)
        super().__init__(device=device, batch_size=torch.Size([num_envs]))
        self._batch, self._simulation = batch, batch.simulation
        simulation = self._simulation
        self.group, self.max_steps = simulation.agent_name, simulation.max_steps
        self.group_map = {self.group: [f"{self.group}_{i}" for i in range(simulation.agents)]}
        self._group_size = torch.Size([num_envs, simulation.agents])
        self._info_keys = [info] if isinstance(info, str) else list(info)
        known = simulation.agent_info | simulation.world_info
        for key in self._info_keys:
            if key not in known:
                raise ValueError(f"info: unknown key {key!r}; {suggestion(key, known)}")
        self._describe()
        self._set_seed(seed)

    def _describe(self) -> None:
        simulation, worlds, agents = self._simulation, self.batch_size, self._group_size

        def grouped(own: dict[str, TensorSpec], shared: dict[str, TensorSpec]) -> Composite:
            return Composite({self.group: Composite(own, shape=agents)} | shared, shape=worlds)

        def flags(*shape: int) -> TensorSpec:
            return Categorical(2, shape, dtype=torch.bool)

        def info(arrays: dict[str, Array], size: torch.Size) -> dict[str, TensorSpec]:
            specs = {key: Unbounded(x.shape) for key, x in self._info(arrays, size).items()}
            return {"info": Composite(specs, shape=size)} if specs else {}

        seen = {"observation": _spec(simulation.observation_space, agents), "mask": flags(*agents)}
        state = {"state": _spec(simulation.state_space, worlds)}
        self.full_observation_spec = grouped(
            seen | info(simulation.agent_info, agents), state | info(simulation.world_info, worlds)
        )
        self.full_action_spec = grouped({"action": _spec(simulation.action_space, agents)}, {})
        self.full_reward_spec = grouped({"reward": Unbounded((*agents, 1))}, {})
        self.full_done_spec = grouped(
            {key: flags(*agents, 1) for key in _ENDINGS},
            {key: flags(*worlds, 1) for key in _ENDINGS},
        )

    def _set_seed(self, seed: int | None) -> None:
        self._seeds = np.full(
            self._batch.num_envs, None, object
        )  # each world's next, if it has one
        if seed is not None:
            self._seeds[:] = range(seed, seed + len(self._seeds))

    def _reset(self, tensordict: TensorDictBase | None, **unused: object) -> TensorDictBase:
        asked = None if tensordict is None else tensordict.get("_reset", None)
        worlds = (
            np.arange(len(self._seeds)) if asked is None else np.flatnonzero(asked.cpu().numpy())
        )
        self._simulation.reset(worlds, self._seeds[worlds])
        self._seeds[worlds] = None
        return self._results({})

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        simulation = self._simulation
        shape = (*self._group_size, *(simulation.action_space.shape or ()))
        simulation.step(tensordict.get((self.group, "action")).detach().cpu().numpy(), shape)
        return self._results({"reward": simulation.out.rewards[..., None].astype(np.float32)})

    def _results(self, more: dict[str, Array]) -> TensorDictBase:
        simulation, out = self._simulation, self._simulation.out
        shape = (*self._group_size, *(simulation.observation_space.shape or ()))
        own = {"observation": out.observations.reshape(shape).copy(), "mask": out.active.copy()}
        own |= more | _endings(out.terminations, out.truncations)
        shared = {"state": simulation.states()} | _endings(out.terminated, out.truncated)
        results = self._tensors(shared, simulation.world_info, self.batch_size)
        return results.set(self.group, self._tensors(own, simulation.agent_info, self._group_size))

    def _tensors(
        self, arrays: dict[str, Array], info: dict[str, Array], size: torch.Size
    ) -> TensorDict:
        tensors = TensorDict({k: torch.from_numpy(x) for k, x in arrays.items()}, size, self.device)
        if chosen := self._info(info, size):
            tensors.set("info", self._tensors(chosen, {}, size))
        return tensors

    def _info(self, arrays: dict[str, Array], size: torch.Size) -> dict[str, Array]:
        keys = [key for key in self._info_keys if key in arrays]
        return {key: arrays[key].astype(np.float32).reshape(*size, -1) for key in keys}

    def render(self, mode: str = "rgb_array", world: int = 0) -> Array:
        """A picture of one world: "rgb_array", or "annotated" for people."""
        simulation = self._simulation
        return (simulation.annotated_picture if mode == "annotated" else simulation.picture)(world)


def _endings(terminated: Array, truncated: Array) -> dict[str, Array]:
    flags = terminated | truncated, terminated.copy(), truncated.copy()
    return {key: each[..., None] for key, each in zip(_ENDINGS, flags, strict=True)}


def _spec(space: spaces.Box | spaces.Discrete[np.int64], size: torch.Size) -> TensorSpec:
    if isinstance(space, spaces.Discrete):
        if space.start:
            raise ValueError(f"TorchRL counts choices from 0, so it cannot take {space}")
        return Categorical(int(space.n), size)
    low, high = (torch.tensor(bound, dtype=torch.float32) for bound in (space.low, space.high))
    return Bounded(low, high, space.shape).expand(*size, *space.shape)
