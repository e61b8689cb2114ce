"""PPO drives a team with one shared policy: python examples/sb3_driving.py [STEPS]"""

import sys
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from envs.sb3 import SB3VecEnv
from trainers import score

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 3_000_000
torch.set_num_threads(1)  # these networks are too small to gain from more

# Stopping on collision is a plainer lesson than the 0.9 penalty, and dense reward pays every step.
env = SB3VecEnv("CollectiveDrive-Track1", 64, slots="agent", reward="dense", on_collision="stop")
env = VecNormalize(env, norm_obs=False)
model = PPO("MlpPolicy", env, n_steps=128, batch_size=1024, n_epochs=5, learning_rate=1e-3, seed=0)
began = time.perf_counter()
model.learn(steps)
seconds = time.perf_counter() - began

# Scored like any champion: by the thesis's fitness, on fresh episodes.
result = score(
    lambda observation: model.predict(observation, deterministic=True)[0],
    "CollectiveDrive-Track1",
    episodes=min(steps // 1000, 100),
)
print(f"fitness {result.mean_return:.3f} after {model.num_timesteps:,} steps in {seconds:.0f} s")
