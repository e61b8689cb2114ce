"""A score is of the task that the user means, says which, and is what a plain loop gives."""

import json
import shutil
from functools import partial

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import toys

import riverworld
from trainers import load_champion, score, train

TRACK1, CUSTOM = "CollectiveDrive-Track1", "CollectiveDrive-Custom"
SMALL = {"population": 20, "generations": 3, "validation_episodes": 3, "workers": 1}


def plain_loop(env, policy, episodes):
    returns = np.zeros(episodes)
    for seed in range(episodes):
        (observation, _), done = env.reset(seed=seed), False
        while not done:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            returns[seed], done = returns[seed] + reward, terminated or truncated
    return returns


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("narrow")
    arguments = {"width": 12, "seconds": 20, "sensors": "focused", "reward": "dense"}
    train(TRACK1, env_args=arguments, out=folder, **SMALL)
    return folder


@pytest.mark.parametrize(
    ("env", "given", "played"),
    [
        (None, {}, {"width": 12, "seconds": 20, "sensors": "focused"}),
        (f"envs:{TRACK1}", {"width": 25}, {"width": 25, "seconds": 20, "sensors": "focused"}),
        ("CollectiveDrive-Track2-Easy", {"cars": 1}, {"sensors": "focused", "cars": 1}),
    ],
)
def test_a_champion_plays_its_own_task_without_shaping(narrow, env, given, played):
    result = score(narrow, env, env_args=given, episodes=4)
    assert result.env_args == played
    expected = plain_loop(gym.make(env or TRACK1, **played), load_champion(narrow), 4)
    np.testing.assert_array_equal(result.returns, expected)


def test_another_packages_task_keeps_its_arguments():
    champion = train(
        "FrozenLake-v1", env_args={"is_slippery": False, "desc": ["SF", "HG"]}, **SMALL
    )
    assert score(champion, workers=1).mean_return == 1


def test_the_commands_say_what_was_played(narrow, command):
    report = json.loads(command(f"trainers.evaluate {narrow} --episodes 2 --json"))
    assert (report["env_args"]["width"], report["notes"]) == (12, [])
    text = command("trainers.evaluate driving --episodes 2")
    assert "Played CollectiveDrive-Random with sensors='focused'\n" in text
    assert "4 variants of this task, which were not applied" in text
    assert "width=12" in command(f"trainers.watch {narrow} --env-arg seconds=0.1")


def test_a_run_keeps_the_track_that_it_trained_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (track := tmp_path / "road.toml").write_text("[[route]]\npoints = [[0, 0], [90, 0]]")
    train(CUSTOM, env_args={"track": "road.toml", "seconds": 9}, out="run", **SMALL)
    before = score("run", episodes=3)
    track.write_text("[[route]]\npoints = [[0, 0], [900, 0]]")
    after = score("run", episodes=3)
    np.testing.assert_array_equal(before.returns, after.returns)
    assert (before.notes, len(after.notes)) == ((), 1)
    assert score("run", env_args={"track": track}, episodes=3).mean_return < before.mean_return

    shutil.copy("run/champion.json", "alone.json")
    with pytest.raises(ValueError, match="needs a track file") as caught:
        score("alone.json")
    assert "trained on road.toml, which has changed" in caught.value.__notes__[0]


def test_an_argument_that_no_file_can_hold_is_asked_for(tmp_path):
    champion = train(toys.Walk, env_args={"pay": np.array(3.0)}, out=tmp_path, **SMALL)
    assert score(champion, toys.Walk, episodes=2).mean_return > 20
    with pytest.raises(ValueError, match="trained with a pay that a file cannot hold"):
        score(tmp_path, toys.Walk)
    assert score(tmp_path, partial(toys.Walk, pay=0.0), episodes=2).mean_return == 0


def test_a_champion_of_other_rules_is_told(narrow, tmp_path, command):
    data = json.loads((narrow / "champion.json").read_text())
    data["metadata"]["rules_version"] = 7
    (tmp_path / "champion.json").write_text(json.dumps(data))
    with pytest.warns(UserWarning, match="trained under rules_version 7 .* plays under 1"):
        score(tmp_path, episodes=1)
    assert "rules_version 7" in json.loads(command("trainers.evaluate . --json"))["notes"][0]


def test_the_wrong_environment_is_named():
    with pytest.raises(
        ValueError, match="on RiverCrossing-Landscape, and does not fit RiverCrossing:"
    ):
        score("river", "RiverCrossing")


