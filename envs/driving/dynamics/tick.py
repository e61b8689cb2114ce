"""The driving kernels: start an episode, and advance a batch by one tick."""

import math
from typing import NamedTuple

from envs.driving.dynamics.broadcasts import VALUES, sense_neighbours, sense_threats
from envs.driving.dynamics.contacts import move_world
from envs.driving.dynamics.crowds import list_near
from envs.driving.dynamics.following import follow_route
from envs.driving.dynamics.measures import summarise
from envs.driving.dynamics.motion import cap_speed, controls_of, place_traffic, set_forces, turn
from envs.driving.dynamics.scoring import RECOUNT_TICKS, is_new_collision, is_stuck, passes, score
from envs.driving.dynamics.sensors import Surroundings, look_ahead, look_closely, observe
from envs.driving.state import (
    CAR_RADIUS_M,
    HALF_LENGTH_M,
    HALF_WIDTH_M,
    SENSOR_RANGE_M,
    TICK_S,
    Cars,
    Driver,
    Gate,
    Kind,
    Rules,
    Scratch,
    Sensors,
    TrackArrays,
    TrackStack,
)
from envs.driving.track.grid import cell_at
from envs.simulation import Outcome, begin_episode, begin_step, end_step, is_running
from jitcore.arrays import Float32Array, Int64Array, UInt64Array
from jitcore.compiler import helper, one_type_kernel
from jitcore.memory import prefetch_item
from jitcore.rng import uniform

# At `noise` 1, the most by which a start is moved or turned, and traffic runs ahead of time.
START_NOISE_M, START_NOISE_RAD, TRAFFIC_NOISE_S = 0.5, math.radians(2), 3.0
STEER, MOVE, SCORE, SENSE = 1, 2, 4, 8  # the stages of a tick, as flags
EVERY_STAGE = STEER | MOVE | SCORE | SENSE
CACHED_TRACKS = 16  # with more in one batch, a step mostly waits for memory


class Batch(NamedTuple):
    """All the worlds of one simulation."""

    rules: Rules
    sensors: Sensors
    tracks: TrackStack
    cars: Cars
    out: Outcome
    scratch: Scratch


@one_type_kernel
def advance(
    batch: Batch, worlds: Int64Array, stages: int, actions: Float32Array, max_steps: int
) -> None:
    """Take some worlds through the `stages` of a tick. The fast engine does them all at once."""
    cars, out = batch.cars, batch.out
    is_scattered = stages & MOVE != 0 and len(batch.tracks.summary) > CACHED_TRACKS
    for i in range(len(worlds)):
        world = worlds[i]
        if is_scattered and world + 3 < len(cars.worlds):
            _prefetch(batch, world)
        if not (begin_step(out, world) if stages & STEER else is_running(out, world)):
            continue
        track = _track_of(batch, world)
        if stages & STEER:
            _steer(batch, track, world, actions)
        if stages & MOVE:
            move_world(track, cars.bodies[world], cars.drivers[world], batch.scratch)
        if stages & SCORE:
            _score(batch, track, world)
            end_step(out, world, max_steps)
        for car in range(cars.drivers.shape[1] if stages & SENSE else 0):
            if cars.drivers[world, car].acted:
                _report(batch, track, world, car)


@one_type_kernel
def start(batch: Batch, worlds: Int64Array, seeds: UInt64Array) -> None:
    """Begin an episode in each of `worlds`, on its given track. Its cars have yet to SENSE."""
    for i in range(len(worlds)):
        world = worlds[i]
        track = _track_of(batch, world)
        batch.cars.worlds[world].stream = seeds[i]
        begin_episode(batch.out, world)
        _line_up(batch.rules, track, batch.cars, world)
        _release_traffic(batch.rules, track, batch.cars, world)


@helper
def _track_of(batch: Batch, world: int) -> TrackArrays:
    tracks, row = batch.tracks, batch.cars.worlds[world].track
    return TrackArrays(
        tracks.summary[row],
        tracks.faces[row],
        tracks.fixtures[row],
        tracks.cells[row],
        tracks.nearby[row],
        tracks.stations[row],
        tracks.gates[row],
        tracks.lanes[row],
        tracks.starts[row],
    )


