"""How far along its route a car is, and where that route leads."""

import math

from envs.driving.state import Body, Driver, Station, TrackArrays
from jitcore.compiler import helper

_MOST_SEGMENTS = 4  # passed in a tick; a car needs more than one only on the inside of a bend


@helper
def _locate(driver: Driver, along_m: float) -> tuple[int, float]:
    """The segment at a place on a route, and the share of it; past an open end, more than all."""
    steps = along_m / driver.spacing
    if driver.is_loop:
        steps -= math.floor(steps / driver.segments) * driver.segments
    segment = min(max(int(steps), 0), driver.segments - 1)
    return segment, steps - segment


@helper
def _past(station: Station, car: Body) -> float:
    return (car.x - station.x) * station.cos + (car.y - station.y) * station.sin


@helper
def follow_route(track: TrackArrays, driver: Driver, car: Body) -> None:
    """Bring `driver.along` up to the car. It moves by small steps, so no crossing misleads it."""
    segment, share = _locate(driver, driver.along)
    moved, last = -share, driver.segments - 1
    for _ in range(_MOST_SEGMENTS):
        behind = _past(track.stations[driver.first_station + segment], car)
        ahead = _past(track.stations[driver.first_station + segment + 1], car)
        if ahead >= 0 and (driver.is_loop or segment < last):
            segment, moved = segment + 1 if segment < last else 0, moved + 1
        elif ahead >= 0:
            moved += 1 + ahead / driver.spacing
            break
        elif behind < 0 and (driver.is_loop or segment > 0):
            segment, moved = segment - 1 if segment > 0 else last, moved - 1
        else:
            moved += behind / (driver.spacing if behind < 0 else behind - ahead)
            break
    driver.along += moved * driver.spacing


@helper
def point_ahead(track: TrackArrays, driver: Driver, distance_m: float) -> tuple[float, float]:
    """The point of the centre line that is this far down the route from a car."""
    segment, share = _locate(driver, driver.along + distance_m)
    a = track.stations[driver.first_station + segment]
    b = track.stations[driver.first_station + segment + 1]
    return a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)
