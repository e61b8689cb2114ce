"""PPO learns to bridge the river: python examples/sb3_river.py [STEPS]"""

import sys
import time

import torch
from stable_baselines3 import PPO

from envs.sb3 import SB3VecEnv
from trainers import score

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 3_000_000
torch.set_num_threads(1)

env = SB3VecEnv("RiverCrossing", 256, view_radius=3, reward="dense", step_cost=0.005)
model = PPO(
    "MlpPolicy",
    env,
    n_steps=64,
    batch_size=1024,
    n_epochs=4,
    learning_rate=1e-3,
    ent_coef=0.01,
    seed=0,
)
began = time.perf_counter()
model.learn(steps)
print(f"{model.num_timesteps:,} steps in {time.perf_counter() - began:.0f} s")

for width in range(4):
    result = score(
        lambda observation: model.predict(observation)[0],
        "RiverCrossing",
        env_args={"view_radius": 3, "width": width},
        episodes=min(steps // 1000, 1000),
    )
    print(f"width {width}: {result.mean_return:.1%} solved")
