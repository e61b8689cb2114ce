"""The open roads that CollectiveDrive-Random draws."""

import gymnasium as gym
import numpy as np
import pytest
import shapely
from scipy import ndimage

from envs.driving.track.placing import corners


def test_random_tracks_follow_their_seed_and_arguments():
    env = gym.make_vec("CollectiveDrive-Random", 3, merges=2, obstacles=5, traffic=1, hills=0)
    simulation = env.unwrapped.simulation
    env.reset(seed=[1, 2, 1])
    first, second, third = map(simulation.track, range(3))
    assert first is third
    assert not np.array_equal(first.rings[0], second.rings[0])
    assert (len(first.lines), len(first.obstacles), len(first.arrays.lanes)) == (3, 5, 1)


@pytest.mark.parametrize(
    "arguments",
    [
        {"width": (10, 60), "curves": (0, 2.5), "hills": (0, 2), "obstacles": (0, 60), "cars": 15},
        {
            "width": (10, 60),
            "curves": 2.5,
            "hills": 2,
            "length": (400, 1500),
            "merges": 2,
            "cars": 5,
        },
    ],
)
def test_every_random_track_can_be_built(arguments):
    _, info = gym.make_vec("CollectiveDrive-Random", 150, **arguments).reset(seed=0)
    assert info["active"].all()


@pytest.mark.parametrize("arguments", [{"width": 12}, {"width": 13, "merges": 1, "curves": 2.5}])
def test_a_crowded_random_track_has_a_way_through(arguments):
    """By flooding a fine lattice over the road, with points that a car's centre could be at."""
    env = gym.make("CollectiveDrive-Random", length=400, obstacles=54, **arguments)
    for seed in range(12):
        env.reset(seed=seed)
        track = env.unwrapped.simulation.track(0)
        things = shapely.GeometryCollection(list(shapely.polygons(corners(track.obstacles))))
        edges = shapely.union_all([*map(shapely.LineString, track.rings), things]).buffer(0.9)
        for route, line in enumerate(track.lines):
            along, offsets = np.arange(0, line.length_m, 0.2), np.arange(-6, 6, 0.1)
            x, y, *_ = track.roads.places(route, along[:, None], offsets)
            regions, _ = ndimage.label(~shapely.contains_xy(edges, x, y))
            assert regions[0, 60] == regions[-1, 60] > 0
        assert len(track.obstacles) == 54


def test_more_obstacles_than_fit_are_refused():
    with pytest.raises(ValueError, match="400 m holds at most 54, not 100"):
        gym.make("CollectiveDrive-Random", length=400, obstacles=100)
