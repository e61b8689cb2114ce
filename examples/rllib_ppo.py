"""RLlib's PPO, with a policy for each car: python examples/rllib_ppo.py [ITERATIONS]

It needs `pip install . "ray[rllib]" torch`, and starts a Ray of its own on this machine.
"""

import os
import sys

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # listen on 127.0.0.1 alone, on Linux too
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import pettingzoo
import ray
from ray._private.node import Node
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune.registry import register_env

CARS = ["car_0", "car_1"]


class Cars(ParallelPettingZooEnv):
    def __init__(self, config):
        import envs  # noqa: F401 - registers the ids, in each worker too

        lesson = {"cars": len(CARS), "reward": "dense", "on_collision": "stop", "seconds": 20}
        super().__init__(pettingzoo.make("parallel", "CollectiveDrive-Track1", **lesson))

    def step(self, actions):
        observations, rewards, terminations, truncations, infos = super().step(actions)
        # RLlib's wrapper misses an ending in which one car crashes just as time runs out.
        truncations["__all__"] = not self.par_env.agents and not terminations["__all__"]
        rewards = {car: 100 * reward for car, reward in rewards.items()}  # a step's share is tiny
        return observations, rewards, terminations, truncations, infos


# Even with no dashboard and no usage statistics, Ray's API server asks the network which cloud it
# is in. Nothing here needs that server, and Ray has no setting to leave it out.
Node.start_api_server = lambda *arguments, **options: None
ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, log_to_driver=False)
register_env("cars", Cars)
algorithm = (
    PPOConfig()
    .environment("cars")
    .env_runners(num_env_runners=1, num_envs_per_env_runner=4)
    .multi_agent(policies=set(CARS), policy_mapping_fn=lambda car, *_, **__: car)
    .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[64, 64], free_log_std=True))
    .training(lr=1e-3, train_batch_size_per_learner=2000, minibatch_size=500, num_epochs=6)
    .reporting(metrics_num_episodes_for_smoothing=20)
    .debugging(seed=0)
    .build_algo()
)
for iteration in range(int(sys.argv[1]) if len(sys.argv) > 1 else 20):
    returns = algorithm.train()["env_runners"]["agent_episode_returns_mean"]
    scores = ", ".join(f"{car} {returns[car] / 100:.3f}" for car in CARS)
    print(f"iteration {iteration + 1}: mean score {scores}", flush=True)
algorithm.stop()
ray.shutdown()
