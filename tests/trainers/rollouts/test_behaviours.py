"""Behaviours: samples of an episode, as one vector."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import toys
from run_files import TRACK1

from trainers import train
from trainers.rollouts.behaviours import fields_for, join_agents, vectors_of
from trainers.rollouts.traces import Recorder


def test_cars_are_ordered_by_their_sums():
    samples = np.array([[[[9], [1], [3]], [[0], [1], [4]]]])  # one world, two samples, three cars
    assert join_agents(samples).tolist() == [[1, 1, 3, 4, 9, 0]]
    assert join_agents(samples[:, :, ::-1]).tolist() == [[1, 1, 3, 4, 9, 0]]


@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize(
    ("behaviour", "expected"),
    [
        ("speed", [[1, 0, 0, 0, 2, 2, 0, 0]]),
        ("location", [[1, 2, 2, 2, 12, 14, 14, 14]]),
        ("speed-cohesion", [[1, 11, 0, 12, 0, 12, 0, 12, 2, 11, 2, 12, 0, 12, 0, 12]]),
    ],
)
def test_behaviours_when_cars_end_early(behaviour, expected, frozen):
    """Of four steps, one car ends in the second and the world's time runs out with it."""
    batch = SimpleNamespace(freezes=frozen, team=SimpleNamespace(agents=2))
    recorder = Recorder(batch, worlds=1, horizon=4, fields=fields_for(behaviour))
    steps = [
        SimpleNamespace(active=[1, 1], speed=[1, 2], position=[[1], [12]]),
        SimpleNamespace(active=[0, 1], speed=[1, 2], position=[[2], [14]]),
    ]
    steps.append(
        steps[1] if frozen else SimpleNamespace(active=[1, 1], speed=[9, 9], position=[[0], [0]])
    )
    for step, running in zip(steps, [True, True, False], strict=True):
        info = {key: np.array([value]) for key, value in vars(step).items()}
        recorder.see(None, np.zeros((2, 1)), None, info, np.array([running]))
    assert vectors_of(behaviour, recorder.traces(1)).tolist() == expected


def traces_in(env, out, **settings):
    """Those of one generation, with the returns that the run logged."""
    traces = []
    train(
        env,
        search="novelty",
        behaviour=lambda trace: traces.append(trace) or [0],
        **{"population": 6, "generations": 1, "episodes": 1, "champion": "last"} | settings,
        workers=1,
        out=out,
    )
    return traces, np.loadtxt(out / "returns.csv", delimiter=",", skiprows=1)[1:]


def test_every_view_of_a_task_gives_the_same_traces(tmp_path):
    arguments = {"seconds": 20, "reward": "dense", "on_collision": "stop"}
    views = [
        lambda num_envs: gym.make_vec(TRACK1, num_envs, **arguments),  # it plays on
        lambda: gym.make(TRACK1, **arguments),
        lambda: pettingzoo.make("parallel", TRACK1, **arguments),
    ]
    expected, returns = traces_in(TRACK1, tmp_path / "id", env_args=arguments, init="driving")
    assert [trace.rewards.sum() for trace in expected] == pytest.approx(returns, abs=1e-6)
    assert len({trace.active[:, 0].sum() for trace in expected}) > 1
    arguments["sensors"] = "focused"
    for i, view in enumerate(views):
        found, _ = traces_in(view, tmp_path / str(i), init="driving")
        for ours, theirs in zip(expected, found, strict=True):
            assert ours.actions.shape == (100, 3, 2)
            np.testing.assert_array_equal(ours.actions, theirs.actions)
            np.testing.assert_allclose(ours.rewards, theirs.rewards, atol=1e-12)
            for key in ("checkpoints", "collisions", "position"):
                np.testing.assert_array_equal(ours.info[key], theirs.info[key])


class Late(toys.Walk):
    metadata = {"max_steps": 10}  # noqa: RUF012

    def describe(self):
        return {"text": "a"} | ({"steps": self.steps} if self.steps > 7 else {})


def test_a_key_that_comes_late_is_nan_until_then(tmp_path):
    for trace in traces_in(Late, tmp_path)[0]:
        np.testing.assert_equal(trace.info, {"steps": np.array([np.nan] * 7 + [8, 9, 10])})
        assert (trace.rewards == trace.actions[:, 0, 0]).all()  # it pays the action
