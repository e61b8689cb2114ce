"""The paths that reinforcement learning takes: TorchRL, Stable-Baselines3 and levels."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks import baselines
from benchmarks.environments import CAR_STEPS, drive
from benchmarks.timing import Row, rate

TRACK1, WORLDS = "CollectiveDrive-Track1", 1024


def _collecting(env: Any, group: str, steps: int, seconds: float) -> float:
    """Acting agents' steps a second through TorchRL's own collector, with a linear policy."""
    import torch
    from tensordict.nn import TensorDictModule
    from torchrl.collectors import Collector

    def act(seen: torch.Tensor) -> torch.Tensor:  # on VMAS it means nothing, but costs the same
        return torch.from_numpy(drive(seen[..., :7].numpy())).view(*seen.shape[:-1], 2).clamp(-1, 1)

    policy = TensorDictModule(act, [(group, "observation")], [(group, "action")])
    batches = iter(Collector(env, policy, frames_per_batch=env.batch_size[0] * steps))

    def work() -> float:
        agents = next(batches)[group]
        return int(agents["mask"].sum()) if "mask" in agents else agents.numel()

    return rate(work, seconds)


def _levels(count: int) -> float:
    """Whole episodes, with their resets, once every level has been built."""
    env = gym.make_vec("CollectiveDrive-Random", WORLDS, levels=count)
    observations, info = env.reset(seed=0)

    def work() -> float:
        nonlocal observations, info
        acted = 0
        for _ in range(300):
            acted += (info["active"] & ~info["truncations"]).sum()
            observations, *_, info = env.step(drive(observations).reshape(WORLDS, -1))
        return acted

    return rate(work, 2)


def _sb3(env: Any) -> float:
    env.reset()
    actions = np.resize(np.float32([0, 0.3]), (env.num_envs, *env.action_space.shape))
    return rate(lambda: len(env.step(actions)[0]))


def rl() -> Iterator[Row]:
    import torch
    from stable_baselines3.common.vec_env import DummyVecEnv
    from torchrl.envs import VmasEnv

    from envs.sb3 import SB3VecEnv
    from envs.torchrl import TorchRLEnv

    torch.set_num_threads(1)
    for worlds in (32, WORLDS):
        vmas = VmasEnv("navigation", num_envs=worlds, n_agents=4, max_steps=100, seed=0)
        theirs = "VmasEnv navigation", _collecting(vmas, "agents", 25, 4)
        ours = _collecting(TorchRLEnv(TRACK1, worlds, seed=0), "car", 25, 4)
        yield Row(f"Track1, TorchRL's collector, {worlds:,} worlds", ours, CAR_STEPS, *theirs)
    what = f"Random, batch of {WORLDS:,}, levels=200"
    yield Row(what, _levels(200), CAR_STEPS, "levels=1", _levels(1))
    yield Row(what, _levels(200), CAR_STEPS, "VMAS navigation, 1,024", baselines.vmas())
    theirs = "DummyVecEnv", _sb3(DummyVecEnv([lambda: gym.make(TRACK1)] * 64))
    yield Row("Track1, SB3VecEnv, 64 worlds", _sb3(SB3VecEnv(TRACK1, 64)), "steps/s", *theirs)
