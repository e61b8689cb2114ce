"""A factory may make a whole `VectorEnv`."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import toys
from run_files import SMALL, TRACK1, contents

from trainers import score, train

RIVER = "RiverCrossing-Landscape"


@pytest.mark.parametrize(
    "factory",
    [
        partial(gym.make_vec, TRACK1, seconds=15),
        lambda num_envs: gym.make_vec(TRACK1, num_envs, seconds=15),
    ],
    ids=["it freezes", "it plays on"],
)
def test_it_trains_as_the_id_does(factory, tmp_path):
    settings = SMALL | {"search": "hybrid", "behaviour": "location", "generations": 3}
    train(TRACK1, env_args={"seconds": 15}, out=tmp_path / "id", **settings)
    train(factory, preset="plain", out=tmp_path / "factory", **settings)
    for name in ("returns.csv", "archive.f32"):
        assert contents(tmp_path / "factory")[name] == contents(tmp_path / "id")[name]


@pytest.mark.parametrize("policy", ["river", "riverworld:shunt"])
def test_a_batch_that_plays_on_still_says_how_each_world_ended(policy):
    expected = score(policy, RIVER, env_args={"steps": 40}, episodes=30)
    found = score(policy, lambda num_envs: gym.make_vec(RIVER, num_envs, steps=40), episodes=30)
    np.testing.assert_array_equal(found.returns, expected.returns)
    np.testing.assert_equal(found.last_info, expected.last_info)
    assert np.ptp(found.last_info["width"])


def test_gymnasiums_own_batch_gives_each_episode_its_seed():
    def factory(num_envs):
        return gym.vector.SyncVectorEnv([toys.Walk] * num_envs)

    champion = train(factory, **SMALL | {"generations": 1, "population": 2, "seed": 3})
    found, expected = (score(champion, env, episodes=6, workers=1) for env in (factory, toys.Walk))
    np.testing.assert_array_equal(found.returns, expected.returns)


def test_a_batch_of_a_fixed_size_is_refused():
    with pytest.raises(ValueError, match="must take num_envs"):
        train(lambda: gym.make_vec(TRACK1, 8))
