"""Every id against the standard checkers, and the three views against each other."""

import copy
import pickle
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from pettingzoo import test as zoo

from envs.registry import TASKS

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore:Observation numpy array is all zeros",  # the AEC checker, on a standing start
    "ignore:The observation contains negative",  # it takes the iota map for a picture
    "ignore:.*will not contain the last frame",  # RecordVideo, on any same-step batch
    "ignore:This process .* is multi-threaded",  # Python, on any fork
)

CUSTOM = {"track": Path(__file__).parents[2] / "examples" / "figure_eight.toml"}
EVERY_ID = [(name, CUSTOM if name.endswith("Custom") else {}) for name in TASKS]
VARIED = [
    ("CollectiveDrive-Track1", {"seconds": 12}),
    ("CollectiveDrive-Track4-Hard", {"cars": 5, "seconds": 12, "typed_sensors": True}),
    ("CollectiveDrive-Random", {"merges": 1, "seconds": 12, "reward": "dense"}),
    ("CollectiveDrive-Track2-Hard", {"sensor_noise": 0.2, "close_ranges": [7], "seconds": 8}),
    ("CollectiveDrive-Track3-Hard", {"physics": "box2d", "seconds": 10}),
    ("CollectiveDrive-Random", {"actions": "discrete", "levels": 3, "seconds": 8}),
    ("CollectiveDrive-Circuit", {"lookahead": True, "reward": "dense", "length": 1000}),
    ("CollectiveDrive-Junction", {"threats": 2, "neighbours": 9, "reward": "dense", "seconds": 12}),
    ("RiverCrossing", {"levels": 2, "camera": 0}),
    ("RiverCrossing", {"animats": 3, "view_radius": 2, "reward": "dense"}),
    ("RiverCrossing-Landscape", {}),
    ("RiverCrossing-Landscape", {"animats": 3}),
    ("RiverCrossing-Decision", {}),
]


def lively(space, seed):
    """Random actions, with the pedal mostly down so that cars get somewhere."""
    space = copy.deepcopy(space)
    space.seed(seed)
    while True:
        action = space.sample()
        if isinstance(space, gym.spaces.Box) and space.shape[-1] % 2 == 0:
            action[..., 1::2] = abs(action[..., 1::2])
        yield action


@pytest.mark.parametrize(("name", "args"), EVERY_ID + VARIED)
def test_gymnasiums_checker(name, args):
    check_env(gym.make(name, **args).unwrapped)


@pytest.mark.parametrize(("name", "args"), EVERY_ID + VARIED)
def test_pettingzoos_checkers(name, args):
    parallel = partial(pettingzoo.make, "parallel", name, **args)
    in_turn = partial(pettingzoo.make, "aec", name, **args)
    zoo.parallel_api_test(parallel(), 100)
    zoo.parallel_seed_test(parallel, 30)
    zoo.seed_test(in_turn, 10)
    zoo.state_test(in_turn(), parallel())

    def unhurried(**more):
        env = in_turn(**more)
        env.unwrapped.simulation.render_fps = 0
        return env

    zoo.render_test(unhurried)


@pytest.mark.parametrize(("name", "args"), VARIED)
def test_the_aec_checker(name, args):
    zoo.api_test(pettingzoo.make("aec", name, **args), 50)


