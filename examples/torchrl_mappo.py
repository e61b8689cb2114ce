"""Multi-agent PPO on the native batch: python examples/torchrl_mappo.py [SECONDS [SEED]]

Every car runs one policy on its own observation. The critic also sees the whole world's state.
"""

import sys
import time

import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.collectors import Collector
from torchrl.modules import MLP, IndependentNormal, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

from envs.torchrl import TorchRLEnv
from trainers import score

TASK, WORLDS, STEPS, EPOCHS, MINIBATCH = "CollectiveDrive-Track1", 256, 64, 3, 2048
LEARNING_RATE, REWARD_SCALE, CRASH_COST = 2e-3, 30, 0.05
seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 120
seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
torch.manual_seed(seed)
torch.set_num_threads(1)  # these networks are too small to gain from more

# Stopping on collision is a plainer lesson than the 0.9 penalty, and dense reward pays every step.
lesson = {"reward": "dense", "on_collision": "stop", "info": ["crashed"]}
env = TorchRLEnv(TASK, WORLDS, seed=10**9 + seed * WORLDS, **lesson)
SEEN, ACTION, VALUE = ("car", "observation"), ("car", "action"), ("car", "state_value")
inputs, state_size = env.observation_spec[SEEN].shape[-1], env.observation_spec["state"].shape[-1]


class Policy(nn.Module):
    def __init__(self):
        super().__init__()
        self.mean, self.log_spread = (
            MLP(inputs, 2, num_cells=[64, 64]),
            nn.Parameter(torch.full((2,), -0.7)),
        )

    def forward(self, observation):
        mean = self.mean(observation)
        return mean, self.log_spread.exp().expand_as(mean)


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.value = MLP(inputs + state_size, 1, num_cells=[64, 64])

    def forward(self, observation, state):
        return self.value(observation, state.unsqueeze(-2).expand(*observation.shape[:-1], -1))


policy, spread = Policy(), [("car", "loc"), ("car", "scale")]
actor = ProbabilisticActor(
    TensorDictModule(policy, [SEEN], spread),
    in_keys=spread,
    out_keys=[ACTION],
    distribution_class=IndependentNormal,
    return_log_prob=True,
)
critic = TensorDictModule(Critic(), [SEEN, "state"], [VALUE])
loss = ClipPPOLoss(actor, critic, entropy_bonus=False, reduction="none")
ends = {"done": ("car", "done"), "terminated": ("car", "terminated")}
loss.set_keys(reward=env.reward_key, action=ACTION, value=VALUE, **ends)
loss.make_value_estimator(ValueEstimators.GAE, gamma=0.99, lmbda=0.95)
optimiser = torch.optim.Adam(loss.parameters(), LEARNING_RATE)


@torch.no_grad()
def add_advantages(data):
    crashes = data["next", "car", "info", "crashed"] - data["car", "info", "crashed"]
    data["next", *env.reward_key] = REWARD_SCALE * (
        data["next", *env.reward_key] - CRASH_COST * crashes
    )
    loss.value_estimator(data, params=loss.critic_network_params)
    playing = data["advantage"][data["car", "mask"]]
    data["advantage"] = (data["advantage"] - playing.mean()) / playing.std()
    return data.exclude("next").reshape(-1)


began, car_steps = time.perf_counter(), 0
collector = Collector(
    env, actor, frames_per_batch=WORLDS * STEPS, auto_register_policy_transforms=False
)
for batch in collector:
    if (share := (time.perf_counter() - began) / seconds) >= 1:
        break
    optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - share)
    data = add_advantages(batch)
    car_steps += int(data["car", "mask"].sum())
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(data)).split(MINIBATCH):
            parts, mask = loss(data[rows]), data["car", "mask"][rows]
            total = (parts["loss_objective"] + parts["loss_critic"]).reshape(mask.shape)
            total[mask].mean().backward()  # cars that have left teach nothing
            nn.utils.clip_grad_norm_(loss.parameters(), 1)
            optimiser.step()
            optimiser.zero_grad()


@torch.no_grad()
def drive(observations):
    return policy.mean(torch.from_numpy(observations).view(-1, inputs)).numpy()


# Scored like any champion: by the thesis's fitness, on fresh episodes.
result = score(drive, TASK, per="team", side_by_side=True, episodes=min(int(seconds), 100))
rates = ", ".join(
    f"{key} {result.last_info[key].mean():.2f}" for key in ("finish_rate", "crash_rate")
)
print(f"fitness {result.mean_return:.3f} ({rates}) after {car_steps:,} car-steps")
