"""The driving kernels: start an episode, and advance a batch by one tick."""

import math

from envs.driving.dynamics.contacts import move_world
from envs.driving.dynamics.motion import cap_speed, place_traffic, set_forces, turn
from envs.driving.dynamics.scoring import RECOUNT_TICKS, is_new_collision, is_stuck, passes, score
from envs.driving.dynamics.sensors import observe
from envs.driving.state import (
    CHECKPOINTS,
    HALF_LENGTH_M,
    HALF_WIDTH_M,
    TICK_S,
    Cars,
    Gate,
    Rules,
    TrackArrays,
    TrackStack,
)
from envs.driving.track.grid import cell_at
from envs.simulation import Outcome, begin_episode, begin_step, end_step, is_running
from jitcore.arrays import Array
from jitcore.compiler import helper, kernel, one_type_kernel
from jitcore.rng import uniform

# At `noise` 1, the most by which a start is moved or turned, and traffic runs ahead of time.
START_NOISE_M, START_NOISE_RAD, TRAFFIC_NOISE_S = 0.5, math.radians(2), 3.0


@one_type_kernel
def advance(
    rules: Rules, fans: Array, tracks: TrackStack, cars: Cars, out: Outcome,
    actions: Array, max_steps: int,
) -> None:  # fmt: skip
    """One tick of the fast engine."""
    for world in range(len(cars.worlds)):
        if begin_step(out, world):
            track = _track_of(tracks, cars, world)
            _steer(track, cars, out, world, actions)
            move_world(track, cars.bodies[world], cars.drivers[world])
            _conclude(rules, fans, track, cars, out, world, max_steps)


@one_type_kernel
def before_moving(tracks: TrackStack, cars: Cars, out: Outcome, actions: Array) -> None:
    """The part of `advance` before the move, for an engine that runs outside the kernel."""
    for world in range(len(cars.worlds)):
        if begin_step(out, world):
            _steer(_track_of(tracks, cars, world), cars, out, world, actions)


@one_type_kernel
def after_moving(
    rules: Rules, fans: Array, tracks: TrackStack, cars: Cars, out: Outcome, max_steps: int
) -> None:
    """The part of `advance` after the move."""
    for world in range(len(cars.worlds)):
        if is_running(out, world):
            _conclude(rules, fans, _track_of(tracks, cars, world), cars, out, world, max_steps)


@kernel
def start(
    rules: Rules,
    fans: Array,
    tracks: TrackStack,
    cars: Cars,
    out: Outcome,
    worlds: Array,
    seeds: Array,
) -> None:
    for i in range(len(worlds)):
        world = worlds[i]
        track = _track_of(tracks, cars, world)
        cars.worlds[world].stream = seeds[i]
        begin_episode(out, world)
        _line_up(rules, track, cars, world)
        _release_traffic(rules, track, cars, world)
        for car in range(cars.drivers.shape[1]):
            _report(rules, fans, track, cars, out, world, car)


@helper
def _track_of(tracks: TrackStack, cars: Cars, world: int) -> TrackArrays:
    row = cars.worlds[world].track
    return TrackArrays(
        tracks.summary[row], tracks.faces[row], tracks.fixtures[row], tracks.cells[row],
        tracks.nearby[row], tracks.stations[row], tracks.gates[row], tracks.lanes[row],
        tracks.starts[row],
    )  # fmt: skip


@helper
def _next_gate(track: TrackArrays, cars: Cars, world: int, car: int) -> Gate:
    passed = min(cars.checkpoints[world, car], CHECKPOINTS - 1)
    gate: Gate = track.gates[cars.drivers[world, car].route * CHECKPOINTS + passed]
    return gate


