"""Checkpoints, collisions and the thesis's fitness (equation 3.2)."""

import math

from envs.driving.state import TICK_S, Body, Driver, Gate, Rules
from jitcore.compiler import helper

COLLISION_FACTOR = 0.9  # thesis 3.2.1
RECOUNT_TICKS = round(1 / TICK_S)  # one scrape is one collision, but riding a wall is many
SLIDING_MPS = 2.0
STUCK_RADIUS_M = 0.5


@helper
def passes(gate: Gate, driver: Driver, car: Body) -> bool:
    """Whether this tick's move crossed the gate, forwards and between its ends."""
    before = (driver.from_x - gate.x) * gate.cos + (driver.from_y - gate.y) * gate.sin
    after = (car.x - gate.x) * gate.cos + (car.y - gate.y) * gate.sin
    if not before < 0 <= after:
        return False
    share = after / (after - before)
    x, y = car.x + share * (driver.from_x - car.x), car.y + share * (driver.from_y - car.y)
    return -gate.right <= (y - gate.y) * gate.cos - (x - gate.x) * gate.sin <= gate.left


@helper
def is_new_collision(driver: Driver, car: Body) -> bool:
    """Count a touch after a second clear, and again for each second of sliding."""
    if not car.touched:
        driver.clear_ticks += 1
        return False
    driver.sliding_ticks += car.vx * car.vx + car.vy * car.vy > SLIDING_MPS**2
    counts = max(driver.clear_ticks, driver.sliding_ticks) >= RECOUNT_TICKS
    driver.clear_ticks = 0
    if counts:
        driver.sliding_ticks = 0
    return counts


@helper
def is_stuck(rules: Rules, driver: Driver, car: Body) -> bool:
    """Count a tick, and say whether the car has now stood still for too long."""
    driver.still_ticks += 1
    if (car.x - driver.rest_x) ** 2 + (car.y - driver.rest_y) ** 2 > STUCK_RADIUS_M**2:
        driver.rest_x, driver.rest_y, driver.still_ticks = car.x, car.y, 0
    return 0 < rules.stuck_ticks <= driver.still_ticks


@helper
def score(rules: Rules, car: Body, driver: Driver, gate: Gate, passed: int, hits: int) -> float:
    """A car's score, having `passed` some of its gates, with `hits` collisions.

    The dense form adds the share of the way to its next `gate`.
    """
    progress = float(passed)
    if rules.dense_reward and passed < driver.gates:
        if rules.is_classic:
            progress += 1 - math.sqrt((gate.x - car.x) ** 2 + (gate.y - car.y) ** 2) / gate.gap
        else:
            progress += min((driver.along - driver.leg_start) / (gate.along - driver.leg_start), 1)
    if hits and progress > 0:
        factor = 1.0 if rules.stop_on_collision else COLLISION_FACTOR
        progress *= (factor * (1 - rules.crash_cost)) ** hits
    return progress / driver.gates