@pytest.mark.parametrize(("name", "args"), VARIED)
def test_three_views_give_the_same_full_episodes(name, args):
    single, parallel = gym.make(name, **args), pettingzoo.make("parallel", name, **args)
    vector, names = gym.make_vec(name, 3, **args), parallel.possible_agents
    actions = lively(single.action_space, 1)
    seen, _ = single.reset(seed=12)
    each, _ = parallel.reset(seed=12)
    batch, _ = vector.reset(seed=10)
    done = False
    while not done:
        np.testing.assert_array_equal(batch[2], seen)
        for agent, observation in each.items():
            own = seen.reshape(len(names), -1)[names.index(agent)]
            np.testing.assert_array_equal(observation.ravel(), own)
        action = next(actions)
        seen, reward, ended, late, info = single.step(action)
        split = np.reshape(action, (len(names), *parallel.action_space(names[0]).shape))
        each, rewards, _, _, infos = parallel.step(dict(zip(names, split, strict=True)))
        batch, *results, batch_info = vector.step(np.stack([next(actions), next(actions), action]))
        assert [result[2] for result in results] == [reward, ended, late]
        assert sum(rewards.values()) / len(names) == pytest.approx(reward)
        assert seen in single.observation_space
        for key, value in info.items():
            np.testing.assert_array_equal(batch_info[key][2], value)
            assert batch_info[f"_{key}"].all()
        for agent, own in infos.items():
            np.testing.assert_array_equal(own["position"], info["position"][names.index(agent)])
        done = ended or late
        assert done == (not parallel.agents)
    assert parallel.step({}) == ({}, {}, {}, {}, {})


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", ["CollectiveDrive-Random", "RiverCrossing"])
def test_autoreset_is_gymnasiums(name, mode):
    args = {"seconds": 2} if "Drive" in name else {"steps": 15}
    ours = gym.make_vec(name, 4, autoreset_mode=mode, **args)
    theirs = gym.make_vec(name, 4, "sync", {"autoreset_mode": mode}, **args)
    assert ours.autoreset_mode is ours.metadata["autoreset_mode"] is mode
    np.testing.assert_array_equal(
        ours.reset(seed=[5, 5, 9, 0])[0], theirs.reset(seed=[5, 5, 9, 0])[0]
    )
    actions, episodes = lively(ours.action_space, 0), 0
    for _ in range(70):
        action = next(actions)
        (*got, info), (*expected, their_info) = ours.step(action), theirs.step(action)
        assert data_equivalence(got, expected, exact=True)
        assert info.keys() == their_info.keys()
        done = got[2] | got[3]
        episodes += done.sum()
        if mode is AutoresetMode.SAME_STEP and done.any():
            assert data_equivalence(info["final_obs"], their_info["final_obs"])
        if mode is AutoresetMode.DISABLED and done.any():
            options = {"reset_mask": done}
            fresh = ours.reset(options=options)[0]
            np.testing.assert_array_equal(fresh, theirs.reset(options=options)[0])
    assert episodes > 8


def test_a_finished_world_freezes_and_results_are_never_overwritten():
    arguments = {"autoreset_mode": "Disabled", "seconds": 1, "reward": "dense"}
    env = gym.make_vec("CollectiveDrive-Track1", 2, **arguments)
    env.reset(seed=0)
    results, copies = [], []
    for _ in range(13):
        results.append(env.step(np.ones((2, 6))))
        copies.append(copy.deepcopy(results[-1]))
    assert data_equivalence(results, copies, exact=True)
    assert [result[3].all() for result in results] == [False] * 9 + [True] * 4
    np.testing.assert_array_equal(results[9][0], results[12][0])
    assert results[9][1].all()
    assert not results[10][1].any()


def test_an_agent_that_ends_at_the_time_limit_is_not_truncated():
    env = pettingzoo.make("parallel", "RiverCrossing", layout="R..\nA.A", animats=2, max_cycles=1)
    env.reset(seed=0)
    _, _, terminations, truncations, _ = env.step(dict.fromkeys(env.agents, 1))  # both go up
    assert list(terminations.values()) == [True, False]
    assert list(truncations.values()) == [False, True]