@helper
def _prefetch(batch: Batch, world: int) -> None:
    """A cell leads to a list, and that to faces. Fetch each for a world that is soon to step."""
    cars, drivers, active = batch.cars, batch.cars.drivers, batch.out.active
    third, second = _track_of(batch, world + 3), _track_of(batch, world + 2)
    first, listed = _track_of(batch, world + 1), -1
    prefetch_item(third.summary, 0)
    prefetch_item(third.lanes, 0)
    for i in range(drivers.shape[1]):
        if not (active[world + 1, i] | active[world + 2, i] | active[world + 3, i]):
            continue
        driver = drivers[world + 3, i]
        prefetch_item(third.cells, driver.cell)
        prefetch_item(third.gates, driver.first_gate + cars.checkpoints[world + 3, i])
        cell = second.cells[drivers[world + 2, i].cell]
        prefetch_item(second.nearby, cell.first)
        prefetch_item(second.stations, cell.station)
        prefetch_item(second.stations, cell.station + 1)
        cell = first.cells[drivers[world + 1, i].cell]
        if active[world + 1, i] and abs(int(cell.station) - listed) > 2:
            listed = int(cell.station)
            for entry in range(cell.first, cell.ahead):
                prefetch_item(first.faces, first.nearby[entry])


@helper
def _next_gate(track: TrackArrays, driver: Driver, passed: int) -> Gate:
    gate: Gate = track.gates[driver.first_gate + min(passed, driver.gates - 1)]
    return gate


@helper
def _line_up(rules: Rules, track: TrackArrays, cars: Cars, world: int) -> None:
    rng = cars.worlds[world]
    for i in range(cars.drivers.shape[1]):
        place, car, driver = track.starts[i], cars.bodies[world, i], cars.drivers[world, i]
        car.x, car.y, car.cos, car.sin = place.x, place.y, place.cos, place.sin
        car.vx = car.vy = car.spin = car.correction_x = car.correction_y = 0.0
        car.half_length, car.half_width = HALF_LENGTH_M, HALF_WIDTH_M
        car.mobility, car.present, car.touched = 1.0, True, Kind.NOTHING.value
        ahead = rules.noise * uniform(rng, -START_NOISE_M, START_NOISE_M)
        left = rules.noise * uniform(rng, -START_NOISE_M, START_NOISE_M)
        car.x += ahead * car.cos - left * car.sin
        car.y += ahead * car.sin + left * car.cos
        turn(car, rules.noise * uniform(rng, -START_NOISE_RAD, START_NOISE_RAD))

        cars.checkpoints[world, i] = cars.collisions[world, i] = 0
        cars.measures.finished[world, i], cars.measures.hit[world, i] = False, Kind.NOTHING.value
        driver.first_gate, driver.gates = place.first_gate, place.gates
        driver.first_station, driver.segments = place.first_station, place.segments
        driver.spacing, driver.is_loop, driver.along = place.spacing, place.is_loop, place.along
        follow_route(track, driver, car)
        driver.leg_start = driver.along
        driver.rest_x, driver.rest_y = car.x, car.y
        driver.still_ticks, driver.sliding_ticks, driver.clear_ticks = 0, 0, RECOUNT_TICKS
        driver.cell, driver.acted = cell_at(track, car.x, car.y), True
        driver.score = score(rules, car, driver, _next_gate(track, driver, 0), 0, 0)
    summarise(cars.measures, world, cars.drivers[world])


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
def _steer(batch: Batch, track: TrackArrays, world: int, actions: Float32Array) -> None:
    cars = batch.cars
    for i in range(cars.drivers.shape[1]):
        car, driver = cars.bodies[world, i], cars.drivers[world, i]
        driver.from_x, driver.from_y, car.touched = car.x, car.y, Kind.NOTHING.value
        driver.acted = batch.out.active[world, i]
        if driver.acted and batch.rules.discrete_actions:
            steer, pedal = controls_of(int(actions[world, i, 0]))
        elif driver.acted:
            steer, pedal = float(actions[world, i, 0]), float(actions[world, i, 1])
        elif car.mobility > 0:  # left standing, with its brakes on
            steer, pedal = 0.0, -1.0
        else:
            driver.ax = driver.ay = driver.angular_acceleration = 0.0
            continue
        set_forces(track, car, driver, steer, pedal)


