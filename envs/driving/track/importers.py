"""Turn a published centre line, as CSV or GeoJSON, into a track. See docs/circuits.md."""

from pathlib import Path

import numpy as np

from envs.driving.track.centre_line import MAX_LENGTH_M, MIN_LENGTH_M
from envs.driving.track.csv_columns import read_columns
from envs.driving.track.gates import LOOP_SPACING_M
from envs.driving.track.geojson import read_line
from envs.driving.track.schema import (
    JOIN_M,
    MAX_COORDINATE_M,
    MAX_FILE_BYTES,
    MAX_POINTS,
    MAX_WIDTH_M,
    MIN_WIDTH_M,
    Route,
    TrackSpec,
)
from inputcheck.files import read_text
from jitcore.arrays import Float64Array

CSV, GEOJSON = (".csv", ".tsv"), (".geojson", ".json")
USUAL_WIDTH_M = 12.0  # the middle of real circuits' 8 to 16
CLOSING_SPACINGS = 1.5  # ends this many of the points' spacings apart are a loop's
LONGEST_CHORD_M = 20.0  # of a straight between two bends, lest the curve through them bulge

Columns = dict[str, Float64Array]


def import_track(path: Path, scale: float, width_m: float | None) -> TrackSpec:
    """Read a file, at `scale` times its size. `width_m` becomes the road's mean width."""
    text = read_text(path, MAX_FILE_BYTES)
    try:
        is_csv = path.suffix.lower() in CSV
        columns = read_columns(text, width_m is not None) if is_csv else read_line(text)
        with np.errstate(over="ignore", invalid="ignore"):  # huge numbers fail the limits
            return TrackSpec(routes=(_route(columns, scale, width_m),), format_version=2)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _route(columns: Columns, scale: float, width_m: float | None) -> Route:
    plane = _metres(columns)
    if len(plane) > MAX_POINTS:
        raise ValueError(f"a line may have {MAX_POINTS:,} points, not {len(plane):,}")
    points = scale * np.column_stack([plane, columns.get("z", np.zeros(len(plane)))])
    if np.abs(points[:, :2]).max() > MAX_COORDINATE_M:  # such as a national grid's
        points[:, :2] -= points[0, :2].copy()
    length_m = _chords(points).sum()
    if not MIN_LENGTH_M <= length_m <= MAX_LENGTH_M:
        raise ValueError(
            f"the line is {length_m:,.1f} m long, and must be {MIN_LENGTH_M:.0f} to"
            f" {MAX_LENGTH_M:,.0f}; for other units than metres, or a model, give scale="
        )
    sides = _sides(columns, scale, width_m, len(points))
    table = _with_straights_held(_closed_if_a_loop(np.column_stack([points, sides])))
    return Route(
        points=tuple(map(tuple, table[:, :3].tolist())),
        width=tuple(map(tuple, table[:, 3:].tolist())),
        checkpoint_spacing=LOOP_SPACING_M,
    )


def _metres(columns: Columns) -> Float64Array:
    """(points, 2): east and north."""
    if "x" not in columns or "y" not in columns:
        return _projected(columns["lon"], columns["lat"])
    plane = np.column_stack([columns["x"], columns["y"]])
    extent, furthest = np.ptp(plane, axis=0).max(), np.abs(plane).max()
    if furthest <= 180 and 0 < extent < min(0.5, furthest / 3):  # half a degree is about 50 km
        raise ValueError(
            "x and y look like degrees, not metres; name them lon and lat in a first line"
        )
    return plane


def _projected(lon: Float64Array, lat: Float64Array) -> Float64Array:
    """True distances and directions from the first point."""
    from pyproj import Geod

    for point in np.flatnonzero((np.abs(lon) > 360) | (np.abs(lat) > 90))[:1]:
        raise ValueError(
            f"({lon[point]:g}, {lat[point]:g}) is not a longitude and a latitude;"
            " give metres as a CSV's x and y"
        )
    origin = np.full_like(lon, lon[0]), np.full_like(lat, lat[0])
    azimuth_deg, _, distance_m = Geod(ellps="WGS84").inv(*origin, lon, lat)
    azimuth = np.radians(azimuth_deg)
    return np.column_stack([distance_m * np.sin(azimuth), distance_m * np.cos(azimuth)])


def _sides(columns: Columns, scale: float, width_m: float | None, points: int) -> Float64Array:
    """(points, 2): the distance to the left edge, and to the right."""
    if ("left" in columns) != ("right" in columns):
        raise ValueError("it has a width to one side only; it needs both left and right")
    if "left" in columns:
        sides = scale * np.column_stack([columns["left"], columns["right"]])
    elif "width" in columns:
        sides = scale * np.column_stack([columns["width"], columns["width"]]) / 2
    else:
        return np.full((points, 2), (width_m or USUAL_WIDTH_M) / 2)
    for point in np.flatnonzero(sides.min(axis=1) < 0)[:1]:
        raise ValueError(f"point {point + 1} has a negative width")
    if width_m and sides.any():
        sides *= width_m / sides.sum(axis=1).mean()
    widths = sides.sum(axis=1).round(9)
    for point in np.flatnonzero(~((widths >= MIN_WIDTH_M) & (widths <= MAX_WIDTH_M)))[:1]:
        raise ValueError(
            f"the road is {widths[point]:.3g} m wide at point {point + 1}, and must be"
            f" {MIN_WIDTH_M} to {MAX_WIDTH_M}; give scale= for a model, or width="
        )
    return sides


def _chords(table: Float64Array) -> Float64Array:
    return np.asarray(np.hypot(*np.diff(table[:, :2], axis=0).T))


def _closed_if_a_loop(table: Float64Array) -> Float64Array:
    """Make the last row the first again, if the ends meet or are one step apart."""
    chords, gap = _chords(table), _chords(table[[-1, 0]])[0]
    if gap <= JOIN_M:
        return np.vstack([table[:-1], table[0]])
    # Points may be sparser around the ends, but an open road that ends in long straights is open.
    spacing = max(np.median(chords), min(chords[0], chords[-1], chords.sum() / 50))
    if gap > min(CLOSING_SPACINGS * spacing, 0.4 * chords.sum()):
        return table
    heading = table[1, :2] - table[0, :2]
    way_back = table[0, :2] - table[-1, :2]
    overshoots = way_back @ heading < -0.9 * gap * chords[0]  # a recording that ran past its start
    while overshoots and (table[0, :2] - table[-1, :2]) @ heading <= 0 and len(table) > 3:
        table = table[:-1]
    return np.vstack([table, table[0]])


def _with_straights_held(table: Float64Array) -> Float64Array:
    """Maps give a straight by its two ends, so add points along it."""
    chords = _chords(table)
    pieces = np.ceil(chords / max(LONGEST_CHORD_M, 2 * np.median(chords))).clip(1).astype(int)
    rows = np.r_[0, np.cumsum(pieces)]
    return np.column_stack([np.interp(np.arange(rows[-1] + 1), rows, x) for x in table.T])
