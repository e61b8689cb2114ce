"""What more cores give: two against one, and how much of a generation they cannot share."""

import math
from collections.abc import Iterator
from unittest.mock import patch

from benchmarks.timing import Row
from benchmarks.training import LANDSCAPE, TRACK1, time_in, timed_run
from envs.driving.dynamics import tick
from hyperneat.networks import batch
from trainers.rollouts import evaluator

MANY_CORES, EPISODES = 16, 3


def _generation(population: int, generations: int) -> tuple[float, float]:
    """The seconds of a NEAT generation on one core, and those of them that are free of the GIL."""
    with time_in(tick, "advance") as moves, time_in(batch, "_run") as thoughts:
        seconds, _ = timed_run(TRACK1, warm=False, population=population, generations=generations)
    return seconds / generations, (sum(moves) + sum(thoughts)) / generations


def parallel() -> Iterator[Row]:
    for what, env, settings in (
        ("trainers.neat on Track1", TRACK1, {}),
        ("trainers.neat, general", "CollectiveDrive-Random", {"preset": "general"}),
        ("trainers.cmaes on Track1", TRACK1, {"trainer": "cmaes"}),
        ("trainers.mapelites on Track1", TRACK1, {"trainer": "mapelites"}),
        ("trainers.hyperneat", LANDSCAPE, {"trainer": "hyperneat"}),
    ):
        one, two = (timed_run(env, workers, **settings)[0] for workers in (1, 2))
        yield Row(f"{what}, a default run on 2 cores", two, "s", "ours on 1 core", one)

    for population, generations in (100, 50), (1000, 20):
        what = f"NEAT on Track1, {population:,} genomes"
        whole, free = _generation(population, generations)
        yield Row(f"{what}, serial or holding the GIL", 100 * (1 - free / whole), "%")
        # Each thread has a batch of its own, and each batch its own Python at every step.
        worlds = max(math.ceil(population * EPISODES / MANY_CORES), evaluator.LEAST_WORLDS_A_THREAD)
        threads = math.ceil(population * EPISODES / worlds)
        with patch.object(evaluator, "NATIVE_WORLDS", worlds):
            split, free = _generation(population, generations)
        what += f", a generation on {MANY_CORES} cores, by Amdahl's law"
        yield Row(what, split - free + free / threads, "s", "ours on 1 core", whole)
