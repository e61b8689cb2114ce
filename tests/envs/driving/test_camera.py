"""Which cars a picture holds."""

import gymnasium as gym
import pytest

from envs.canvas import agent_colour


def test_the_camera_keeps_every_driving_car_in_sight():
    env = gym.make("CollectiveDrive-Track4-Hard", cars=1, render_mode="rgb_array")
    env.reset(seed=0)
    picture = env.render()
    assert all((picture == agent_colour(car)).all(axis=2).any() for car in range(3))


def test_the_camera_can_follow_one_car():
    env = gym.make("CollectiveDrive-Track4-Hard", cars=1, camera=2, render_mode="rgb_array")
    env.reset(seed=0)
    picture = env.render()
    assert [(picture == agent_colour(i)).all(axis=2).any() for i in range(3)] == [
        False,
        False,
        True,
    ]
    with pytest.raises(ValueError, match="camera: expected an agent from 0 to 2"):
        gym.make("CollectiveDrive-Track1", camera=3)
