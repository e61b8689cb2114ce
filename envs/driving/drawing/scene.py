"""What there is to draw, and the part of the plane that a picture shows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pygame

from envs.driving.track.build import Track
from jitcore.arrays import (
    BoolArray,
    Float32Array,
    Float64Array,
    Int32Array,
    Int64Array,
    RecordArray,
)

SAME_FINISH_M = 20.0


class View(NamedTuple):
    """A surface, and the part of the plane that it shows."""

    surface: pygame.Surface
    centre: Float64Array  # m
    scale: float  # pixels a metre

    def at(self, points: Float64Array) -> Float64Array:
        """Turn metres into pixels, with y upwards."""
        middle = np.array(self.surface.get_size()) / 2
        return np.asarray((points - self.centre) * (self.scale, -self.scale) + middle)

    def visible(self, shapes: Float64Array) -> Int64Array:
        """Which of some (shapes, points, 2) pixel outlines reach the picture."""
        (width, height), (xs, ys) = self.surface.get_size(), np.ascontiguousarray(shapes.T)
        reaches = (xs.max(axis=0) >= 0) & (xs.min(axis=0) <= width)
        return np.flatnonzero(reaches & (ys.max(axis=0) >= 0) & (ys.min(axis=0) <= height))


class Scene(NamedTuple):
    """One world, as it is now."""

    track: Track
    bodies: RecordArray  # its cars, then the traffic
    active: BoolArray  # (cars,)
    checkpoints: Int32Array  # (cars,) passed so far
    collisions: Int32Array  # (cars,)
    observations: Float32Array  # (cars, values)
    wedges: Sequence[tuple[float, float]]
    threats: int  # how many each car senses
    steps: int

    @property
    def has_own_exits(self) -> bool:
        """Whether the routes end in different places, as at a junction."""
        ends = np.array([line.stations[["x", "y"]][-1].tolist() for line in self.track.lines])
        return bool(np.ptp(ends, axis=0).max() > SAME_FINISH_M)