@helper
def _line_up(rules: Rules, track: TrackArrays, cars: Cars, world: int) -> None:
    rng, count = cars.worlds[world], cars.drivers.shape[1]
    for i in range(count):
        cars.bodies[world, i] = track.starts[i]
        car, driver = cars.bodies[world, i], cars.drivers[world, i]
        ahead = rules.noise * uniform(rng, -START_NOISE_M, START_NOISE_M)
        left = rules.noise * uniform(rng, -START_NOISE_M, START_NOISE_M)
        car.x += ahead * car.cos - left * car.sin
        car.y += ahead * car.sin + left * car.cos
        turn(car, rules.noise * uniform(rng, -START_NOISE_RAD, START_NOISE_RAD))
        cars.checkpoints[world, i] = cars.collisions[world, i] = 0
        driver.route = i * (len(track.gates) // CHECKPOINTS) // count
        driver.rest_x, driver.rest_y = car.x, car.y
        driver.still_ticks, driver.sliding_ticks, driver.clear_ticks = 0, 0, RECOUNT_TICKS
        driver.cell = cell_at(track, car.x, car.y)
        driver.score = score(rules, car, _next_gate(track, cars, world, i), 0, 0)


@helper
def _release_traffic(rules: Rules, track: TrackArrays, cars: Cars, world: int) -> None:
    for i in range(len(track.lanes)):
        vehicle = cars.bodies[world, cars.drivers.shape[1] + i]
        vehicle.half_length, vehicle.half_width = HALF_LENGTH_M, HALF_WIDTH_M
        cars.head_starts[world, i] = rules.noise * uniform(cars.worlds[world], 0.0, TRAFFIC_NOISE_S)
    _place_all_traffic(track, cars, world, 0)


@helper
def _place_all_traffic(track: TrackArrays, cars: Cars, world: int, ticks: int) -> None:
    for i in range(len(track.lanes)):
        vehicle = cars.bodies[world, cars.drivers.shape[1] + i]
        place_traffic(track, track.lanes[i], vehicle, ticks * TICK_S + cars.head_starts[world, i])


@helper
def _steer(track: TrackArrays, cars: Cars, out: Outcome, world: int, actions: Array) -> None:
    for i in range(cars.drivers.shape[1]):
        car, driver = cars.bodies[world, i], cars.drivers[world, i]
        driver.from_x, driver.from_y, car.touched = car.x, car.y, False
        driver.acted = out.active[world, i]
        if driver.acted:
            steer, pedal = float(actions[world, i, 0]), float(actions[world, i, 1])
        elif car.mobility > 0:  # left standing, with its brakes on
            steer, pedal = 0.0, -1.0
        else:
            driver.ax = driver.ay = driver.angular_acceleration = 0.0
            continue
        set_forces(track, car, driver, steer, pedal)


@helper
def _conclude(
    rules: Rules,
    fans: Array,
    track: TrackArrays,
    cars: Cars,
    out: Outcome,
    world: int,
    max_steps: int,
) -> None:
    """Score and sense after a move."""
    _place_all_traffic(track, cars, world, out.steps[world] + 1)
    for i in range(cars.drivers.shape[1]):
        car, driver = cars.bodies[world, i], cars.drivers[world, i]
        if car.mobility > 0:
            cap_speed(car)
            driver.cell = cell_at(track, car.x, car.y)
        if driver.acted:
            _judge(rules, track, cars, out, world, i)
    for i in range(cars.drivers.shape[1]):
        if cars.drivers[world, i].acted:
            _report(rules, fans, track, cars, out, world, i)
    end_step(out, world, max_steps)


@helper
def _judge(rules: Rules, track: TrackArrays, cars: Cars, out: Outcome, world: int, i: int) -> None:
    car, driver = cars.bodies[world, i], cars.drivers[world, i]
    cars.checkpoints[world, i] += passes(_next_gate(track, cars, world, i), driver, car)
    cars.collisions[world, i] += is_new_collision(driver, car)
    passed, collisions = cars.checkpoints[world, i], cars.collisions[world, i]

    total = score(rules, car, _next_gate(track, cars, world, i), passed, collisions)
    out.rewards[world, i], driver.score = total - driver.score, total

    finished, stopped = passed == CHECKPOINTS, rules.stop_on_collision and car.touched
    if finished or stopped or is_stuck(rules, driver, car):
        out.active[world, i], car.present = False, not finished
        car.vx = car.vy = car.spin = 0.0
        if finished or rules.stop_on_collision:
            car.mobility = 0.0


@helper
def _report(
    rules: Rules, fans: Array, track: TrackArrays, cars: Cars, out: Outcome, world: int, i: int
) -> None:
    car, cell = cars.bodies[world, i], track.cells[cars.drivers[world, i].cell]
    gate, observation = _next_gate(track, cars, world, i), out.observations[world, i]
    observe(
        rules, fans, track, cell, cars.bodies[world], cars.drivers.shape[1], i, gate, observation
    )
    cars.speed[world, i] = math.sqrt(car.vx * car.vx + car.vy * car.vy)
    cars.position[world, i, 0], cars.position[world, i, 1] = car.x, car.y
