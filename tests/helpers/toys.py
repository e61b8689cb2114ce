"""Small environments and policies that stand in for other people's."""

import os
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

ACTIONS = {
    "box": spaces.Box(np.float32([2, -np.inf]), np.float32([3, np.inf])),
    "integers": spaces.Box(0, 5, (2, 2), int),
    "discrete": spaces.Discrete(3, start=-1),
    "multi": spaces.MultiDiscrete([2, 3], start=[1, 0]),
    "binary": spaces.MultiBinary(3),
    "tuple": spaces.Tuple([spaces.Discrete(2)]),
}


class Counting(gym.Env):
    """Pays the sum of the action, for three steps. It checks every action against its space."""

    def __init__(self, actions="discrete", fails_if=None, dies_once=None):
        self.action_space, self.fails_if, self.dies_once = ACTIONS[actions], fails_if, dies_once
        self.observation_space = spaces.Dict(step=spaces.Discrete(4), noise=spaces.Box(0, 1, (2,)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {"died": False, "note": "text"}

    def observe(self):
        return {"step": self.steps, "noise": self.np_random.random(2, np.float32)}

    def step(self, action):
        assert action in self.action_space
        if self.fails_if and Path(self.fails_if).exists():
            raise RuntimeError("<b>broken</b>")
        if self.dies_once and not Path(self.dies_once).exists():
            Path(self.dies_once).mkdir()
            os._exit(1)
        self.steps += 1
        return self.observe(), float(np.sum(action)), self.steps == 3, False, {"died": True}


def full_throttle(observation):
    assert observation.shape == (7,)
    return [3 * observation[5], 1]


def team_full_throttle(observation):
    return np.concatenate([full_throttle(one) for one in observation.reshape(-1, 7)])


def final_place(trace):
    return trace.position[-1].mean(axis=0)


class Walk(gym.Env):
    """Ten steps that pay the action. The classes below each get one thing wrong, or unusual."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space = spaces.Box(-1, 1, (3,))
    action_space = spaces.Discrete(2)

    def __init__(self, render_mode=None, pay=1.0):
        self.render_mode, self.pay = render_mode, pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), self.describe()

    def step(self, action):
        self.steps += 1
        reward = self.reward(action)
        return self.observe(), reward, False, self.steps == 10, self.describe()

    def observe(self):
        return self.np_random.uniform(-1, 1, 3).astype(np.float32)

    def reward(self, action):
        return self.pay * float(np.sum(action))

    def describe(self):
        return {}

    def render(self):
        return self.np_random.integers(256, size=(31, 33, 3), dtype=np.uint8)


class TooFewValues(Walk):
    observation_space = spaces.Box(-1, 1, (40,))


class LateNan(Walk):
    """Later than any trial looks."""

    def step(self, action):
        self.steps += 1
        return (
            np.float32([0, np.nan if self.steps == 30 else 0, 0]),
            0.0,
            self.steps > 40,
            False,
            {},
        )


class RewardInAnArray(Walk):
    def reward(self, action):
        return np.array([1.0])


class FourResults(Walk):
    def step(self, action):
        return self.observe(), 1.0, True, {}


class NoSeed(Walk):
    def reset(self):
        return np.zeros(3, np.float32)


class FromOldGym:
    __module__ = "gym.core"


def from_old_gym():
    return FromOldGym()


class Endless(Walk):
    def step(self, action):
        return self.observe(), 0.0, False, False, {}


class Unusual(Exception):  # noqa: N818
    def __init__(self, first, second):  # so it cannot be unpickled
        super().__init__(f"{first} and {second}")


class Faulty(Walk):
    """Fails only in training's episodes, which worker processes play."""

    def __init__(self, how="value"):
        self.how, self.pay = how, 1.0

    def reset(self, *, seed=None, options=None):
        if seed > 1 and self.how == "exit":
            sys.exit(0)
        if seed > 1 and self.how == "unusual":
            raise Unusual("this", "that")
        if seed > 1:
            int("my mistake")
        return super().reset(seed=seed)


class ShiftingInfo(Walk):
    def describe(self):
        ending = {"outcome": "timeout", "is_success": True} if self.steps == 10 else {}
        sometimes = {"lucky": 1} if self.steps == 10 and self.np_random.random() < 0.5 else {}
        return {"outcome": 0, "share": self.steps / 20 or False} | ending | sometimes


class GlobalGenerator(Walk):
    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)
        return super().reset(seed=seed)

    def observe(self):
        return np.random.uniform(-1, 1, 3).astype(np.float32)


class Unseeded(Walk):
    def observe(self):
        return np.random.default_rng().uniform(-1, 1, 3).astype(np.float32)


class Precise(Walk):
    """Its float64 observations and actions must not be rounded on the way."""

    observation_space = action_space = spaces.Box(-1, 1, (3,), np.float64)

    def observe(self):
        return self.np_random.uniform(-1, 1, 3)


class Int32Choices(Walk):
    action_space = spaces.MultiDiscrete([2, 3], np.int32)

    def reward(self, action):
        assert action.dtype == np.int32
        return super().reward(action)


class MaskInObservation(Walk):
    action_space = spaces.Discrete(4)
    observation_space = spaces.Dict(
        a_first_key=spaces.Discrete(2),
        action_mask=spaces.MultiBinary(4),
        seen=Walk.observation_space,
    )

    def observe(self):
        self.legal = np.int8(np.arange(4) % 3 == self.np_random.integers(3))
        return {"a_first_key": 1, "action_mask": self.legal, "seen": super().observe()}

    def reward(self, action):
        assert self.legal[action]
        return super().reward(action)


class MaskInInfo(Walk):
    action_space = spaces.MultiDiscrete([2, 3])

    def describe(self):
        self.legal = self.np_random.integers([2, 3])
        return {
            "action_mask": tuple(
                np.int8(np.arange(n) == i) for n, i in zip((2, 3), self.legal, strict=True)
            )
        }

    def reward(self, action):
        assert (action == self.legal).all()
        return super().reward(action)


class Pictures(Walk):
    """Pays for naming the bright half of the picture, top or bottom."""

    def __init__(self, shape):
        self.observation_space, self.row_axis = (
            spaces.Box(0, 255, shape, np.uint8),
            int(shape[0] < 9),
        )

    def observe(self):
        self.half = self.np_random.integers(2)
        picture = np.zeros(self.observation_space.shape, np.uint8)
        np.split(picture, 2, self.row_axis)[self.half][:] = 255
        return picture

    def reward(self, action):
        return float(action == self.half)


class Pair(ParallelEnv):
    """Two agents with masks. With `linger` they stay in `agents` once they have ended."""

    metadata = {}  # noqa: RUF012
    possible_agents = ("a", "b")

    def __init__(self, linger=False):
        self.linger = linger

    def observation_space(self, agent):
        return Walk.observation_space

    def action_space(self, agent):
        return MaskInObservation.action_space

    def reset(self, seed=None, options=None):
        self.agents, self.steps = list(self.possible_agents), 0
        return self.observe()

    def observe(self):
        self.legal = {"a": self.steps % 4, "b": (self.steps + 1) % 4}
        infos = {name: {"action_mask": np.arange(4) == i} for name, i in self.legal.items()}
        return dict.fromkeys(self.legal, np.zeros(3, np.float32)), infos

    def step(self, actions):
        assert actions == self.legal
        self.steps += 1
        observations, infos = self.observe()
        ended = dict.fromkeys(actions, self.steps >= 5)
        self.agents = [] if self.steps >= 5 and not self.linger else self.agents
        return observations, actions, ended, dict.fromkeys(actions, False), infos


class PoleKeeper:
    """Balances CartPole from the change in the pole's angle, so it keeps a memory."""

    angle = 0.0

    def __call__(self, observation):
        turning, self.angle = observation[2] - self.angle, observation[2]
        return int(self.angle + 20 * turning + 0.01 * observation[0] + 0.05 * observation[1] > 0)


keep_pole = PoleKeeper()


def do_nothing(observation):
    return 0


def ripple(z):
    return np.cos(3 * z) if z > 0 else z
