"""Noisy sensors. It is a kernel apart, so that only those who ask for it compile it."""

from envs.driving.state import Cars
from jitcore.arrays import Float32Array, Int64Array
from jitcore.compiler import one_type_kernel
from jitcore.rng import uniform


@one_type_kernel
def blur(
    cars: Cars, observations: Float32Array, worlds: Int64Array, wedges: Int64Array, most: float
) -> None:
    """Move each fresh reading of the `wedges` by up to `most`, within 0 to 1."""
    for world in worlds:
        for car in range(cars.drivers.shape[1]):
            if not cars.drivers[world, car].acted:
                continue
            for column in wedges:
                error = uniform(cars.worlds[world], -most, most)
                observations[world, car, column] = min(
                    max(observations[world, car, column] + error, 0.0), 1.0
                )
