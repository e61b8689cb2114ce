"""Behaviours: samples of an episode, as one vector."""

from types import SimpleNamespace

import numpy as np
import pytest

from trainers.rollouts.behaviours import Recorder, join_agents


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
    recorder = Recorder(behaviour, horizon=4, worlds=1, agents=2, frozen=frozen)
    steps = [
        SimpleNamespace(active=[1, 1], speed=[1, 2], position=[[1], [12]]),
        SimpleNamespace(active=[0, 1], speed=[1, 2], position=[[2], [14]]),
    ]
    steps.append(
        steps[1] if frozen else SimpleNamespace(active=[1, 1], speed=[9, 9], position=[[0], [0]])
    )
    for step, running in zip(steps, [True, True, False], strict=True):
        info = {key: np.array([value]) for key, value in vars(step).items()}
        recorder.see(np.zeros((2, 1)), info, np.array([running]))
    assert recorder.vectors(1).tolist() == expected
