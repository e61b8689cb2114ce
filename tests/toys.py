"""Small environments and policies that stand in for other people's."""

import os
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces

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
