"""Pendulum in awkward units, to show that the trainers' scaling makes units irrelevant."""

import gymnasium as gym
import numpy as np


def pendulum(**arguments):
    space = gym.spaces.Box(-np.inf, np.inf, (3,))
    env = gym.make("Pendulum-v1", **arguments)
    return gym.wrappers.TransformObservation(env, lambda values: 100 * values + 1000, space)
