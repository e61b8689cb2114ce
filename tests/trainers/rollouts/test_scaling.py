"""Observations are scaled once, by random play, and the champion carries the scaling."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from run_files import SMALL, TRACK1, contents

from trainers import load_champion, score, train
from trainers.rollouts.env_spec import EnvSpec
from trainers.rollouts.scaling import measure_scaling
from trainers.rollouts.survey import survey

SCALED = SMALL | {"scale_observations": True, "workers": 1}


def shifted_pole():
    space = spaces.Box(-np.inf, np.inf, (4,))
    return gym.wrappers.TransformObservation(
        gym.make("CartPole-v1"), lambda x: 100 * x + 1e3, space
    )


class Gauges(gym.Env):
    """A flag, a constant, a rare spike and noise; or with `shape`, a picture."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape=None):
        low, high = np.float32([0, 0, -np.inf, -np.inf]), np.float32([1, 20, np.inf, np.inf])
        self.observation_space = spaces.Box(0, 255, shape) if shape else spaces.Box(low, high)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        rng, shape = self.np_random, self.observation_space.shape
        values = [rng.random() < 0.5, 7, 50 * (rng.random() < 0.002), rng.normal(300, 20)]
        seen = rng.uniform(0, 255, shape) if len(shape) > 1 else values
        return np.float32(seen), 0.0, False, False, {}


def measured(env, **arguments):
    return measure_scaling([survey(EnvSpec(env, arguments))], seed=0)


def test_each_kind_of_value_gets_a_spread_that_suits_it():
    scaling = measured(Gauges)
    assert scaling.centre == pytest.approx([0, 7, 0, 300], abs=1)
    assert scaling.spread == pytest.approx([1, 10, 12.5, 20], rel=0.15)


def test_a_picture_has_one_centre_and_spread():
    scaling = measured(Gauges, shape=(3, 4))
    assert [*scaling.centre, *scaling.spread] == pytest.approx([127.5, 73.6], rel=0.02)


def test_values_that_their_author_scaled_are_left_alone():
    assert measured(TRACK1) is None


def test_units_make_no_difference_to_what_a_network_sees():
    plain, shifted = measured("CartPole-v1"), measured(shifted_pole)
    assert shifted.centre == pytest.approx(100 * np.array(plain.centre) + 1000)
    assert shifted.spread == pytest.approx(100 * np.array(plain.spread), rel=1e-4)


@pytest.mark.parametrize("trainer", ["neat", "hyperneat"])
def test_a_stored_champion_scales_as_it_did_in_training(tmp_path, trainer):
    train(shifted_pole, trainer=trainer, out=tmp_path, **SCALED | {"population": 60})
    champion, env = load_champion(tmp_path), shifted_pole()
    observation, _ = env.reset(seed=0)
    steps, done = 0, False
    while not done:
        observation, _, *ends, _ = env.step(champion(observation))
        steps, done = steps + 1, any(ends)
    assert steps == score(champion, shifted_pole, episodes=1).mean_return > 100


def test_a_resumed_run_keeps_the_scaling_that_it_began_with(tmp_path, monkeypatch):
    train("CartPole-v1", out=tmp_path / "whole", **SCALED)
    train("CartPole-v1", out=tmp_path / "parts", **SCALED | {"generations": 3})
    monkeypatch.setattr("trainers.rollouts.scaling.STEPS", 3)  # as a later release might
    train("CartPole-v1", out=tmp_path / "parts", resume=True, **SCALED)
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")
