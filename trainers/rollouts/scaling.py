"""Bring observations to about -1 to 1, which is where a network's first weights can use them."""

from typing import NamedTuple, Self

import numpy as np

from inputcheck.values import Fields
from jitcore.arrays import Array, BoolArray, Float32Array, Float64Array
from jitcore.compiler import kernel
from trainers.rollouts.policies import Actor

# How far a running scaling moves towards what a generation saw. Later it moves ever less, or the
# luck of each generation's episodes would keep shaking networks that are all but finished.
FOLLOW_RATE, BRISK_GENERATIONS = 0.2, 30
LEAST_VARIANCE = 1e-12  # in scaled units; under this, a value did not change


class Moments(NamedTuple):
    """Sums over the scaled observations of acting agents.

    Each world has its own, so that no rounding depends on which worlds share a batch.
    """

    counts: Float64Array  # (worlds,)
    sums: Float64Array  # (worlds, values)
    squares: Float64Array  # (worlds, values)

    @classmethod
    def zeros(cls, worlds: int, values: int) -> Self:
        """Before any observation."""
        return cls(np.zeros(worlds), np.zeros((worlds, values)), np.zeros((worlds, values)))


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
        scaled: Float32Array = np.zeros(0, np.float32)

        def act(inputs: Float32Array, acting: BoolArray, masks: BoolArray | None) -> Array:
            nonlocal centre, spread, scaled
            if scaled.shape != inputs.shape:
                scaled = np.zeros(inputs.shape, np.float32)
                centre, spread = (np.full(inputs.shape[1], x) for x in (centre, spread))
            _scale(inputs, acting, centre, spread, scaled)
            return actor(scaled, acting, masks)

        return act

    def tallying(self, actor: Actor, moments: Moments) -> Actor:
        """Add what an actor is shown to `moments`."""
        centre, spread = np.array(self.centre, float), np.array(self.spread, float)

        def act(inputs: Float32Array, acting: BoolArray, masks: BoolArray | None) -> Array:
            _tally(inputs, acting, centre, spread, *moments)
            return actor(inputs, acting, masks)

        return act

    def following(self, seen: Moments, fixed: BoolArray, generation: int) -> Self:
        """Move towards the mean and spread that were `seen`, but for the `fixed` values.

        A better policy meets other values than random play does, often in a far narrower range.
        """
        count = max(seen.counts.sum(), 1)
        rate = FOLLOW_RATE * min(BRISK_GENERATIONS / (generation + 1), 1)
        mean = seen.sums.sum(axis=0) / count
        variance = seen.squares.sum(axis=0) / count - mean**2
        moves = ~fixed & (variance > LEAST_VARIANCE)
        mixed = 1 - rate + rate * variance + rate * (1 - rate) * mean**2
        centre = np.where(moves, rate * mean, 0) * self.spread + self.centre
        spread = np.sqrt(np.where(moves, mixed, 1)) * self.spread
        return type(self)(tuple(centre.tolist()), tuple(spread.tolist()))


@kernel
def _scale(
    inputs: Float32Array,
    acting: BoolArray,
    centre: Float32Array,
    spread: Float32Array,
    scaled: Float32Array,
) -> None:
    for row in range(len(inputs)):
        for i in range(inputs.shape[1] if acting[row] else 0):
            scaled[row, i] = (inputs[row, i] - centre[i]) / spread[i]


@kernel
def _tally(
    inputs: Float32Array,
    acting: BoolArray,
    centre: Float64Array,
    spread: Float64Array,
    counts: Float64Array,
    sums: Float64Array,
    squares: Float64Array,
) -> None:
    agents, pooled = len(inputs) // len(counts), len(centre) == 1
    for row in range(len(inputs)):
        if not acting[row]:
            continue
        world = row // agents
        counts[world] += inputs.shape[1] if pooled else 1
        for i in range(inputs.shape[1]):
            k = 0 if pooled else i
            value = (inputs[row, i] - centre[k]) / spread[k]
            sums[world, k] += value
            squares[world, k] += value * value
