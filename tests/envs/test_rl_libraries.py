"""Other people's libraries, and the examples. Those that need torch skip without it."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from scripted import TRACKS


@pytest.fixture
def adapter():
    pytest.importorskip("stable_baselines3")
    from envs.sb3 import SB3VecEnv

    return SB3VecEnv


@pytest.mark.parametrize(
    ("script", "argument", "needs", "expected"),
    [
        ("sb3_driving", "2000", "stable_baselines3", "fitness"),
        ("sb3_river", "5000", "stable_baselines3", "width 3"),
        ("torchrl_mappo", "1000", "torchrl", "reward a step"),
        ("supersuit_ppo", "2000", "supersuit", "total_timesteps"),
        ("plain_neat", "1", "neat", "Best fitness"),
        ("custom_track", "2", "neat", "fitness"),
        ("custom_layout", "", "neat", "solved: True"),
    ],
)
def test_examples_run(script, argument, needs, expected, pytestconfig, tmp_path):
    pytest.importorskip(needs)
    line = [sys.executable, pytestconfig.rootpath / "examples" / f"{script}.py", argument]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert expected in done.stdout


@pytest.mark.parametrize("name", [*TRACKS, "CollectiveDrive-Random", "RiverCrossing"])
def test_sb3s_checker_has_no_warning(adapter, name, recwarn):
    from stable_baselines3.common.env_checker import check_env

    recwarn.clear()
    check_env(gym.make(name))
    assert not recwarn.list


def test_team_slots_are_sb3s_own_vector_env(adapter):
    from stable_baselines3.common.vec_env import DummyVecEnv

    ours = adapter("CollectiveDrive-Track1", 3, seconds=4)
    theirs = DummyVecEnv([lambda: gym.make("CollectiveDrive-Track1", seconds=4)] * 3)
    ours.seed(5)
    theirs.seed(5)
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    actions, limits = np.float32([[0, 1] * 3, [0, -1] * 3, [1, 1, 0, -1, 0, 1]]), set()
    for _ in range(100):
        (*got, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(got, expected)
        for slot in np.flatnonzero(got[2]):
            for key in ("terminal_observation", "TimeLimit.truncated", "collisions"):
                np.testing.assert_array_equal(infos[slot][key], their_infos[slot][key])
            limits.add(infos[slot]["TimeLimit.truncated"])
    assert limits == {True, False}


def test_agent_slots_follow_pettingzoo_through_early_exits(adapter):
    arguments = {"seconds": 5, "cars": 2, "reward": "dense"}
    ours = adapter("CollectiveDrive-Track1", 2, "agent", **arguments)
    zoo = pettingzoo.make("parallel", "CollectiveDrive-Track1", **arguments)
    ours.seed(7)
    np.testing.assert_array_equal(ours.reset()[2:], list(zoo.reset(seed=8)[0].values()))
    actions = {"car_0": [0, 1], "car_1": [0, -1]}  # the second is stuck after 30 steps
    for step in range(1, 51):
        seen, rewards, dones, infos = ours.step(np.float32([*actions.values()] * 2))
        their_seen, their_rewards, *_ = zoo.step(actions)
        assert rewards[2:] == pytest.approx([their_rewards.get(car, 0) for car in actions])
        assert dones[2:].tolist() == [step == 50, step >= 30]
        assert ("episode" in infos[3], infos[3].get("idle", False)) == (step == 30, step > 30)
        assert seen[3].any() == (not 30 <= step < 50)
    assert [info["TimeLimit.truncated"] for info in infos[2:]] == [True, False]
    np.testing.assert_array_equal(infos[2]["terminal_observation"], their_seen["car_0"])
    np.testing.assert_array_equal(seen[2:], list(zoo.reset()[0].values()))
