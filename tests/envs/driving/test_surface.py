"""The walls that are built around routes, against plain geometry."""

import numpy as np
import pytest
import shapely

from envs.driving.track.build import build_track
from envs.driving.track.schema import Car, Route, TrackSpec


def surface_of(*routes):
    spec = TrackSpec(routes=routes, cars=(Car(along=20),), format_version=2)
    return shapely.build_area(shapely.MultiLineString((track := build_track(spec)).rings)), track


def route(points, width):
    return Route(points=tuple(map(tuple, np.asarray(points, float).tolist())), width=width)


@pytest.mark.parametrize("seed", range(25))
def test_the_road_is_all_within_half_its_width_of_a_route_however_sharply_that_turns(seed):
    rng = np.random.default_rng(seed)
    width = rng.choice([6, 12, 30])
    moves = np.array([(1, 0), (1, 1), (0, 1), (-1, 0), (-1, -1), (0, -1)])
    walks = [np.r_[[(0, 0), (1, 0)], moves[rng.integers(6, size=5)]].cumsum(axis=0) for _ in "ab"]
    surface, track = surface_of(*(route(90 * walk, float(width)) for walk in walks))
    middles, run_ons = [], []
    for i, line in enumerate(track.lines):
        middles.append(shapely.LineString(line.stations[["x", "y"]].tolist()))
        along = np.linspace(-track.apron_m, line.length_m + 60, 2000)
        run_ons.append(shapely.LineString(track.roads.places(i, along)[:2].T))
    slack = width / 30 + 0.6
    assert surface.contains(shapely.MultiLineString(middles).buffer(width / 2 - slack))
    assert shapely.MultiLineString(run_ons).buffer(width / 2 + slack).contains(surface)


def test_roads_that_lie_edge_to_edge_have_no_wall_between_them():
    surface, track = surface_of(*(route([(0, y), (200, y)], 10.0) for y in (0, 10, 20)))
    assert len(track.rings) == 1
    assert surface.area == pytest.approx(30 * (track.apron_m + 260), rel=1e-4)


def test_a_wall_thinner_than_the_walls_tolerance_stays():
    turn = np.linspace(0, 2 * np.pi, 200)
    arcs = [radius * np.c_[np.cos(turn), np.sin(turn)] for radius in (100, 130.15)]
    surface, _ = surface_of(*(route(arc, 30.0) for arc in arcs))
    inner, outer = shapely.get_parts(surface)
    assert 0 < inner.distance(outer) < 0.15


def test_each_cell_lists_every_face_that_a_car_in_it_could_see():
    _, track = surface_of(route([(0, 0), (150, 0), (200, 80), (60, 90), (90, -90)], 14.0))
    cells, nearby = track.arrays.cells[track.arrays.cells["key"] > 0], track.arrays.nearby
    sides = shapely.linestrings(np.concatenate([np.stack([r[:-1], r[1:]], 1) for r in track.rings]))
    faces = track.arrays.faces
    for cell in cells:
        x, y = ((np.array(divmod(cell["key"], 2**24)) - 2**20) + 0.5) * 10
        facing = faces["offset"] - faces["nx"] * x - faces["ny"] * y > -7
        gaps = shapely.distance(sides, shapely.Point(x, y))
        listed = nearby[cell["first"] : cell["last"]].tolist()
        assert {*np.flatnonzero(facing & (gaps < 57))} <= {*listed} <= {*np.flatnonzero(gaps < 58)}
        assert {*np.flatnonzero(gaps < 13)} <= {*listed[: cell["near"] - cell["first"]]}
        assert len(listed) == len({*listed})
