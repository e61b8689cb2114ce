"""What a task hands to the drawing code, which loads only when a picture is wanted."""

from typing import NamedTuple

import numpy as np

from jitcore.arrays import FloatArray, Int16Array

NO_TRAIL = np.zeros((0, 2), np.int16)


class Activity(NamedTuple):
    """What is drawn beside the world."""

    title: str
    landscape: FloatArray
    trail: Int16Array = NO_TRAIL  # each (row, col) that an animat has just left
    animat: int = 0  # which
