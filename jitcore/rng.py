"""Random streams of one word each (SplitMix64), so that every world of a batch has its own."""

from typing import Protocol, TypeVar

import numpy as np

from jitcore.arrays import UInt64Array
from jitcore.compiler import helper


class HasStream(Protocol):
    """A record with a `stream` field. Setting the field to a seed starts the stream."""

    stream: np.uint64


Words = TypeVar("Words", np.uint64, UInt64Array)
GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@helper
def scramble(word: Words) -> Words:
    """Map a uint64, or an array of them, one-to-one to another that looks unrelated."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@helper
def uniform(owner: HasStream, low: float, high: float) -> float:
    """Draw from [low, high)."""
    owner.stream += GOLDEN_GAMMA
    return low + (high - low) * float(scramble(owner.stream) >> np.uint64(11)) * 2.0**-53


@helper
def below(owner: HasStream, count: int) -> int:
    """Draw a whole number from 0 to `count - 1`."""
    return int(uniform(owner, 0.0, float(count)))
