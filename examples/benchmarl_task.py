"""A task of ours in BenchMARL: python examples/benchmarl_task.py [mappo|qmix [ITERATIONS]]

It needs `pip install . benchmarl`, in an environment of its own: BenchMARL pins an older TorchRL.
"""

import sys
from pathlib import Path

from benchmarl.algorithms import MappoConfig, QmixConfig
from benchmarl.environments import TaskClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from torchrl.data import Composite

from envs.torchrl import TorchRLEnv


def of_the_group(env, key):
    group = env.full_observation_spec_unbatched[env.group]
    return Composite({env.group: Composite({key: group[key]}, shape=group.shape)})


class Driving(TaskClass):
    """`name` is an id, and `config` its arguments."""

    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        arguments = self.config | {"actions": "continuous" if continuous_actions else "discrete"}
        arguments |= {"seed": seed, "device": device, "info": ["finished", "crashed"]}
        return lambda: TorchRLEnv(self.name, num_envs, **arguments)

    def supports_continuous_actions(self):
        return True

    def supports_discrete_actions(self):
        return True

    def has_render(self, env):
        return True

    def max_steps(self, env):
        return env.max_steps

    def group_map(self, env):
        return env.group_map

    def observation_spec(self, env):
        return of_the_group(env, "observation")

    def info_spec(self, env):
        return of_the_group(env, "info")

    def state_spec(self, env):
        return Composite(state=env.full_observation_spec_unbatched["state"])

    def action_spec(self, env):
        return env.full_action_spec_unbatched

    def action_mask_spec(self, env):
        return None

    @staticmethod
    def env_name():
        return "roads_and_rivers"


algorithm = {"mappo": MappoConfig, "qmix": QmixConfig}[
    sys.argv[1] if len(sys.argv) > 1 else "mappo"
]
config = ExperimentConfig.get_from_yaml()
config.max_n_iters, config.max_n_frames = int(sys.argv[2]) if len(sys.argv) > 2 else 100, None
config.on_policy_n_minibatch_iters, config.off_policy_n_optimizer_steps, config.lr = 4, 100, 1e-3
config.loggers, config.render, config.save_folder = ["csv"], False, "runs"
Path("runs").mkdir(exist_ok=True)
Experiment(
    task=Driving("CollectiveDrive-Track1", {"reward": "dense", "on_collision": "stop"}),
    algorithm_config=algorithm.get_from_yaml(),
    model_config=MlpConfig.get_from_yaml(),
    seed=0,
    config=config,
).run()
