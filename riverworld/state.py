"""The river task's constants and state."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from jitcore.arrays import RecordArray, UInt8Array
from jitcore.records import records

# The eight moves as (row, col) steps, in reading order.
MOVES = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


class Cell(IntEnum):
    """What a square holds. This is also the order of the decision network's inputs."""

    GRASS = 0
    RESOURCE = 1
    STONE = 2
    WATER = 3
    TRAP = 4


class Failure(IntEnum):
    """Why an animat failed: the values of `info["failure"]`."""

    NONE = 0
    DROWNED = 1
    TRAPPED = 2
    OUT_OF_STEPS = 3


class Animat:
    """An agent on the grid."""

    row: int
    col: int
    carrying: bool
    playing: bool  # on the grid now: neither arrived nor failed
    arrived: bool  # at this world's resource
    failed: bool  # in any world of this episode


class World:
    """What a world has besides its grid and its animats."""

    stream: np.uint64
    width: int  # of the river
    last_width: int  # the episode ends after this one
    steps: int
    failure: int  # the latest Failure
    resource_row: int
    resource_col: int


class Rules(NamedTuple):
    """How worlds are laid out, and how long each lasts."""

    first_width: int
    last_width: int
    bank_row: int  # the first row of the near bank
    traps: int
    stones: int  # one more is added for each row of water
    random_resource: bool
    step_limit: int  # in one world


class Rivers(NamedTuple):
    """A batch of worlds."""

    worlds: RecordArray  # (worlds,) World
    grids: UInt8Array  # (worlds, rows, cols) Cell
    animats: RecordArray  # (worlds, animats) Animat


def empty_rivers(worlds: int, animats: int, shape: tuple[int, ...]) -> Rivers:
    """A batch of worlds that are still to be laid out."""
    grids = np.zeros((worlds, *shape), np.uint8)
    return Rivers(records(World, worlds), grids, records(Animat, worlds, animats))
