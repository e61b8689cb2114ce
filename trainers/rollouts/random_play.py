"""A run's first scaling, from the observations that random actions lead to."""

import math
from collections.abc import Sequence
from contextlib import closing
from itertools import islice

import numpy as np
from gymnasium import spaces

from jitcore.arrays import Array, BoolArray, Float32Array, Float64Array
from trainers.rollouts.episodes import Episode
from trainers.rollouts.policies import Actor
from trainers.rollouts.scaling import Scaling
from trainers.rollouts.seeds import Stream, draw_seeds
from trainers.rollouts.survey import Survey
from trainers.rollouts.team import Team

EPISODES, STEPS = 16, 200  # of random play, over all variants
CHANGE_CHANCE = 0.1  # a step. Actions that are held get much farther than ones that jitter.
MOST_SPREADS = 4  # that any value seen may lie from its mean, so that a rare event stays in range
LOOSE_BOUNDS = 1e6  # bounds this far apart only stand for "any number"


def already_scaled(team: Team) -> BoolArray:
    """Which values have the bounds [0, 1] or [-1, 1], and so were scaled by their author.

    The values of a picture count as one. They share a scaling, which keeps it a picture.
    """
    low, high = _bounds(team)
    each = np.isin(low, (0, -1)) & (high == 1)
    return np.asarray(each.all(keepdims=True) if len(team.input_shape) > 1 else each)


def measure_scaling(surveys: Sequence[Survey], seed: int, is_scaled: BoolArray) -> Scaling | None:
    """Take each value's mean and standard deviation, unless it `is_scaled`."""
    if is_scaled.all():
        return None
    seeds = draw_seeds(Stream.SCALING, seed, 0, (len(surveys), math.ceil(EPISODES / len(surveys))))
    each = [_random_play(*pair) for pair in zip(surveys, seeds.tolist(), strict=True)]
    seen = np.concatenate([values.reshape(-1, len(is_scaled)) for values in each])

    centre = seen.mean(axis=0, dtype=float)
    farthest = np.maximum(seen.max(axis=0) - centre, centre - seen.min(axis=0))
    spread = np.maximum(seen.std(axis=0, dtype=float), farthest / MOST_SPREADS)
    low, high = _bounds(surveys[0].team)
    width = (high - low)[: len(spread)]
    guess = np.where((width > 0) & (width < LOOSE_BOUNDS), width / 2, 1)
    spread = np.where(np.ptp(seen, axis=0) > 0, spread, guess)  # some values never changed
    centre[is_scaled], spread[is_scaled] = 0, 1
    return Scaling(tuple(centre.tolist()), tuple(spread.tolist()))


def _bounds(team: Team) -> tuple[Float64Array, Float64Array]:
    space = spaces.flatten_space(team.observation_space)
    assert isinstance(space, spaces.Box)
    return space.low.astype(float), space.high.astype(float)


def _random_play(survey: Survey, seeds: list[int]) -> Float32Array:
    """What the acting agents saw, as (observations, values)."""
    adapter = survey.spec.adapter()
    seen: list[Float32Array] = []
    with closing(adapter.env):
        for seed in seeds:
            actor = _random_actor(adapter.team, np.random.default_rng(seed), seen)
            for _ in islice(Episode(adapter, actor, seed, finite=True), STEPS):
                pass
    return np.concatenate(seen)


def _random_actor(team: Team, rng: np.random.Generator, seen: list[Float32Array]) -> Actor:
    shape = team.agents, math.prod(team.output_shape)
    outputs = rng.uniform(-1, 1, shape).astype(np.float32)

    def act(inputs: Float32Array, acting: BoolArray, masks: BoolArray | None) -> Array:
        seen.append(inputs[acting])
        if rng.random() < CHANGE_CHANCE:
            outputs[:] = rng.uniform(-1, 1, shape)
        return team.actions(outputs, masks)

    return act
