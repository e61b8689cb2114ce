"""A whole world as one vector, for a centralised critic."""

from envs.driving.state import Cars
from jitcore.arrays import Float32Array, Int64Array
from jitcore.compiler import kernel

VEHICLE_VALUES = 7  # x, y, cos, sin, vx, vy, and whether it is present
UNIT_M, UNIT_MPS = 1000.0, 40.0  # the sizes that map to 1
STATE_LIMIT = 200.0  # twice as far as a track's points may lie


@kernel
def write_states(cars: Cars, steps: Int64Array, max_steps: int, states: Float32Array) -> None:
    """Fill a row a world: its vehicles, its cars' shares of checkpoints, and the time used."""
    vehicles = cars.bodies.shape[1]
    for world in range(len(states)):
        for i in range(vehicles):
            body, own = cars.bodies[world, i], states[world, i * VEHICLE_VALUES :]
            own[0], own[1] = body.x / UNIT_M, body.y / UNIT_M
            own[2], own[3] = body.cos, body.sin
            own[4], own[5], own[6] = body.vx / UNIT_MPS, body.vy / UNIT_MPS, 1
            for k in range(0 if body.present else VEHICLE_VALUES):
                own[k] = 0
        for i in range(cars.drivers.shape[1]):
            share = cars.checkpoints[world, i] / max(cars.drivers[world, i].gates, 1)
            states[world, vehicles * VEHICLE_VALUES + i] = share
        states[world, -1] = min(steps[world] / max_steps, 1)
