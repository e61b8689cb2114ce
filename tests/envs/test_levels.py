"""`levels` and `first_level` keep an id to a fixed set of tracks or worlds."""

import gymnasium as gym
import numpy as np
import pytest
from probes import track_geometry

import riverworld
from envs.driving.track import generators, sources
from trainers import score

RANDOM = "CollectiveDrive-Random"
RIVERS = ["RiverCrossing", "RiverCrossing-Landscape", "RiverCrossing-Decision"]


def layout(env, seed):
    _, info = env.reset(seed=seed)
    drawn = env.render() if env.render_mode else track_geometry(env)["walls"].tobytes()
    return info.get("level"), drawn


@pytest.mark.parametrize("name", [RANDOM, *RIVERS])
def test_a_level_is_what_its_number_gives_as_a_seed(name):
    mode = {} if name == RANDOM else {"render_mode": "ansi"}
    limited, free = gym.make(name, levels=3, first_level=50, **mode), gym.make(name, **mode)
    expected = [(level, layout(free, level)[1]) for level in (50, 51, 52)]
    assert [layout(limited, seed) for seed in range(6)] == expected * 2
    assert {layout(limited, None) for _ in range(40)} == set(expected)


def test_the_seed_still_sets_the_noise():
    env = gym.make(RANDOM, levels=1)
    assert (env.reset(seed=0)[1]["position"] != env.reset(seed=1)[1]["position"]).all()


def test_no_play_changes_a_levels_later_worlds():
    def ladder(seed):
        env = gym.make("RiverCrossing-Landscape", levels=1, render_mode="ansi")
        (iota, _), worlds, done = env.reset(seed=seed), [], False
        while not done:
            iota, _, done, _, info = env.step(riverworld.shunt(iota))
            worlds += [env.render()] * (info["solved"] and not done)
        return worlds, env.unwrapped.simulation.rivers.worlds["stream"][0]

    (first, stream), (second, other_stream) = ladder(0), ladder(1)
    assert stream != other_stream
    assert first == second
    assert len(set(first)) == 3


def test_levels_are_built_on_first_use_and_only_once_for_all_batches(monkeypatch):
    built, build = [], generators.build_track
    monkeypatch.setattr(generators, "build_track", lambda *x: built.append(x) or build(*x))
    arguments = {"levels": 140, "first_level": 9000, "length": 400, "obstacles": 0}
    batch = gym.make_vec(RANDOM, 140, **arguments)
    assert len(built) == 1
    batch.reset(seed=0)
    sources._generated.cache_clear()
    other = gym.make(RANDOM, reward="dense", physics="box2d", **arguments)
    del built[:]
    for seed in range(0, 140, 20):
        np.testing.assert_array_equal(other.reset(seed=seed)[0], batch.reset(seed=0)[0][seed])
        other.step(other.action_space.sample())
    assert not built


def test_threads_that_share_levels_get_the_same_returns():
    def returns(workers):
        arguments = {"levels": 60, "seconds": 10, "length": 400, "reward": "dense"}
        return score("driving", RANDOM, env_args=arguments, episodes=300, workers=workers).returns

    np.testing.assert_array_equal(returns(3), returns(1))


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        (RANDOM, {"first_level": 5}, "it needs `levels`"),
        (RANDOM, {"levels": 0}, "levels: Expected `int` >= 1"),
        ("CollectiveDrive-Track1", {"levels": 5}, "unknown key 'levels'"),
        ("RiverCrossing", {"levels": 5, "layout": "R\nA"}, "a layout is one world"),
    ],
)
def test_what_it_refuses(name, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(name, **arguments)
