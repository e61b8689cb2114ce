"""Bring observations to about -1 to 1, which is where a network's first weights can use them."""

import math
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from typing import Self

import numpy as np
from gymnasium import spaces

from inputcheck.values import Fields
from jitcore.arrays import Array, BoolArray, Float32Array, Float64Array
from trainers.rollouts.episodes import Episode
from trainers.rollouts.policies import Actor
from trainers.rollouts.seeds import Stream, draw_seeds
from trainers.rollouts.survey import Survey
from trainers.rollouts.team import Team

EPISODES, STEPS = 16, 200  # of random play, over all variants
CHANGE_CHANCE = 0.1  # a step. Actions that are held get much farther than ones that jitter.
MOST_SPREADS = 4  # that any value seen may lie from its mean, so that a rare event stays in range
LOOSE_BOUNDS = 1e6  # bounds this far apart only stand for "any number"


class Scaling(Fields, frozen=True):
    """A network's input `i` is `(observation[i] - centre[i]) / spread[i]`, in float32.

    A single centre and spread serve every input.
    """

    centre: tuple[float, ...]
    spread: tuple[float, ...]

    def __post_init__(self) -> None:
        with np.errstate(over="ignore"):
            centre, spread = (np.array(x, np.float32) for x in (self.centre, self.spread))
        if len(centre) != len(spread) or not (np.isfinite(centre + spread) & (spread > 0)).all():
            raise ValueError("each input needs a finite centre, and a spread above 0")

    @classmethod
    def of(cls, centre: Array, spread: Array) -> Self | None:
        """None if it would change nothing."""
        if not centre.any() and (spread == 1).all():
            return None
        return cls(tuple(centre.tolist()), tuple(spread.tolist()))

    def before(self, actor: Actor) -> Actor:
        """Let an actor see scaled observations."""
        centre, spread = np.array(self.centre, np.float32), np.array(self.spread, np.float32)
        return lambda inputs, acting, masks: actor((inputs - centre) / spread, acting, masks)


def measure_scaling(surveys: Sequence[Survey], seed: int) -> Scaling | None:
    """Take each value's mean and standard deviation under random actions.

    A value with the bounds [0, 1] or [-1, 1] was scaled by its author, and is left as it is. The
    values of a picture share one centre and spread, which keeps it a picture.
    """
    team = surveys[0].team
    space = spaces.flatten_space(team.observation_space)
    assert isinstance(space, spaces.Box)
    low, high = space.low.astype(float), space.high.astype(float)
    is_scaled = np.isin(low, (0, -1)) & (high == 1)
    if is_scaled.all():
        return None
    seeds = draw_seeds(Stream.SCALING, seed, 0, (len(surveys), math.ceil(EPISODES / len(surveys))))
    each = [_random_play(*pair) for pair in zip(surveys, seeds.tolist(), strict=True)]
    is_picture = len(team.input_shape) > 1
    seen = np.concatenate([x.reshape(-1, 1) if is_picture else x for x in each])

    centre = seen.mean(axis=0, dtype=float)
    farthest = np.maximum(seen.max(axis=0) - centre, centre - seen.min(axis=0))
    spread = np.maximum(seen.std(axis=0, dtype=float), farthest / MOST_SPREADS)
    guess = _spread_of_bounds(low, high)[: len(spread)]
    spread = np.where(np.ptp(seen, axis=0) > 0, spread, guess)
    if not is_picture:
        centre[is_scaled], spread[is_scaled] = 0, 1
    return Scaling.of(centre, spread)


def _spread_of_bounds(low: Float64Array, high: Float64Array) -> Float64Array:
    """A guess for a value that never changed."""
    width = high - low
    return np.where((width > 0) & (width < LOOSE_BOUNDS), width / 2, 1)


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
