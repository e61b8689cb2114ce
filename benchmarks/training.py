"""Both trainers, evaluation and start-up."""

import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import neat
import numpy as np

from benchmarks import baselines
from benchmarks.timing import Row, cores, in_fresh_process, rate
from envs.driving.track import generators
from trainers import loop, score, train
from trainers.optimisers.neat.breeder import Breeder
from trainers.optimisers.neat.config import build_config
from trainers.runs.history import read_table
from trainers.settings import resolve

TRACK1, LANDSCAPE = "CollectiveDrive-Track1", "RiverCrossing-Landscape"


def timed_run(env: str, workers: int = 1, warm: bool = True, **settings: Any) -> tuple[float, Any]:
    """The wall seconds of a whole run, its files and checkpoints included, and its history."""
    settings = {"champion": "last", "workers": workers} | settings
    if warm:
        train(env, **settings | {"generations": 1, "population": 10})
    with tempfile.TemporaryDirectory() as folder, cores(workers):
        began = time.perf_counter()
        train(env, out=folder, **settings)
        return time.perf_counter() - began, read_table(Path(folder, "history.csv"))


@contextmanager
def time_in(owner: Any, name: str) -> Iterator[list[float]]:
    """Collect the seconds of each call to a function."""
    function, spent = getattr(owner, name), []

    def timed(*arguments: Any) -> Any:
        began = time.perf_counter()
        result = function(*arguments)
        spent.append(time.perf_counter() - began)
        return result

    with patch.object(owner, name, timed):
        yield spent


def neat_training() -> Iterator[Row]:
    plain = baselines.plain()
    generations = "plain stack", 1 / plain["cpu_s_per_generation"]
    with time_in(loop._Run, "save") as saves:
        runs = [timed_run(TRACK1, episodes=1, seed=seed) for seed in range(3)]
    seconds, steps = sum(s for s, _ in runs), sum(h["agent_steps"].sum() for _, h in runs)
    what = "NEAT on Track1, 100 x 100 generations"
    yield Row(what, 300 / seconds, "generations/s", *generations)
    yield Row(
        what, steps / seconds, "car-steps/s", "plain stack", plain["training_car_steps_per_s"]
    )
    yield Row(
        "A checkpoint of that run", 1000 * max(saves), "ms", "neat-python's", _their_checkpoint()
    )
    for search in ("objective", "novelty", "hybrid"):
        seconds, _ = timed_run(TRACK1, preset="thesis", search=search)
        yield Row(f"NEAT, thesis preset, {search}", 100 / seconds, "generations/s", *generations)
    yield _novelty_overhead()
    large = {"episodes": 1, "population": 1000, "generations": 40}
    one, two = (40_000 / timed_run(TRACK1, workers, **large)[0] for workers in (1, 2))
    what = "NEAT on Track1, 1,000 x 40"
    yield Row(f"{what}, 1 core", one, "evaluations/s", generations[0], 100 * generations[1])
    yield Row(f"{what}, 2 cores", two, "evaluations/s", "ours on 1 core", one)

    with time_in(generators, "build_track") as builds:
        timed_run("CollectiveDrive-Random", generations=40)
    yield Row("Building tracks in a Random run", sum(builds), "s")
    value = rate(_breeding(), 2)
    yield Row(
        "Breeding 1,000 genomes", value, "generations/s", "neat-python alone", rate(_theirs(), 2)
    )

    settings: dict[str, Any] = {"target": 475, "champion": "validated"}
    ours = sum(timed_run("CartPole-v1", seed=seed, **settings)[0] for seed in range(5)) / 5
    theirs = sum(baselines.ordinary_cartpole(seed, 475) for seed in range(5)) / 5
    yield Row("Solving CartPole, mean of 5 seeds", ours, "s", "ordinary neat-python script", theirs)
    value = rate(lambda: len(score("driving", TRACK1, episodes=1000, workers=1).returns))
    yield Row("Evaluating on Track1", value, "episodes/s", generations[0], 100 * generations[1])


