"""The TorchRL environment, against TorchRL's checker and the PettingZoo view."""

import numpy as np
import pettingzoo
import pytest

torchrl = pytest.importorskip("torchrl")

import torch  # noqa: E402
from torchrl.envs import check_env_specs  # noqa: E402

from envs.torchrl import TorchRLEnv  # noqa: E402
from hyperneat import NetworkBatch  # noqa: E402
from trainers import Problem, Settings  # noqa: E402

TASKS = [
    ("CollectiveDrive-Track1", {"seconds": 6, "reward": "dense"}),
    ("CollectiveDrive-Random", {"seconds": 5, "actions": "discrete", "levels": 3, "cars": 2}),
    ("RiverCrossing", {"animats": 3, "view_radius": 1, "reward": "dense", "steps": 30}),
    ("RiverCrossing-Landscape", {}),
    ("RiverCrossing-Decision", {"steps": 20}),
]


@pytest.mark.parametrize("worlds", [1, 4])
@pytest.mark.parametrize(("name", "arguments"), TASKS)
def test_torchrls_checker(name, arguments, worlds):
    info = ["position", "speed", "crash_rate" if "Drive" in name else "solved"]
    check_env_specs(TorchRLEnv(name, worlds, **arguments))
    check_env_specs(TorchRLEnv(name, worlds, info=info, **arguments), break_when_any_done="both")


@pytest.mark.parametrize(("name", "arguments"), TASKS)
def test_a_rollout_is_pettingzoos_episodes_one_after_another(name, arguments):
    torch.manual_seed(0)
    env = TorchRLEnv(name, 3, seed=7, info=["speed"], **arguments)
    rollout = env.rollout(130, break_when_any_done=False)
    zoo = pettingzoo.make("parallel", name, **arguments)
    names, episodes, (seen, _) = zoo.possible_agents, 0, zoo.reset(seed=8)
    assert env.group_map == {env.group: names}
    for step in rollout[1]:
        now, after = step[env.group], step["next", env.group]
        assert now["mask"].tolist() == [agent in zoo.agents for agent in names]
        np.testing.assert_array_equal(step["state"], zoo.state())
        for agent in zoo.agents:
            np.testing.assert_array_equal(now["observation"][names.index(agent)], seen[agent])
        actions = dict(zip(names, now["action"].numpy(), strict=True))
        seen, rewards, terminations, truncations, infos = zoo.step(actions)
        assert after["reward"][:, 0].tolist() == pytest.approx([rewards.get(x, 0) for x in names])
        for agent in rewards:
            own = after[names.index(agent)]
            assert (own["terminated"], own["truncated"]) == (
                terminations[agent],
                truncations[agent],
            )
            assert own["info", "speed"] == infos[agent]["speed"]
        np.testing.assert_array_equal(step["next", "state"], zoo.state())
        assert step["next", "done"] == (not zoo.agents)
        if not zoo.agents:
            episodes, (seen, _) = episodes + 1, zoo.reset()
    assert episodes >= 2


def test_a_car_that_leaves_does_not_stop_a_rollout():
    env = TorchRLEnv("CollectiveDrive-Track1", 2, seed=0, cars=2, seconds=5)
    actions = torch.tensor([[0.0, 1], [0, -1]]).expand(2, 2, 2)  # the second is stuck after 3 s
    rollout = env.rollout(100, lambda td: td.set(("car", "action"), actions))
    assert rollout["car", "mask"].sum(dim=1).tolist() == [[50, 30]] * 2


def test_an_unknown_key_of_info_is_named():
    with pytest.raises(ValueError, match="did you mean 'crashed'"):
        TorchRLEnv("CollectiveDrive-Track1", info=["crashd"])


def test_the_mappo_trainer_gives_the_network_that_it_trained(pytestconfig, monkeypatch):
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "examples")
    from mappo_trainer import MappoTrainer

    variants = ({"env-id": "CollectiveDrive-Bottleneck", "levels": 1, "reward": "dense"},)
    trainer = MappoTrainer(Problem(7, 2, Settings(population=2, variants=variants)), worlds=2)
    first = trainer.ask()[0]
    trainer.tell(np.zeros(2), None)
    seen = np.random.default_rng(0).normal(size=(5, 7)).astype(np.float32)
    outputs = NetworkBatch(trainer.ask()[:1], 5)(seen, np.ones(5, bool))
    expected = trainer.mappo.policy.mean(torch.from_numpy(seen)).detach().clip(-1, 1)
    np.testing.assert_allclose(outputs, expected, atol=1e-5)
    assert trainer.ask()[0] != first
