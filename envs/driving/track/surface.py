"""The road's surface: the union of every route's strip."""

import numpy as np
import shapely

from envs.driving.state import SENSOR_RANGE_M
from envs.driving.track.centre_line import CentreLine
from jitcore.arrays import Float64Array

RUN_OFF_M = SENSOR_RANGE_M + 10  # road past the finish, so that no sensor sees its end
# Sensing costs a time for each wall in range, so walls may cut a bend by this share of the road's
# width: half a metre on the ten tracks, which makes their walls about 20 m long.
WALL_TOLERANCE, MAX_FACE_M = 1 / 60, 40.0
SMALLEST_ISLAND_M2 = 1.0  # a hole under this is rounding, or a splinter that no sensor would show
_PIECE = 32  # segments: few enough that most pieces do not meet themselves


def paved(line: CentreLine, apron_m: float) -> Float64Array:
    """How far along each station is, with an open route's apron before and its run-off after."""
    along = np.linspace(0, line.length_m, len(line.stations))
    return along if line.is_loop else np.r_[-apron_m, along, line.length_m + RUN_OFF_M]


def road_surface(lines: list[CentreLine], apron_m: float, is_classic: bool) -> shapely.Geometry:
    """The union of the routes, with the road on the left of every edge."""
    strips = [strip for line in lines for strip in _strips(line, paved(line, apron_m))]
    surface = shapely.union_all(strips) if len(strips) > 1 else strips[0]
    if not is_classic:
        surface = _without_splinters(surface)
    narrowest_m = min((line.stations["left"] + line.stations["right"]).min() for line in lines)
    surface = shapely.simplify(surface, WALL_TOLERANCE * narrowest_m)
    surface = shapely.segmentize(surface, MAX_FACE_M)
    oriented: shapely.Geometry = shapely.orient_polygons(surface)
    return oriented


def _strips(line: CentreLine, along: Float64Array) -> list[shapely.Geometry]:
    """Polygons that together cover one route."""
    left, right, middle = line.edges(along)
    reach = line.stations["half_width"][0]
    if (line.stations["left"] == reach).all() and (line.stations["right"] == reach).all():
        centre = shapely.LinearRing(middle) if line.is_loop else shapely.LineString(middle)
        return [centre.buffer(reach, cap_style="flat", join_style="mitre", mitre_limit=1.1)]

    # Where a bend is tighter than the road is wide, its inner edge runs backwards.
    advances = (np.diff([left, right], axis=1) * np.diff(middle, axis=0)).sum(axis=2).min(
        axis=0
    ) > 0
    quads = np.stack([left[:-1], left[1:], right[1:], right[:-1]], axis=1)
    strips: list[shapely.Geometry] = []
    for first in range(0, len(quads), _PIECE):
        last = first + _PIECE
        piece = shapely.Polygon(np.vstack([left[first : last + 1], right[first : last + 1][::-1]]))
        if advances[first:last].all() and piece.is_valid:
            strips.append(piece)
        else:
            strips.extend(np.asarray(shapely.convex_hull(shapely.multipoints(quads[first:last]))))
    return strips


def _without_splinters(surface: shapely.Geometry) -> shapely.Geometry:
    parts = []
    for part in shapely.get_parts(surface):
        if part.area:
            holes = [x for x in part.interiors if shapely.Polygon(x).area > SMALLEST_ISLAND_M2]
            parts.append(shapely.Polygon(part.exterior, holes))
    return shapely.MultiPolygon(parts)
