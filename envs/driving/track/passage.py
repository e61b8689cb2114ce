"""Whether obstacles leave a way along a road."""

import shapely

from envs.driving.state import HALF_WIDTH_M
from envs.driving.track.build import Track
from envs.driving.track.placing import corners

SPARE_M = 0.2  # on each side of a car, in the narrowest gap that counts as a way


def has_way_through(track: Track) -> bool:
    """Whether, on every route, a gap wider than a car leads from the start to the finish."""
    outer, *islands = sorted(track.rings, key=lambda ring: -shapely.Polygon(ring).area)
    obstacles = shapely.union_all(shapely.polygons(corners(track.obstacles)))
    free = shapely.Polygon(outer, islands).difference(obstacles).buffer(-HALF_WIDTH_M - SPARE_M)
    for line in track.lines:
        ends = shapely.MultiPoint(line.stations[["x", "y"]][[0, -1]].tolist())
        if not shapely.contains(shapely.get_parts(free), ends).any():
            return False
    return True
