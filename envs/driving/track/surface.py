"""The road's surface: the union of every route's strip."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyclipper
import shapely

from envs.driving.state import SENSOR_RANGE_M
from envs.driving.track.centre_line import Roads
from jitcore.arrays import ComplexArray, Float64Array, Int64Array

RUN_OFF_M = SENSOR_RANGE_M + 10  # road past the finish, so that no sensor sees its end
# Sensing costs a time for each wall in range, so walls may cut a bend by this share of the road's
# width: half a metre on the ten tracks, which makes their walls about 20 m long.
WALL_TOLERANCE, MAX_FACE_M = 1 / 60, 40.0
SMALLEST_ISLAND_M2 = 1.0  # a hole under this is rounding, or a splinter that no sensor would show
_THINNING_M = 0.03  # by which a strip's edge may move, to leave fewer points to unite
_UNITS_A_METRE = 5_000  # Clipper works in whole numbers, and is quickest under 2**30
_TRIANGLES = np.array([[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]])  # which fill four points' hull
_CIRCLE = np.exp(2j * np.pi * (np.arange(17) % 16) / 16)


def paved(roads: Roads, apron_m: float) -> tuple[Int64Array, Float64Array]:
    """Each station's route and `places`, with an open route's apron before and run-off after."""
    alongs = []
    for line in roads.lines:
        along = np.arange(-1, len(line.stations) + 1) * line.spacing_m
        along[0], along[-2], along[-1] = -apron_m, line.length_m, line.length_m + RUN_OFF_M
        alongs.append(along[1:-1] if line.is_loop else along)
    routes = np.arange(len(alongs)).repeat([len(along) for along in alongs])
    return routes, roads.places(routes, np.concatenate(alongs))


def edges(places: Float64Array) -> tuple[ComplexArray, ComplexArray, ComplexArray]:
    """The points of the left edge, the right edge and the centre line, as x + iy."""
    x, y, cos, sin, left, right = places
    middle, leftwards = x + 1j * y, 1j * cos - sin
    return middle + left * leftwards, middle - right * leftwards, middle


def as_xy(points: ComplexArray) -> Float64Array:
    """Give each point's x and y along a new last axis."""
    return points[..., None].view(float)


def road_surface(roads: Roads, apron_m: float, is_classic: bool) -> shapely.Geometry:
    """The union of the routes, with the road on the left of every edge."""
    routes, places = paved(roads, apron_m)
    tolerance_m = WALL_TOLERANCE * (places[4] + places[5]).min()
    if is_classic:
        surface = shapely.simplify(_buffered(roads, routes, places), tolerance_m)
    else:
        surface = _simplified(_united(_strips(routes, places)), tolerance_m)
    oriented: shapely.Geometry = shapely.orient_polygons(shapely.segmentize(surface, MAX_FACE_M))
    return oriented


def rings_of(surface: shapely.Geometry) -> list[Float64Array]:
    """The closed (points, 2) outlines."""
    outlines = shapely.boundary(surface)
    if isinstance(outlines, shapely.LineString):
        return [shapely.get_coordinates(outlines)]
    return [shapely.get_coordinates(ring) for ring in shapely.get_parts(outlines)]


def _buffered(roads: Roads, routes: Int64Array, places: Float64Array) -> shapely.Geometry:
    """By rules version 1, a route covers all that is within half its width, with mitred corners."""
    middles, reach = shapely.linestrings(places[:2].T, indices=routes), roads.stations["left"]
    reach = reach[roads.table["first_station"]]
    strips = shapely.buffer(middles, reach, cap_style="flat", join_style="mitre", mitre_limit=1.1)
    return shapely.union_all(strips) if len(strips) > 1 else strips[0]


def _strips(routes: Int64Array, places: Float64Array) -> list[ComplexArray]:
    """Closed anticlockwise outlines that together cover the routes. One may cross itself."""
    left, right, middle = edges(places)
    diagonal = (left[1:] - right[:-1]).conj()
    is_piece = routes[1:] == routes[:-1]  # of road, from one station to the next
    # Where a bend is tighter than the road is wide, its inner edge runs backwards.
    advances = (diagonal * (right[1:] - right[:-1])).imag < 0
    advances &= ((diagonal * (left[:-1] - right[:-1])).imag > 0) & is_piece
    breaks = [-1, *(~advances).nonzero()[0].tolist(), len(advances)]
    strips = [
        np.concatenate([right[a + 1 : b + 1], left[a + 1 : b + 1][::-1], right[a + 1 : a + 2]])
        for a, b in pairwise(breaks)
        if b > a + 1
    ]
    for i in (is_piece & ~advances).nonzero()[0].tolist():
        for station in i, i + 1:  # so that the road keeps its width round the sharpest turn
            strips.append(middle[station] + min(places[4:, station]) * _CIRCLE)
        for a, b, c in np.array([*left[i : i + 2], *right[i : i + 2]])[_TRIANGLES].tolist():
            is_anticlockwise = ((b - a).conjugate() * (c - a)).imag > 0
            strips.append(np.array([a, b, c, a] if is_anticlockwise else [a, c, b, a]))
    return strips


def _united(strips: list[ComplexArray]) -> shapely.Geometry:
    """Clipper unites these five times as fast as Shapely, but may leave parts that touch."""
    owners = np.arange(len(strips)).repeat([len(strip) for strip in strips])
    outlines = shapely.linestrings(as_xy(np.concatenate(strips)), indices=owners)
    outlines = shapely.simplify(outlines, _THINNING_M, preserve_topology=False)
    points = (shapely.get_coordinates(outlines) * _UNITS_A_METRE).astype(np.int64).tolist()
    ends = [0, *shapely.get_num_points(outlines).cumsum().tolist()]
    clipper = pyclipper.Pyclipper()
    clipper.AddPaths([points[a:b] for a, b in pairwise(ends)], pyclipper.PT_SUBJECT)
    surface = _joined(list(_polygons(clipper.Execute2(pyclipper.CT_UNION, pyclipper.PFT_POSITIVE))))
    if surface.is_valid:
        return surface
    return shapely.make_valid(surface, method="structure", keep_collapsed=False)


def _simplified(surface: shapely.Geometry, tolerance_m: float) -> shapely.Geometry:
    """Keeping walls from crossing takes ten times as long, so see first whether any would."""
    rings, parts = shapely.get_rings(shapely.get_parts(surface), return_index=True)
    rings = shapely.simplify(rings, tolerance_m, preserve_topology=False)
    if (shapely.get_num_points(rings) > 3).all():
        quick = _joined(list(np.asarray(shapely.polygons(rings, indices=parts))))
        if quick.is_valid:
            return quick
    return shapely.simplify(surface, tolerance_m)


def _joined(parts: list[shapely.Polygon]) -> shapely.Polygon | shapely.MultiPolygon:
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)


def _polygons(outside: pyclipper.PyPolyNode) -> Iterator[shapely.Polygon]:
    """The roads within one node of Clipper's tree, without their splinters."""
    least = SMALLEST_ISLAND_M2 * _UNITS_A_METRE**2
    for road in outside.Childs:
        islands = [each for each in road.Childs if -pyclipper.Area(each.Contour) > least]
        shell, *holes = (np.array(each.Contour) / _UNITS_A_METRE for each in (road, *islands))
        yield shapely.Polygon(shell, holes)
        for island in islands:
            yield from _polygons(island)