def test_a_function_with_a_memory_gets_what_a_plain_loop_gives(command):
    expected = plain_loop(gym.make("CartPole-v1"), toys.PoleKeeper(), 20)
    np.testing.assert_array_equal(
        score(toys.PoleKeeper(), "CartPole-v1", episodes=20).returns, expected
    )
    assert "mean return 500.0" in command("trainers.evaluate toys:keep_pole --env CartPole-v1")


def test_a_function_on_our_own_batches_keeps_its_memory_too():
    def counting():
        calls = iter(range(10**9))
        return lambda observation: np.tile([0.0, next(calls) % 150 < 40], 3)

    result = score(counting(), TRACK1, env_args={"seconds": 15}, episodes=3, per="team")
    np.testing.assert_array_equal(
        result.returns, plain_loop(gym.make(TRACK1, seconds=15), counting(), 3)
    )


def test_observations_and_actions_reach_a_function_unrounded():
    result = score(np.sin, toys.Precise, episodes=3)
    np.testing.assert_array_equal(result.returns, plain_loop(toys.Precise(), np.sin, 3))
    with pytest.raises(ValueError, match="expected whole numbers"):
        score(lambda observation: 0.7, "CartPole-v1")


def test_each_episode_has_its_own_seed_whatever_the_count():
    champion = train("CartPole-v1", **SMALL | {"generations": 1, "population": 4})
    for policy in (champion, lambda observation: int(observation[2] > 0)):
        expected = plain_loop(gym.make("CartPole-v1"), policy, 6)
        assert np.ptp(expected)
        for episodes in (5, 6):
            found = score(policy, "CartPole-v1", episodes=episodes, side_by_side=True).returns
            np.testing.assert_array_equal(found, expected[:episodes])


@pytest.mark.parametrize(
    ("policy", "env"), [(riverworld.shunt, "RiverCrossing-Landscape"), (toys.full_throttle, TRACK1)]
)
def test_side_by_side_equals_the_plain_loop_for_a_function_with_no_memory(policy, env):
    alone, together = (score(policy, env, episodes=8, side_by_side=x) for x in (False, True))
    np.testing.assert_array_equal(alone.returns, together.returns)
    np.testing.assert_equal(alone.last_info, together.last_info)


def test_side_by_side_a_function_may_change_its_observation():
    def scribbling(iota):
        landscape, iota[:] = riverworld.shunt(iota), 0
        return landscape

    tidy, untidy = (
        score(policy, "RiverCrossing-Landscape", episodes=8, side_by_side=True)
        for policy in (riverworld.shunt, scribbling)
    )
    np.testing.assert_equal(tidy.last_info, untidy.last_info)


def test_environments_that_share_a_generator_play_one_at_a_time():
    champion = train(toys.GlobalGenerator, **SMALL | {"generations": 1, "population": 2, "seed": 3})
    expected = plain_loop(toys.GlobalGenerator(), champion, 6)
    assert np.ptp(expected)
    found = score(champion, toys.GlobalGenerator, episodes=6, workers=1).returns
    np.testing.assert_array_equal(found, expected)


def test_last_info_has_the_numbers_that_every_episode_ended_with():
    champion = train(toys.ShiftingInfo, **SMALL)
    for policy in (champion, toys.do_nothing):
        found = score(policy, toys.ShiftingInfo, episodes=40, workers=1).last_info
        assert {key: values.mean() for key, values in found.items()} == {
            "share": 0.5,
            "is_success": 1,
        }


@pytest.mark.parametrize("policy", ["driving", "toys:full_throttle"])
def test_every_view_reports_the_same_measures(policy):
    name, options = "CollectiveDrive-Track2-Hard", {"episodes": 3, "workers": 1}
    expected = score(policy, name, **options).last_info
    assert expected["finish_rate"].any() or expected["crash_rate"].any()
    found = score(policy, partial(pettingzoo.make, "parallel", name), **options).last_info
    np.testing.assert_equal(found, expected)


def test_evaluate_prints_the_measures(command):
    line = "trainers.evaluate toys:full_throttle --env CollectiveDrive-Track3-Hard --episodes 2"
    assert "finish_rate 0, crash_rate 1, hit_wall" in command(line)
    assert json.loads(command(f"{line} --json"))["mean_last_info"]["crash_rate"] == 1
