"""Who finished and who crashed into what; and discrete actions."""

import gymnasium as gym
import numpy as np
import pytest

from trainers import load_champion

ROAD = "[[route]]\npoints = [[0, 0], [300, 0]]\n"
HITS = ("hit_wall", "hit_obstacle", "hit_traffic", "hit_car")
ENGINES = pytest.mark.parametrize("physics", ["fast", "box2d"])


def play(tmp_path, text, action, **arguments):
    (tmp_path / "track.toml").write_text(text)
    arguments = {"cars": len(action) // 2, "noise": 0, "seconds": 40} | arguments
    env = gym.make("CollectiveDrive-Custom", track=tmp_path / "track.toml", **arguments)
    infos, done = [env.reset(seed=0)[1]], False
    while not done:
        *_, terminated, truncated, info = env.step(action)
        infos.append(info)
        done = terminated or truncated
    return infos


@ENGINES
@pytest.mark.parametrize(
    ("kind", "text", "action"),
    [
        (1, "", [0.1, 1]),
        (2, "[[obstacle]]\nalong = 50", [0, 1]),
        (3, '[[traffic]]\nkind = "oncoming"\nalong = 200\nspeed = 10\noffset = 0', [0, 1]),
    ],
    ids=HITS[:3],
)
def test_what_a_car_hit(tmp_path, physics, kind, text, action):
    infos = play(tmp_path, ROAD + text, action, physics=physics)
    assert not any(info["crash_rate"] for info in infos[:-1])
    last = infos[-1]
    assert (last["hit"], last["crashed"], last["finished"]) == ([kind], [True], [False])
    assert [last[key] for key in HITS] == [kind == k for k in (1, 2, 3, 4)]
    assert (last["crash_rate"], last["finish_rate"]) == (1, 0)
    assert last["seconds"] == pytest.approx((len(infos) - 1) / 10)


@ENGINES
def test_two_cars_that_meet_have_both_crashed(tmp_path, physics):
    last = play(tmp_path, ROAD, [0, -1, -0.68, 0.5, 0, -1], physics=physics, seconds=6)[-1]
    assert last["hit"].tolist() == [4, 4, 0]
    assert last["crash_rate"] == last["hit_car"] == 2 / 3


def test_the_first_hit_counts_and_a_penalised_car_may_still_finish(tmp_path):
    glancing = ROAD + "[[obstacle]]\nalong = 50\noffset = -3.88"
    last = play(tmp_path, glancing, [0, 1], on_collision="penalise")[-1]
    assert last["collisions"] > 1  # it went on to the wall
    assert (last["hit"], last["crash_rate"], last["finish_rate"]) == ([2], 1, 1)


def test_seconds_is_the_finishers_mean_time(tmp_path):
    infos = play(tmp_path, ROAD, [0, 1, 0, 0.3, 0, 0.01], stuck_seconds=0)
    finished = np.array([info["finished"] for info in infos])
    assert finished[-1].tolist() == [True, True, False]
    times = finished.argmax(axis=0)[:2] / 10
    assert times[0] == pytest.approx(12.4, abs=0.3)  # 6.7 s to top speed, then 189 m
    assert (infos[-1]["seconds"], infos[-1]["finish_rate"]) == pytest.approx((times.mean(), 2 / 3))


def test_a_new_episode_starts_the_measures_afresh():
    env, driver = gym.make("CollectiveDrive-Track2-Easy"), load_champion("driving")
    (observation, first), done = env.reset(seed=0), False
    while not done:
        observation, _, *ends, last = env.step(driver(observation))
        done = any(ends)
    assert last["finish_rate"] + last["crash_rate"] > 0
    np.testing.assert_equal(env.reset(seed=0)[1], first)


@pytest.mark.parametrize("choice", range(15))
def test_a_discrete_action_is_its_continuous_one(choice):
    controls = [[1, 0.2, 0, -0.2, -1][choice % 5], [1, 0, -1][choice // 5]]
    seen = []
    for actions, ahead, action in (("discrete", 2, choice), ("continuous", [0, 1], controls)):
        env = gym.make("CollectiveDrive-Track1", cars=1, actions=actions)
        env.reset(seed=0)
        seen.append([env.step(each)[0] for each in [ahead] * 8 + [action] * 5])
    np.testing.assert_allclose(*seen, atol=1e-6)


def test_the_arrow_keys_choose_discrete_actions():
    env = gym.make("CollectiveDrive-Track1", actions="discrete").unwrapped
    env.reset(seed=0)
    keys = [{"up"}, {"left"}, {"down", "right"}]
    names = [env.metadata["action_names"][env.simulation.action_for_keys(x, x)] for x in keys]
    assert names == ["accelerate, straight", "coast, left", "brake, right"]
