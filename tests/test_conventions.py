"""The example that names a champion's rules of the road tells left from right."""

import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = runpy.run_path(str(Path(__file__).parent.parent / "examples/conventions.py"))
EAST, NORTH, WEST, SOUTH = 1, 1j, -1, -1j


def episode(*cars):
    """Cars that each drive a metre a step from a start, with one heading."""
    return np.array([start + heading * np.arange(100) for start, heading in cars]).T


@pytest.mark.parametrize("turn", [EAST, NORTH, WEST, SOUTH])
@pytest.mark.parametrize(("side", "keep_right"), [(SOUTH, True), (NORTH, False)])
def test_oncoming_cars_keep_to_a_side(turn, side, keep_right):
    path = episode((-50 + 2 * side, EAST), (50 - 2 * side, WEST)) * turn
    assert list(EXAMPLE["passings"]([path])) == [(0, keep_right)]


def test_cars_that_follow_or_keep_far_apart_do_not_pass():
    path = episode((-50, EAST), (-55, EAST), (50 + 20j, WEST))
    assert list(EXAMPLE["passings"]([path])) == []
    assert list(EXAMPLE["crossings"]([path])) == []


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("distance", "right_goes_first"), [(40, True), (60, False)])
def test_who_goes_first_where_paths_cross(order, distance, right_goes_first):
    eastbound, from_its_right = (-50, EAST), (distance * SOUTH, NORTH)
    path = episode(*[eastbound, from_its_right][::order])
    assert list(EXAMPLE["crossings"]([path])) == [(right_goes_first, True)]
