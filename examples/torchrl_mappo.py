"""Multi-agent PPO through TorchRL's PettingZoo wrapper: python examples/torchrl_mappo.py [STEPS]"""

import sys

import pettingzoo
import torch
from tensordict.nn import NormalParamExtractor, TensorDictModule
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MultiAgentMLP, ProbabilisticActor, TanhNormal
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import envs  # noqa: F401 - registers the ids

CARS, BATCH = 3, 1000
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
torch.manual_seed(0)
torch.set_num_threads(1)

# Cars leave at different times: keep them under a mask, and go on until the last has left.
cars = pettingzoo.make("parallel", "CollectiveDrive-Track1", cars=CARS, reward="dense")
env = PettingZooWrapper(cars, use_mask=True, done_on_any=False, seed=0)


def network(outputs: int, centralized: bool) -> MultiAgentMLP:
    return MultiAgentMLP(7, outputs, CARS, centralized=centralized, share_params=True)


SEEN, VALUE, SPREAD = (
    ("car", "observation"),
    ("car", "state_value"),
    [("car", "loc"), ("car", "scale")],
)
head = torch.nn.Sequential(network(4, centralized=False), NormalParamExtractor())
actor = ProbabilisticActor(
    TensorDictModule(head, [SEEN], SPREAD),
    in_keys=SPREAD,
    out_keys=[env.action_key],
    distribution_class=TanhNormal,
    return_log_prob=True,
)
critic = TensorDictModule(network(1, centralized=True), [SEEN], [VALUE])
loss = ClipPPOLoss(actor, critic, entropy_bonus=False, reduction="none")
ends = {"done": ("car", "done"), "terminated": ("car", "terminated")}
loss.set_keys(reward=env.reward_key, action=env.action_key, value=VALUE, **ends)
loss.make_value_estimator(ValueEstimators.GAE, gamma=0.99, lmbda=0.95)
optimiser = torch.optim.Adam(loss.parameters(), 1e-3)

for batch in range(max(steps // BATCH, 1)):
    with torch.no_grad():
        data = env.rollout(BATCH, actor, break_when_any_done=False)
        reward = data["next", *env.reward_key].mean()
        data["next", *env.reward_key] *= 100  # a step's share of the fitness is tiny
        loss.value_estimator(data, params=loss.critic_network_params)
    for _ in range(8):
        parts = loss(data)
        total = (parts["loss_objective"] + parts["loss_critic"]).reshape(BATCH, CARS)
        total[data["car", "mask"]].mean().backward()
        optimiser.step()
        optimiser.zero_grad()
    print(f"step {(batch + 1) * BATCH}: reward a step {reward:.5f}")