@pytest.mark.parametrize("view", ["single", "vector", "parallel"])
@pytest.mark.parametrize(("name", "args"), VARIED)
def test_copies_carry_on_as_the_original_does(name, args, view):
    if view == "parallel":
        env = pettingzoo.make("parallel", name, **args)
        each = lively(env.action_space(env.possible_agents[0]), 0)
        actions = ({agent: next(each) for agent in env.possible_agents} for _ in range(20))
    else:
        env = gym.make(name, **args) if view == "single" else gym.make_vec(name, 2, **args)
        actions = lively(env.action_space, 0)
    env.reset(seed=3)
    for _ in range(5):
        env.step(next(actions))
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for _ in range(10):
        action = next(actions)
        expected = env.step(action)
        assert all(data_equivalence(twin.step(action), expected) for twin in twins)
    expected = env.reset()
    assert all(data_equivalence(twin.reset(), expected) for twin in twins)


@pytest.mark.parametrize("context", ["fork", "spawn"])
@pytest.mark.parametrize("name", ["CollectiveDrive-Track2-Hard", "RiverCrossing"])
def test_async_workers(name, context):
    ours, theirs = gym.make_vec(name, 2), gym.make_vec(name, 2, "async", {"context": context})
    ours.reset(seed=1)
    theirs.reset(seed=1)
    action = next(lively(ours.action_space, 0))
    assert data_equivalence(ours.step(action)[:4], theirs.step(action)[:4])
    theirs.close()


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
@pytest.mark.parametrize("name", ["CollectiveDrive-Track1", "RiverCrossing"])
def test_gymnasiums_wrappers(name, mode, tmp_path):
    args = {"render_mode": "rgb_array"} | ({"seconds": 0.5} if "Drive" in name else {"steps": 5})
    wrappers = gym.wrappers if mode is None else gym.wrappers.vector
    env = (
        gym.make(name, **args)
        if mode is None
        else gym.make_vec(name, 2, autoreset_mode=mode, **args)
    )
    env = statistics = wrappers.RecordEpisodeStatistics(env)
    env = wrappers.NormalizeReward(env)
    if mode in (None, AutoresetMode.NEXT_STEP):  # Gymnasium's own limit
        env = wrappers.NormalizeObservation(env)
    env = wrappers.RecordVideo(
        env,
        str(tmp_path / "videos"),
        step_trigger=lambda step: step == 0,
        video_length=4,
        disable_logger=True,
    )
    env.reset(seed=0)
    for _ in range(12):
        observation, _, ended, late, _ = env.step(env.action_space.sample())
        assert np.isfinite(observation).all()
        if mode in (None, AutoresetMode.DISABLED) and np.any(ended | late):
            env.reset(options=mode and {"reset_mask": ended | late})
    env.close()
    assert len(statistics.length_queue) >= 2
    assert max(statistics.length_queue) == 5
    assert list(tmp_path.glob("videos/*.mp4"))


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("CollectiveDrive-Track1", {"car": 3}, "unknown key 'car'; did you mean 'cars'"),
        ("CollectiveDrive-Track1", {"gravity": 3}, "unknown key 'gravity'; there are cars, "),
        ("CollectiveDrive-Track1", {"cars": 0}, "cars: Expected `int` >= 1"),
        ("CollectiveDrive-Track1", {"seconds": float("nan")}, "seconds"),
        ("CollectiveDrive-Track1", {"on_collision": "penalize"}, "did you mean 'penalise'"),
        ("CollectiveDrive-Track1", {"sensors": "focussed"}, "did you mean 'focused'"),
        ("CollectiveDrive-Track1", {"sensors": [(0, 120)]}, "sensors"),
        ("CollectiveDrive-Track1", {"without_obstacles": [2]}, "there are 2"),
        ("CollectiveDrive-Custom", {}, "needs a track file"),
        ("CollectiveDrive-Custom", {"track": "nowhere.toml"}, "nowhere.toml: No such file"),
        ("RiverCrossing", {"width": "lader"}, "did you mean 'ladder'"),
        ("RiverCrossing", {"width": 17}, "needs a size of at least 22"),
        ("RiverCrossing", {"stones": 300}, "would fill over half"),
        ("RiverCrossing", {"animats": 11}, "at most 10"),
        ("RiverCrossing-Landscape", {"decision": [[1] * 5] * 9}, "decision"),
    ],
)
def test_bad_arguments_are_named(name, args, message):
    with pytest.raises(ValueError, match=message):
        gym.make(name, **args)


