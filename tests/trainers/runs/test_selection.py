"""Which episodes each network plays, and which network becomes the champion."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from hyperneat import Layered
from trainers import Optimiser, Settings, train
from trainers.rollouts.seeds import SPAN, Stream, draw_seeds
from trainers.runs.selection import Candidate, ChampionSelector, Shortlist

PLAYED = []  # (seed, action) of every episode


class Exam(gym.Env):
    """One step. Training pays the action, and validation pays for nearness to `ideal`."""

    observation_space = action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, ideal=0.0):
        self.ideal = ideal

    def reset(self, seed=None, options=None):
        self.seed = seed
        return np.zeros(1, np.float32), {}

    def step(self, action):
        value = round(float(action[0]), 3)
        PLAYED.append((self.seed, value))
        reward = -abs(value - self.ideal) if self.seed // SPAN == Stream.VALIDATION else value
        return np.zeros(1, np.float32), reward, True, False, {}


class Script(Optimiser):
    """In generation `g`, network `i` always gives the action `actions[g][i]`."""

    def __init__(self, problem, actions):
        super().__init__(problem)
        self.actions = actions

    def ask(self):
        shape = Layered(1, 1, activation="identity")
        return [shape.network([0, x]) for x in self.actions[self.problem.generation]]

    def tell(self, returns, behaviours):
        return None

    def state(self):
        return None

    def restore(self, state):
        pass


def champion_of(actions, ideal=0.0, **settings):
    PLAYED.clear()
    return train(
        Exam,
        trainer=Script,
        optimiser_args={"actions": actions},
        env_args={"ideal": ideal},
        population=len(actions[0]),
        generations=len(actions),
        workers=1,
        **settings,
    )


def seeds_of(action, stream):
    return {seed for seed, played in PLAYED if played == action and seed // SPAN == stream}


TENTHS = [[i / 10 for i in range(8)]]


def test_the_champion_is_the_best_in_validation_and_not_in_training():
    champion = champion_of(TENTHS, ideal=0.32, validation_episodes=10)
    assert champion([0]) == pytest.approx(0.3)
    assert champion.metadata.validation_return == pytest.approx(-0.02)
    assert champion_of(TENTHS, ideal=0.32, champion="last")([0]) == pytest.approx(0.7)
    assert champion_of(TENTHS, ideal=0.32, candidates=3)([0]) == pytest.approx(0.5)


def test_all_candidates_play_a_fifth_and_the_best_quarter_the_rest():
    champion_of(TENTHS, ideal=0.32, validation_episodes=10)
    played = [seeds_of(action, Stream.VALIDATION) for action in TENTHS[0]]
    assert [len(seeds) for seeds in played] == [2, 2, 2, 10, 10, 2, 2, 2]
    assert played[0] == played[7] < played[3] == played[4]


def test_the_best_of_earlier_generations_stay_candidates():
    actions = [[best, -0.9] for best in (0.2, 0.9, 0.8, 0.3, 0.4, 0.1)]
    assert champion_of(actions, ideal=0.8, candidates=4)([0]) == pytest.approx(0.8)


def test_only_validation_can_say_that_the_target_is_reached():
    champion = champion_of([[0.1, 0.2], [0.1, 0.5], [0.1, 0.9]], ideal=0.52, target=-0.1)
    assert champion.metadata.generation == 1
    assert not seeds_of(0.9, Stream.TRAINING)


@pytest.mark.parametrize(("episode_seeds", "distinct"), [("shared", 6), ("own", 12)])
def test_every_generation_plays_new_episodes(episode_seeds, distinct):
    champion_of([[0.1, 0.2], [0.3, 0.4]], episodes=3, episode_seeds=episode_seeds, seed=5)
    played = [seeds_of(action, Stream.TRAINING) for action in (0.1, 0.2, 0.3, 0.4)]
    assert [len(seeds) for seeds in played] == [3] * 4
    assert len(set.union(*played)) == distinct
    assert played[0] == set(draw_seeds(Stream.TRAINING, 5, 0, (3,)))


def test_a_hopeless_attempt_at_the_target_ends_after_its_first_stage():
    def attempt(mean):
        played = []

        def score(encoding, networks, seeds):
            played.append(seeds.size)
            return SimpleNamespace(returns=mean + np.resize([-1.0, 1.0], seeds.shape))

        evaluator = SimpleNamespace(surveys=[None], score=score)
        selector = ChampionSelector(Settings(target=10), evaluator, lambda scaling: None)
        selector.note(shortlist := Shortlist(), [Candidate("a network", 0, 11.0)])
        return sum(played), shortlist.winner is not None

    # Two standard errors are 0.46.
    assert [attempt(mean) for mean in (9.5, 9.6, 10)] == [(20, False), (100, False), (100, True)]
