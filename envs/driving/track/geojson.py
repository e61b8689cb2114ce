"""Find the one line in a GeoJSON file (RFC 7946)."""

from collections.abc import Iterator

import msgspec
import numpy as np

from jitcore.arrays import Float64Array

Line = list[list[float]]


class _Object(msgspec.Struct):
    """A geometry, a feature, or a collection of either."""

    type: str
    coordinates: object = None
    geometry: "_Object | None" = None
    geometries: "tuple[_Object, ...]" = ()
    features: "tuple[_Object, ...]" = ()


def read_line(text: str) -> dict[str, Float64Array]:
    """The line's "lon" and "lat", and its "z" if every point has a height."""
    try:
        lines = list(_lines_in(msgspec.json.decode(text, type=_Object)))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"not GeoJSON: {error}") from None
    if not lines:
        raise ValueError("it has no LineString, MultiLineString or Polygon")
    if any(len(line) < 2 or min(map(len, line)) < 2 for line in lines):
        raise ValueError("a line needs two points or more, each with a longitude and a latitude")
    points = lines[0]
    for line in lines[1:]:
        if line[0][:2] != points[-1][:2]:
            raise ValueError(
                f"it has {len(lines)} lines, which do not join end to end;"
                " keep only the road's centre line"
            )
        points.extend(line[1:])
    count = min(*map(len, points), 3)
    table = np.array([point[:count] for point in points])
    return dict(zip(("lon", "lat", "z"), table.T, strict=False))


def _lines_in(found: _Object) -> Iterator[Line]:
    """Points, such as a marker for the start, are passed over."""
    if found.type == "LineString":
        yield msgspec.convert(found.coordinates, Line)
    elif found.type in ("MultiLineString", "Polygon"):
        yield from msgspec.convert(found.coordinates, list[Line])
    for part in filter(None, (found.geometry, *found.geometries, *found.features)):
        yield from _lines_in(part)