@pytest.mark.parametrize(
    ("name", "action", "message"),
    [
        ("CollectiveDrive-Track1", [0, 1, np.nan, 1, 0, 1], "free of NaN"),
        ("CollectiveDrive-Track1", [0, 1], r"shape \(6,\), got \(2,\)"),
        ("CollectiveDrive-Track1", "left", "array of numbers"),
        ("RiverCrossing", 16, "from 0 to 15"),
        ("RiverCrossing", 1.5, "whole number"),
        ("RiverCrossing-Landscape", np.full((20, 20), np.nan), "finite"),
        ("RiverCrossing-Landscape", np.full((20, 20), np.inf, np.float32), "finite"),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(name, action, message):
    env = gym.make(name)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    env.reset(seed=0)
    twin, good = copy.deepcopy(env), env.action_space.sample()
    with pytest.raises(ValueError, match=message):
        env.step(action)
    assert data_equivalence(env.step(good), twin.step(good), exact=True)


@pytest.mark.parametrize(("limit", "steps"), [(600, 450), (30, 30), (-1, 450)])
def test_max_episode_steps_has_one_meaning(limit, steps):
    arguments = {"id": "CollectiveDrive-Track1", "max_episode_steps": limit, "stuck_seconds": 0}
    for env in (gym.make(**arguments), gym.make_vec(**arguments)):
        env.reset(seed=0)
        endings = [env.step(np.zeros(env.action_space.shape))[3] for _ in range(steps)]
        assert np.flatnonzero(endings).tolist() == [steps - 1]


@pytest.mark.parametrize("make", [gym.make, gym.make_vec, partial(pettingzoo.make, "parallel")])
def test_reset_refuses_options_that_it_would_ignore(make):
    for name, options, message in [
        ("CollectiveDrive-Track1", {"width": 12}, "'width' is an argument of the constructor"),
        ("RiverCrossing", {"width": 3}, "'width' is an argument of the constructor"),
        ("RiverCrossing", {"layuot": "R\nA"}, "did you mean 'layout'"),
        ("RiverCrossing", {"seed": 3}, r"reset\(seed="),
    ]:
        with pytest.raises(ValueError, match=message):
            make(name).reset(options=options)
    assert len(make("RiverCrossing").reset(options={"for_my_wrapper": 1})) == 2


def test_pettingzoo_names_the_agent_at_fault():
    env = pettingzoo.make("parallel", "CollectiveDrive-Track1", cars=2, max_cycles=1)
    env.reset(seed=0)
    for actions, message in [
        ({"car_0": [0, 0]}, "no action for car_1"),
        ({"car_0": [0, 0], "car1": [0, 0]}, "did you mean 'car_1'"),
        ({"car_0": [0, 0], "car_1": [0]}, "for car_1"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.step(actions)
    assert env.step({"car_0": [0, 0], "car_1": [0, 0]})[3] == {"car_0": True, "car_1": True}


def test_numpy_arguments_and_mixed_seed_lists():
    env = gym.make_vec("CollectiveDrive-Track1", 3, cars=np.int64(1), seconds=np.float32(2))
    first, _ = env.reset(seed=[7, None, 7])
    assert (first[0] == first[2]).all()
    assert (first[0] != first[1]).any()
    with pytest.raises(ValueError, match="a seed must be"):
        env.reset(seed=[1, -1, 2])


def test_a_driving_state_has_every_vehicle_the_progress_and_the_time():
    env = pettingzoo.make("parallel", "CollectiveDrive-Track1", cars=2)
    env.reset(seed=0)
    for _ in range(90):
        *_, infos = env.step(dict.fromkeys(env.agents, (0, 0.7)))
    *vehicles, first, second, time_used = env.state()
    for (x, y, cos, sin, vx, vy, present), info in zip(
        np.reshape(vehicles, (-1, 7)), infos.values(), strict=False
    ):
        assert (1000 * x, 1000 * y) == pytest.approx(info["position"], abs=1e-3)
        assert (40 * np.hypot(vx, vy), np.hypot(cos, sin), present) == pytest.approx(
            (info["speed"], 1, 1)
        )
    assert (first, second) == pytest.approx([info["checkpoints"] / 10 for info in infos.values()])
    assert (first, time_used) == pytest.approx((0.1, 0.2))
    assert np.reshape(vehicles, (-1, 7))[2:, -1].all()  # the traffic


def test_a_river_state_has_the_grid_the_animats_and_the_time():
    env = pettingzoo.make("parallel", "RiverCrossing", layout="R.x\n~~~\no.o\nA..")
    env.reset(seed=0)
    env.step({"animat_0": 9})  # up, onto a stone, which it picks up
    state = env.state()
    assert state[:60].reshape(5, 4, 3).argmax(axis=0).tolist() == [
        [1, 0, 4],
        [3, 3, 3],
        [0, 0, 2],
        [0, 0, 0],
    ]
    assert state[60:] == pytest.approx([2 / 3, 0, 1, 1, 0.01])


@pytest.mark.parametrize(("name", "args"), EVERY_ID + VARIED)
def test_a_batch_gives_each_agents_rewards_endings_and_state_as_pettingzoo_does(name, args):
    batch = gym.make_vec(name, 3, autoreset_mode="Disabled", **args)
    zoos = [pettingzoo.make("parallel", name, **args) for _ in range(3)]
    names, actions = zoos[0].possible_agents, lively(batch.action_space, 0)
    batch.reset(seed=20)
    for i, env in enumerate(zoos):
        env.reset(seed=20 + i)
    ends = [{}, {}]  # an agent that has left keeps its last flags
    while any(env.agents for env in zoos):
        assert batch.state() in batch.state_space
        action = next(actions)
        info = batch.step(action)[-1]
        for i, env in enumerate(zoos):
            split = np.reshape(action[i], (len(names), *env.action_space(names[0]).shape))
            _, rewards, *flags, _ = env.step(dict(zip(names, split, strict=True)))
            assert info["rewards"][i].tolist() == [rewards.get(agent, 0) for agent in names]
            for key, kept, new in zip(("terminations", "truncations"), ends, flags, strict=True):
                kept |= {(i, agent): flag for agent, flag in new.items()}
                assert info[key][i].tolist() == [kept[i, agent] for agent in names]
        np.testing.assert_array_equal(batch.state(), [env.state() for env in zoos])


def test_a_worlds_last_rewards_are_in_final_info_under_same_step_autoreset():
    arguments = {"autoreset_mode": "SameStep", "seconds": 0.1, "reward": "dense"}
    env = gym.make_vec("CollectiveDrive-Track1", 2, **arguments)
    env.reset(seed=0)
    _, rewards, _, _, info = env.step(np.ones((2, 6)))
    assert info["final_info"]["rewards"].mean(axis=1) == pytest.approx(rewards)
    assert rewards.all()
    assert info["final_info"]["truncations"].all()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_batch_that_skips_copies_shows_the_same(mode):
    name, arguments = "CollectiveDrive-Random", {"seconds": 1, "autoreset_mode": mode}
    usual, lending = (gym.make_vec(name, 3, copy=each, **arguments) for each in (True, False))
    assert gym.utils.env_checker.data_equivalence(usual.reset(seed=0), lending.reset(seed=0), True)
    for _ in range(25):
        ours, theirs = (env.step(np.full((3, 6), 0.5)) for env in (usual, lending))
        assert gym.utils.env_checker.data_equivalence(ours, theirs, exact=True)
    assert np.shares_memory(theirs[0], lending.simulation.out.observations)
