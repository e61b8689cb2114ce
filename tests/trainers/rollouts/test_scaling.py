"""Observations are scaled by what is seen of them, and the champion carries the scaling."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from run_files import SMALL, TRACK1, contents

from trainers import load_champion, score, train
from trainers.rollouts.env_spec import EnvSpec
from trainers.rollouts.evaluator import Evaluator
from trainers.rollouts.random_play import already_scaled, measure_scaling
from trainers.rollouts.seeds import Stream, draw_seeds
from trainers.rollouts.survey import survey

SCALED = SMALL | {"scaling": "running", "workers": 1}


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
    task = survey(EnvSpec(env, arguments))
    return measure_scaling([task], seed=0, is_scaled=already_scaled(task.team))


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


def test_a_resumed_run_carries_on_with_its_scaling_on_any_cores(tmp_path, monkeypatch):
    train("Pendulum-v1", out=tmp_path / "whole", **SCALED | {"workers": 2})
    train("Pendulum-v1", out=tmp_path / "parts", **SCALED | {"generations": 3})
    monkeypatch.setattr("trainers.rollouts.random_play.STEPS", 3)  # as a later release might
    train("Pendulum-v1", out=tmp_path / "parts", resume=True, **SCALED)
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")


class Drifting(Gauges):
    """Its last value moves once the first scaling has been measured."""

    moved = False

    def step(self, action):
        seen, *rest = super().step(action)
        seen[3] = 2 * seen[3] if Drifting.moved else seen[3]
        return seen, float(action), *rest[1:]


def test_a_running_scaling_follows_and_each_generations_best_keeps_its_own(tmp_path, monkeypatch):
    def drifting():
        return gym.wrappers.TimeLimit(Drifting(), 50)

    def measure_and_move(*arguments):
        scaling = measure_scaling(*arguments)
        monkeypatch.setattr(Drifting, "moved", True)
        return scaling

    monkeypatch.setattr("trainers.runs.task.measure_scaling", measure_and_move)
    train(drifting, out=tmp_path, **SCALED | {"generations": 40, "population": 4, "episodes": 4})
    first, last = (load_champion(tmp_path, generation).metadata.scaling for generation in (0, 39))
    assert (first.centre[3], first.spread[3]) == pytest.approx((300, 20), rel=0.1)
    assert (last.centre[3], last.spread[3]) == pytest.approx((600, 40), rel=0.1)
    assert (last.centre[:2], last.spread[:2]) == ((0, 7), (1, 10))  # a flag, and a constant


def test_each_candidate_is_validated_under_its_own_scaling(tmp_path):
    champion = train("Pendulum-v1", out=tmp_path, **SCALED | {"generations": 12})
    seeds = draw_seeds(Stream.VALIDATION, 0, 0, (1, 5))
    with Evaluator([survey(EnvSpec("Pendulum-v1", {}))], 1) as evaluator:
        returns = evaluator.score(champion.encoding, [champion.network], seeds[None]).returns
    assert returns.mean() == pytest.approx(champion.metadata.validation_return)


def test_all_scales_values_that_are_already_in_range():
    options = SCALED | {"generations": 2, "env_args": {"seconds": 3}}
    assert train("CollectiveDrive-Track1", **options).metadata.scaling is None
    scaling = train("CollectiveDrive-Track1", **options | {"scaling": "all"}).metadata.scaling
    assert max(scaling.spread) < 0.6