def _novelty_overhead() -> Row:
    """Hybrid search with rho = 1 breeds much as objective search does, but pays for novelty."""
    searches: tuple[dict[str, Any], ...] = {"search": "hybrid", "rho": 1.0}, {}
    seconds, steps = np.zeros(2), np.zeros(2)
    for seed in range(5):
        for i, settings in enumerate(searches):  # in turn, as the machine's speed drifts
            spent, history = timed_run(TRACK1, preset="thesis", seed=seed, **settings)
            seconds[i], steps[i] = seconds[i] + spent, steps[i] + history["agent_steps"].sum()
    ours, theirs = 1e9 * seconds / steps
    return Row("A car-step of a run that scores novelty", ours, "ns", "objective search", theirs)


def _breeding() -> Callable[[], float]:
    settings = resolve("neat", TRACK1)
    breeder = Breeder(build_config(settings.breeding, settings.neat, 1000, 7, 2), 0, [])
    generations, rng = iter(range(10**9)), np.random.default_rng(0)

    def work() -> float:
        breeder.tell(rng.random(1000).tolist(), generation := next(generations))
        breeder.breed(generation)
        return 1

    return work


def _at_random(genomes: Any, config: Any) -> None:
    for _, genome in genomes:
        genome.fitness = random.random()


def _theirs() -> Callable[[], float]:
    population = neat.Population(baselines.ordinary_config(7, 2, 1000))
    return lambda: bool(population.run(_at_random, 1))


def _their_checkpoint() -> float:
    population = neat.Population(baselines.ordinary_config(7, 2, 100))
    population.run(_at_random, 10)
    with tempfile.TemporaryDirectory() as folder:
        saver, began = neat.Checkpointer(1, filename_prefix=f"{folder}/"), time.perf_counter()
        saver.save_checkpoint(population.config, population.population, population.species, 1)
        return 1000 * (time.perf_counter() - began)


def hyperneat_training() -> Iterator[Row]:
    paper: dict[str, Any] = {"trainer": "hyperneat", "preset": "paper", "generations": 20}
    for search in ("objective", "novelty", "hybrid"):
        seconds, _ = timed_run(LANDSCAPE, search=search, behaviour="location", **paper)
        yield Row(f"A paper generation, first 20, {search}", seconds / 20, "s")
    seconds, _ = timed_run(LANDSCAPE, 2, **paper)
    yield Row("A paper generation, first 20, 2 cores", seconds / 20, "s")
    seconds, history = timed_run(LANDSCAPE, 2, **paper | {"generations": 200})
    yield Row("A whole paper run, 2 cores", seconds, "s")
    yield Row("A paper generation, last 20, 2 cores", history["seconds"][-20:].mean(), "s")
    value = rate(lambda: len(score("river", episodes=5000, workers=1).returns))
    yield Row("Evaluating a substrate", value, "ladders/s")


def commands() -> Iterator[Row]:
    def seconds(*arguments: str) -> float:
        return in_fresh_process(*arguments, repeats=5)[0]

    gymnasium = "import gymnasium", seconds("-c", "import gymnasium")
    for module in ("trainers.neat", "trainers.hyperneat", "trainers.evaluate", "envs"):
        yield Row(f"{module} --help", seconds("-m", module, "--help"), "s", *gymnasium)
    both = "import gymnasium, numba", seconds("-c", "import gymnasium, numba")
    for name in (TRACK1, "RiverCrossing"):
        script = f"import gymnasium as g; e = g.make('envs:{name}'); e.reset()"
        script += "; e.step(e.action_space.sample())"
        yield Row(f"First step of {name}", seconds("-c", script), "s", *both)
    for module, env in ("trainers.neat", TRACK1), ("trainers.hyperneat", LANDSCAPE):
        with (
            tempfile.TemporaryDirectory() as folder,
            patch.dict(os.environ, NUMBA_CACHE_DIR=folder),
        ):
            line = "-m", module, "--env", env, "--generations", "1", "--champion", "last", "--out"
            first, again = (in_fresh_process(*line, f"{folder}/{i}")[0] for i in range(2))
        yield Row(f"Compiling at the first use of {module}", first - again, "s")
    for what, line in (
        ("trainers.neat on Track1, defaults", f"trainers.neat --env {TRACK1}"),
        (
            "trainers.hyperneat, paper, 20 generations",
            f"trainers.hyperneat --env {LANDSCAPE} --preset paper --generations 20",
        ),
    ):
        with tempfile.TemporaryDirectory() as folder:
            spent, megabytes = in_fresh_process("-m", *line.split(), "--out", folder)
        yield Row(what, spent, "s")
        yield Row(what, megabytes, "MB")
