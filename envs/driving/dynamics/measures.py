"""Who finished, who crashed into what, and how long it took."""

import numpy as np

from envs.driving.state import TICK_S, Kind, Measures
from jitcore.arrays import RecordArray
from jitcore.compiler import helper

PER_CAR = ("finished", "crashed", "hit")  # the fields of `Measures` with a value for each


def empty_measures(worlds: int, cars: int) -> Measures:
    """Before any episode."""
    each_car = [np.zeros((worlds, cars), kind) for kind in (bool, bool, np.int32)]
    return Measures._make(each_car + [np.zeros(worlds) for _ in Measures._fields[len(PER_CAR) :]])


@helper
def summarise(measures: Measures, world: int, drivers: RecordArray) -> None:
    """Work out a world's rates from its cars', and its time if any has finished."""
    cars, finishers, ticks = len(drivers), 0, 0
    walls = obstacles = traffic = others = 0
    for car in range(cars):
        if measures.finished[world, car]:
            finishers, ticks = finishers + 1, ticks + drivers[car].finish_ticks
        hit = measures.hit[world, car]
        measures.crashed[world, car] = hit != Kind.NOTHING
        walls, obstacles = walls + (hit == Kind.WALL), obstacles + (hit == Kind.OBSTACLE)
        traffic, others = traffic + (hit == Kind.TRAFFIC), others + (hit == Kind.CAR)
    measures.finish_rate[world] = finishers / cars
    measures.crash_rate[world] = (walls + obstacles + traffic + others) / cars
    measures.hit_wall[world], measures.hit_obstacle[world] = walls / cars, obstacles / cars
    measures.hit_traffic[world], measures.hit_car[world] = traffic / cars, others / cars
    measures.seconds[world] = ticks * TICK_S / max(finishers, 1)
