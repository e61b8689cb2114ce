"""PPO through SuperSuit, with stacked frames: python examples/supersuit_ppo.py [STEPS]

Use this route for SuperSuit's wrappers; `envs.sb3.SB3VecEnv` is far faster.
"""

import sys

import pettingzoo
import supersuit
from pettingzoo.utils.wrappers.black_death import BlackDeathParallelV4
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

import envs  # noqa: F401 - registers the ids

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000

env = pettingzoo.make("parallel", "CollectiveDrive-Track1", reward="dense")
# SuperSuit's own black_death_v3 adds an empty step, and turns time limits into terminations.
env = BlackDeathParallelV4(supersuit.frame_stack_v1(env, 2))
env = supersuit.pettingzoo_env_to_vec_env_v1(env)
env = supersuit.concat_vec_envs_v1(env, 4, base_class="stable_baselines3")
PPO("MlpPolicy", VecMonitor(env), n_steps=256, batch_size=512, verbose=1).learn(steps)
