"""Episode seeds. Evaluation, validation and training use ranges that cannot overlap."""

from enum import IntEnum

import numpy as np

from jitcore.arrays import Int64Array

SPAN = 2**29  # keeps every seed under 2**31, which any environment accepts
MAX_EPISODES = 10_000_000  # in a generation or an evaluation
_MARGIN = 2**20  # a batch that takes one seed counts up from it


class Stream(IntEnum):
    """What a run draws random numbers for."""

    VALIDATION = 1
    TRAINING = 2
    OPTIMISER = 3  # never for episodes
    SCALING = 4  # its episodes are among training's


def draw_seeds(
    stream: Stream, run_seed: int, generation: int, shape: tuple[int, ...]
) -> Int64Array:
    """Episode seeds from a stream's own range, the same whenever they are asked for."""
    rng = np.random.default_rng([stream, generation, run_seed])
    return min(stream, Stream.TRAINING) * SPAN + rng.integers(SPAN - _MARGIN, size=shape)


def evaluation_seeds(first: int, episodes: int) -> Int64Array:
    """Episode `i` is the one that `reset(seed=first + i)` starts."""
    if not 1 <= episodes <= MAX_EPISODES or first < 0 or first + episodes > SPAN - _MARGIN:
        raise ValueError(
            f"expected 1 to {MAX_EPISODES:,} episodes with seeds from 0 to {SPAN - _MARGIN - 1:,},"
            f" got {episodes} from seed {first}"
        )
    return np.arange(first, first + episodes)
