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

EPOCHS, REWARD_SCALE = 3, 30
SEEN, ACTION, VALUE = ("car", "observation"), ("car", "action"), ("car", "state_value")
torch.set_num_threads(1)  # these networks are too small to gain from more


class Policy(nn.Module):
    def __init__(self, inputs):
        super().__init__()
        self.mean = MLP(inputs, 2, num_cells=[64, 64])
        self.log_spread = nn.Parameter(torch.full((2,), -0.7))

    def forward(self, observation):
        mean = self.mean(observation)
        return mean, self.log_spread.exp().expand_as(mean)


class Critic(nn.Module):
    def __init__(self, inputs):
        super().__init__()
        self.value = MLP(inputs, 1, num_cells=[64, 64])

    def forward(self, observation, state):
        return self.value(observation, state.unsqueeze(-2).expand(*observation.shape[:-1], -1))


class Mappo:
    """Learns from any environment with the spaces of `env`, and with "crashed" in its info."""

    def __init__(self, env, crash_penalty, minibatch):
        inputs, states = (env.observation_spec[key].shape[-1] for key in (SEEN, "state"))
        self.policy, self.crash_penalty, self.minibatch = Policy(inputs), crash_penalty, minibatch
        spread = [("car", "loc"), ("car", "scale")]
        self.actor = ProbabilisticActor(
            TensorDictModule(self.policy, [SEEN], spread),
            in_keys=spread,
            out_keys=[ACTION],
            distribution_class=IndependentNormal,
            return_log_prob=True,
        )
        critic = TensorDictModule(Critic(inputs + states), [SEEN, "state"], [VALUE])
        self.loss = ClipPPOLoss(self.actor, critic, entropy_bonus=False, reduction="none")
        ends = {"done": ("car", "done"), "terminated": ("car", "terminated")}
        self.loss.set_keys(reward=env.reward_key, action=ACTION, value=VALUE, **ends)
        self.loss.make_value_estimator(ValueEstimators.GAE, gamma=0.99, lmbda=0.95)
        self.optimiser = torch.optim.Adam(self.loss.parameters())

    def batches(self, env, steps=64):
        """The policy's experience, without end."""
        frames = env.batch_size[0] * steps
        options = {"frames_per_batch": frames, "auto_register_policy_transforms": False}
        return iter(Collector(env, self.actor, **options))

    def learn(self, batch, rate):
        self.optimiser.param_groups[0]["lr"] = rate
        data = self._with_advantages(batch)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(data)).split(self.minibatch):
                parts, mask = self.loss(data[rows]), data["car", "mask"][rows]
                total = (parts["loss_objective"] + parts["loss_critic"]).reshape(mask.shape)
                total[mask].mean().backward()  # cars that have left teach nothing
                nn.utils.clip_grad_norm_(self.loss.parameters(), 1)
                self.optimiser.step()
                self.optimiser.zero_grad()

    @torch.no_grad()
    def _with_advantages(self, data):
        crashes = data["next", "car", "info", "crashed"] - data["car", "info", "crashed"]
        rewards = data["next", "car", "reward"] - self.crash_penalty * crashes
        data["next", "car", "reward"] = REWARD_SCALE * rewards
        self.loss.value_estimator(data, params=self.loss.critic_network_params)
        playing = data["advantage"][data["car", "mask"]]
        data["advantage"] = (data["advantage"] - playing.mean()) / playing.std()
        return data.exclude("next").reshape(-1)


def main(seconds=120, seed=0, task="CollectiveDrive-Track1", worlds=256):
    torch.manual_seed(seed)
    # Stopping on collision is a plainer lesson than the 0.9 penalty, and dense reward pays always.
    lesson = {"reward": "dense", "on_collision": "stop", "info": ["crashed"]}
    env = TorchRLEnv(task, worlds, seed=10**9 + seed * worlds, **lesson)
    mappo = Mappo(env, crash_penalty=0.05, minibatch=2048)
    began, car_steps = time.perf_counter(), 0
    for batch in mappo.batches(env):
        if (share := (time.perf_counter() - began) / seconds) >= 1:
            break
        mappo.learn(batch, rate=2e-3 * (1 - share))
        car_steps += int(batch["car", "mask"].sum())

    @torch.no_grad()
    def drive(observations):
        cars = env.observation_spec[SEEN].shape[-2]
        return mappo.policy.mean(torch.from_numpy(observations).view(cars, -1)).numpy()

    # Scored like any champion: by the thesis's fitness, on fresh episodes.
    result = score(drive, task, per="team", side_by_side=True, episodes=min(seconds, 100))
    rates = ", ".join(
        f"{key} {result.last_info[key].mean():.2f}" for key in ("finish_rate", "crash_rate")
    )
    print(f"fitness {result.mean_return:.3f} ({rates}) after {car_steps:,} car-steps")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
