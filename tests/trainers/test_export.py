"""onnxruntime is the oracle: an exported champion acts as the champion does."""

import gymnasium as gym
import msgspec
import numpy as np
import onnxruntime
import pytest
import toys
from gymnasium import spaces
from run_files import SMALL, TRACK1

from hyperneat import Network, Node
from hyperneat.networks.activations import ACTIVATIONS, AGGREGATIONS
from trainers import load_champion, score, train
from trainers.export import export_onnx
from trainers.runs.champion import Champion

QUICK = SMALL | {"workers": 1, "generations": 2, "champion": "last"}
GROWING = {"conn_add_prob": 0.9, "node_add_prob": 0.6, "conn_delete_prob": 0, "node_delete_prob": 0}


class Model:
    """What a user writes to run the file."""

    def __init__(self, champion, folder):
        export_onnx(champion, folder / "model.onnx")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(folder / "model.onnx", options)
        self.shapes = {each.name: each.shape for each in self.session.get_inputs()}
        self.memory = None

    def __call__(self, observations, **more):
        rows = np.float32(observations).reshape(-1, self.shapes["observations"][1])
        if "memory" in self.shapes:
            is_first = self.memory is None
            more["memory"] = (
                np.zeros((len(rows), self.shapes["memory"][1])) if is_first else self.memory
            )
        actions, *memory = self.session.run(None, {"observations": rows} | more)
        self.memory = memory[0] if memory else None
        return actions


def recurrent_driver():
    genome = GROWING | {"feed_forward": False, "num_hidden": 2}
    settings = QUICK | {"generations": 12, "env_args": {"reward": "dense"}}
    return train(TRACK1, neat={"DefaultGenome": genome}, **settings)


@pytest.mark.parametrize("name", ["driving", "river", "recurrent"])
def test_whole_episodes_have_the_same_actions_and_score(name, tmp_path):
    champion = recurrent_driver() if name == "recurrent" else load_champion(name)
    model, expected = Model(champion, tmp_path), score(champion, episodes=4)
    assert ("memory" in model.shapes) == (name == "recurrent")
    env, returns = gym.make(expected.env, **expected.env_args), np.zeros(4)
    for seed in range(4):
        observation, done, model.memory = env.reset(seed=seed)[0], False, None
        champion.reset()
        while not done:
            action = model(observation).reshape(env.action_space.shape)
            np.testing.assert_allclose(action, champion(observation), atol=1e-4, rtol=0)
            observation, reward, *ends, _ = env.step(action)
            returns[seed], done = returns[seed] + reward, any(ends)
    assert returns == pytest.approx(expected.returns)
    assert returns.mean() > 0.1


@pytest.mark.parametrize("recurrent", [False, True])
def test_every_activation_and_aggregation(tmp_path, recurrent):
    rng, driving = np.random.default_rng(0), load_champion("driving")
    metadata = msgspec.structs.replace(driving.metadata, bias_input=True)
    for i, activation in enumerate(ACTIVATIONS):
        kind = AGGREGATIONS[i % len(AGGREGATIONS)]
        links = tuple((-1 - k, rng.normal() / 3) for k in (0, 2, 4, 7, 5)[: 4 + i % 2])
        nodes = (
            Node(2, activation, kind, 0.1, 0.9, links),
            Node(3, "identity", kind, 0.2, 0.5, ()),
            Node(0, "half_tanh", "sum", 0, 1, ((2, 0.5), (3, 0.3))),
            Node(1, activation, "sum", 0, 1, (*links, *[(1, 0.3)] * recurrent)),
        )
        champion = Champion(Network(8, 2, recurrent, nodes), metadata)
        model = Model(champion, tmp_path)
        for observations in rng.normal(size=(3, 30, 7)):
            np.testing.assert_allclose(model(observations), champion(observations), atol=1e-6)


SIGNED = {"split_signs": True, "rectify": True, "hidden_grid": [2, 2], "bias_at": [0, 0.5]}


class Seeing(toys.Counting):
    def __init__(self, actions):
        super().__init__(actions)
        self.observation_space = spaces.Box(-np.inf, np.inf, (3,))

    def observe(self):
        return np.float32(self.np_random.normal(50, 10, 3))


@pytest.mark.parametrize("actions", ["box", "integers", "discrete", "multi", "binary"])
@pytest.mark.parametrize(
    "changes",
    [
        {"trainer": "cmaes"},
        {"trainer": "hyperneat", "substrate": {"hidden": [[0, 0], [0.5, 0]]}},
        {"trainer": "hyperneat", "substrate": SIGNED},
    ],
    ids=["direct", "substrate", "signed"],
)
def test_scaling_and_every_kind_of_action(tmp_path, actions, changes):
    settings = QUICK | changes | {"env_args": {"actions": actions}, "scaling": "fixed"}
    champion = train(Seeing, **settings | {"generations": 1, "candidates": 1})
    observations = np.random.default_rng(0).normal(50, 30, (200, 3))
    found, expected = Model(champion, tmp_path)(observations), champion(observations)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("offset", [None, 2])
def test_a_mask_is_obeyed_wherever_it_lies(tmp_path, offset):
    pole = train("CartPole-v1", **QUICK)
    metadata = msgspec.structs.replace(pole.metadata, masked=True, mask_offset=offset)
    masks = np.array([[True, False], [False, True]] * 5)
    observations = np.hstack([np.random.default_rng(0).normal(size=(10, 2)), masks])
    given = {} if offset else {"action_mask": masks}
    found = Model(Champion(pole.network, metadata), tmp_path)(observations, **given)
    assert found.tolist() == [0, 1] * 5


def test_the_command_replaces_only_its_own_files(command, tmp_path):
    for _ in range(2):
        assert "observations[FLOAT, batchx7]" in command("trainers.export driving --onnx a/b.onnx")
    (tmp_path / "mine.onnx").write_text("another model")
    assert "we did not write it" in command("trainers.export driving --onnx mine.onnx", fails=True)