@helper
def _score(batch: Batch, track: TrackArrays, world: int) -> None:
    cars = batch.cars
    _place_all_traffic(track, cars, world, batch.out.steps[world] + 1)
    has_news = False
    for i in range(cars.drivers.shape[1]):
        car, driver = cars.bodies[world, i], cars.drivers[world, i]
        if car.mobility > 0:
            cap_speed(car)
            driver.cell = cell_at(track, car.x, car.y)
        if driver.acted:
            _judge(batch, track, world, i)
            has_news |= _note_events(batch, world, i)
    if has_news:
        summarise(cars.measures, world, cars.drivers[world])
    if not cars.measures.finish_rate[world]:
        cars.measures.seconds[world] = (batch.out.steps[world] + 1) * TICK_S


@helper
def _judge(batch: Batch, track: TrackArrays, world: int, i: int) -> None:
    rules, cars, out = batch.rules, batch.cars, batch.out
    car, driver = cars.bodies[world, i], cars.drivers[world, i]
    gate = _next_gate(track, driver, cars.checkpoints[world, i])
    if passes(gate, driver, car):
        cars.checkpoints[world, i] += 1
        driver.leg_start = gate.along
    if rules.follows_road:
        follow_route(track, driver, car)
    cars.collisions[world, i] += is_new_collision(driver, car)
    passed, collisions = cars.checkpoints[world, i], cars.collisions[world, i]

    total = score(rules, car, driver, _next_gate(track, driver, passed), passed, collisions)
    out.rewards[world, i], driver.score = total - driver.score, total

    finished, stopped = passed == driver.gates, rules.stop_on_collision and car.touched > 0
    if finished or stopped or is_stuck(rules, driver, car):
        out.active[world, i], car.present = False, not finished
        car.vx = car.vy = car.spin = 0.0
        if finished or rules.stop_on_collision:
            car.mobility = 0.0


@helper
def _note_events(batch: Batch, world: int, i: int) -> bool:
    """Record it if a car has just finished or had its first collision, and say whether it has."""
    measures, car = batch.cars.measures, batch.cars.bodies[world, i]
    crashes = car.touched > 0 and measures.hit[world, i] == Kind.NOTHING
    if crashes:
        measures.hit[world, i] = car.touched
    if not car.present:
        measures.finished[world, i] = True
        batch.cars.drivers[world, i].finish_ticks = batch.out.steps[world] + 1
    return bool(crashes or not car.present)


@helper
def _report(batch: Batch, track: TrackArrays, world: int, i: int) -> None:
    """Write a car's observation and info."""
    cars = batch.cars
    car, driver = cars.bodies[world, i], cars.drivers[world, i]
    bodies, near, ranks = cars.bodies[world], batch.scratch.near[i], batch.scratch.ranks
    near = near[: list_near(bodies, i, 0, SENSOR_RANGE_M + CAR_RADIUS_M, near)]
    around = Surroundings(track, track.cells[driver.cell], bodies, cars.drivers.shape[1], near)
    gate = _next_gate(track, driver, cars.checkpoints[world, i])
    rules, sensors, observation = batch.rules, batch.sensors, batch.out.observations[world, i]
    observe(rules, sensors.fans, around, car, gate, observation)
    written = rules.sensors * (1 + rules.typed_sensors) + 2
    look_closely(observation[: rules.sensors], sensors.close_ranges, observation[written:])
    written += rules.sensors * len(sensors.close_ranges)
    look_ahead(track, driver, car, sensors.lookahead, observation[written:])
    written += len(sensors.lookahead)
    if sensors.neighbours:
        sense_neighbours(car, around, sensors.neighbours, ranks, observation[written:])
    written += VALUES * sensors.neighbours
    if sensors.threats:
        sense_threats(car, around, sensors.threats, ranks, observation[written:])
    cars.speed[world, i] = math.sqrt(car.vx * car.vx + car.vy * car.vy)
    cars.position[world, i, 0], cars.position[world, i, 1] = car.x, car.y
