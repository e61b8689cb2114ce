"""Each of Gymnasium's own wrappers that suits a task's spaces works on it."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.wrappers import vector

DRIVE, RIVER = "CollectiveDrive-Track1", "RiverCrossing"
SHORT = {DRIVE: {"seconds": 0.8}, RIVER: {"steps": 8, "view_radius": 1}}
EITHER = {  # a single environment, or a batch
    "ClipReward": (-1, 1),
    "DtypeObservation": (np.float64,),
    "FlattenObservation": (),
    "NormalizeObservation": (),
    "NormalizeReward": (),
    "RecordEpisodeStatistics": (),
    "RescaleObservation": (np.float32(-2), np.float32(2)),
    "TransformReward": (lambda reward: 2 * reward,),
    "ClipAction": (),
    "RescaleAction": (np.float32(0), np.float32(1)),
    "NumpyToTorch": (),
}
SINGLE = {
    "AddRenderObservation": (),
    "Autoreset": (),
    "DelayObservation": (2,),
    "DiscretizeAction": (3,),
    "FrameStackObservation": (3,),
    "MaxAndSkipObservation": (2,),
    "OrderEnforcing": (),
    "PassiveEnvChecker": (),
    "RenderCollection": (),
    "StickyAction": (0.3,),
    "TimeAwareObservation": (),
    "TimeLimit": (5,),
}
BATCH = {"DictInfoToList": (), "VectorizeTransformReward": (wrappers.ClipReward,)}


def cases(table):
    return [
        (name, wrapper, arguments)
        for wrapper, arguments in table.items()
        for name in (DRIVE, RIVER)
        if name == DRIVE or wrapper not in ("ClipAction", "RescaleAction", "DiscretizeAction")
    ]


def play(env, wrapper):
    convert = pytest.importorskip("torch").as_tensor if wrapper == "NumpyToTorch" else lambda x: x
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(9):
        observation, _, terminated, truncated, _ = env.step(convert(env.action_space.sample()))
        assert np.asarray(observation) in env.observation_space
        if np.asarray(terminated | truncated).any():
            return
    pytest.fail("no episode ended")


@pytest.mark.parametrize(("name", "wrapper", "arguments"), cases(EITHER | SINGLE))
def test_on_one_world(name, wrapper, arguments):
    if wrapper == "NumpyToTorch":
        pytest.importorskip("torch")
    env = gym.make(name, render_mode="rgb_array", **SHORT[name])
    play(getattr(wrappers, wrapper)(env, *arguments), wrapper)


@pytest.mark.parametrize(("name", "wrapper", "arguments"), cases(EITHER | BATCH))
def test_on_a_batch(name, wrapper, arguments):
    if wrapper == "NumpyToTorch":
        pytest.importorskip("torch")
    if wrapper == "NormalizeObservation" and gym.__version__ == "1.2.2":
        pytest.skip("that release's own wrapper keeps the bounds that it has just left behind")
    bounds = {"min_reward": -1} if wrapper == "VectorizeTransformReward" else {}
    env = gym.make_vec(name, 3, **SHORT[name])
    play(getattr(vector, wrapper)(env, *arguments, **bounds), wrapper)


@pytest.mark.parametrize(
    ("arguments", "steps"), [({"seconds": 2}, 20), ({"max_episode_steps": 7}, 7)]
)
def test_the_time_that_is_observed_reaches_1_at_the_limit(arguments, steps):
    env = wrappers.TimeAwareObservation(gym.make(DRIVE, **arguments), normalize_time=True)
    env.reset(seed=0)
    *_, (observation, _, _, truncated, _) = (env.step(np.zeros(6)) for _ in range(steps))
    assert (observation[-1], truncated) == (1, True)
