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


EXAMPLES = [  # each with its argument, the module that it needs, and some of its output
    ("sb3_driving", "2000", "stable_baselines3", "fitness"),
    ("sb3_river", "5000", "stable_baselines3", "width 3"),
    ("sb3_dqn", "2000", "stable_baselines3", "after 2,000 steps"),
    ("torchrl_mappo", "1", "torchrl", "crash_rate"),
    ("rllib_ppo", "2", "ray", "iteration 2: mean score car_0 0."),
    ("supersuit_ppo", "2000", "supersuit", "total_timesteps"),
    ("plain_neat", "1", "neat", "Best fitness"),
    ("custom_track", "2", "neat", "fitness"),
    ("custom_layout", "", "neat", "solved: True"),
]


@pytest.mark.parametrize(
    ("script", "argument", "needs", "expected"), EXAMPLES, ids=[each[0] for each in EXAMPLES]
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


def untimed(infos):
    return [info | {"episode": info.get("episode", {}) | {"t": None}} for info in infos]


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("CollectiveDrive-Track1", {"seconds": 4, "reward": "dense"}, None),
        (
            "CollectiveDrive-Random",
            {"seconds": 4, "cars": 1, "actions": "discrete", "levels": 2},
            None,
        ),
        (
            "RiverCrossing",
            {"layout": "R..\n.x.\n..A"},
            [{"layout": "A..\n.x.\n..R"}, {}, {"layout": "..R\nA.x\n..."}],
        ),
    ],
)
def test_team_slots_are_sb3s_own_vector_env(adapter, name, arguments, options):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv

    ours = adapter(name, 3, **arguments)
    theirs = DummyVecEnv([lambda: Monitor(gym.make(name, **arguments))] * 3)
    for env in (ours, theirs):
        env.seed(5)
        env.set_options(options)
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    ours.action_space.seed(0)
    episodes, limits = 0, set()
    for _ in range(100):
        np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)
        actions = np.array([ours.action_space.sample() for _ in range(3)])
        if "Track1" in name:
            actions = np.float32([[0, 1] * 3, [0, -1] * 3, actions[2]])
        (*got, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(got, expected)
        np.testing.assert_equal(untimed(infos), untimed(their_infos))
        episodes += got[2].sum()
        limits |= {infos[slot]["TimeLimit.truncated"] for slot in np.flatnonzero(got[2])}
    assert episodes > 3
    assert limits == {True, False} or "Track1" not in name


def test_agent_slots_follow_pettingzoo_through_early_exits(adapter):
    arguments = {"seconds": 5, "cars": 2, "reward": "dense"}
    ours = adapter("CollectiveDrive-Track1", 2, "agent", **arguments)
    zoo = pettingzoo.make("parallel", "CollectiveDrive-Track1", **arguments)
    ours.seed(7)
    np.testing.assert_array_equal(ours.reset()[2:], list(zoo.reset(seed=8)[0].values()))
    actions = {"car_0": [0, 1], "car_1": [0, -1]}  # the second is stuck after 30 steps
    for step in range(1, 51):
        seen, rewards, dones, infos = ours.step(np.float32([*actions.values()] * 2))
        their_seen, their_rewards, *_, their_infos = zoo.step(actions)
        np.testing.assert_equal(
            {key: infos[2][key] for key in their_infos["car_0"]}, their_infos["car_0"]
        )
        assert rewards[2:] == pytest.approx([their_rewards.get(car, 0) for car in actions])
        assert dones[2:].tolist() == [step == 50, step >= 30]
        assert ("episode" in infos[3], infos[3].get("idle", False)) == (step == 30, step > 30)
        assert seen[3].any() == (not 30 <= step < 50)
    assert [info["TimeLimit.truncated"] for info in infos[2:]] == [True, False]
    np.testing.assert_array_equal(infos[2]["terminal_observation"], their_seen["car_0"])
    np.testing.assert_array_equal(seen[2:], list(zoo.reset()[0].values()))
