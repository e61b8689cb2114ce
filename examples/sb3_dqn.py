"""DQN drives with discrete actions: python examples/sb3_dqn.py [STEPS [SEED]]"""

import sys

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecNormalize

from envs.sb3 import SB3VecEnv
from trainers import score

TASK, RULES = "CollectiveDrive-Track1", {"actions": "discrete", "cars": 1}
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
torch.set_num_threads(1)  # this network is too small to gain from more

env = SB3VecEnv(TASK, 64, reward="dense", on_collision="stop", **RULES)
model = DQN(
    "MlpPolicy",
    VecNormalize(env, norm_obs=False),
    learning_rate=lambda left: 2e-3 * left,
    batch_size=256,
    gamma=0.97,
    n_steps=5,
    train_freq=1,
    target_update_interval=10_000,
    exploration_fraction=0.3,
    seed=seed,
)


def report(when):
    def drive(observation):
        return model.predict(observation, deterministic=True)[0]

    result = score(drive, TASK, env_args=RULES, episodes=min(steps // 1000, 100))
    print(f"{when}: fitness {result.mean_return:.3f}")


report("untrained")
model.learn(steps)
report(f"after {steps:,} steps")
