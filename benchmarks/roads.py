"""Circuits and junctions, through each interface."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo

from benchmarks import baselines
from benchmarks.environments import CAR_STEPS
from benchmarks.timing import Row

CUSTOM, JUNCTION, WORLDS = "CollectiveDrive-Custom", "CollectiveDrive-Junction", 1024
SENSORS = {"lookahead": [12]}


def _drive(observations: Any, bearing: int) -> Any:
    """Keep right of one of the bearings, and slow for whatever is close ahead."""
    steer, pedal = observations[:, bearing] - 0.05, 4 - 10 * observations[:, 6]
    return np.column_stack([4 * steer, pedal - 4 * observations[:, 2] ** 4])


def stepping(name: str, view: str, steps: int = 300, **arguments: Any) -> float:
    """Acting cars' steps over the time spent in `step`, on tracks that are already built."""
    arguments = SENSORS | arguments
    bearing = 7 if arguments["lookahead"] else 5  # of the road, or else of the next checkpoint
    if view == "zoo":
        env = pettingzoo.make("parallel", name, **arguments)
    elif view == "gym":
        env = gym.make(name, **arguments)
    else:
        env = gym.make_vec(name, WORLDS, autoreset_mode="Disabled", **arguments)
    values, spent, acted, seed = len(env.metadata["observation_names"]), 0.0, 0, 0
    while spent < 1.5:
        (observation, info), seed = env.reset(seed=seed), seed + 1
        for step in range(steps):
            if view == "zoo":
                seen = np.reshape([observation[car] for car in env.agents], (-1, values))
                actions, count = (
                    dict(zip(env.agents, _drive(seen, bearing), strict=True)),
                    len(seen),
                )
            else:
                seen = observation.reshape(-1, values)
                actions = _drive(seen, bearing).reshape(env.action_space.shape)
                count = (info["active"] & ~info["truncations"]).sum()
            if not count:
                break
            began = time.perf_counter()
            observation, *_, info = env.step(actions)
            if step:  # the very first may load a kernel
                spent, acted = spent + time.perf_counter() - began, acted + count
    return acted / spent


def _save_circuit(path: Path) -> None:
    """A 7 km circuit, in the form in which real ones are published."""
    env = gym.make("CollectiveDrive-Circuit", length=7000)
    env.reset(seed=0)
    stations = env.unwrapped.simulation.track(0).lines[0].stations[:-1]
    np.savetxt(path, stations[["x", "y", "right", "left"]].tolist(), "%.4f", ",")


def roads() -> Iterator[Row]:
    plain = "plain stack, simulation", baselines.plain()["simulation_car_steps_per_s"]
    with tempfile.TemporaryDirectory() as folder:
        _save_circuit(track := Path(folder, "circuit.csv"))
        began = time.perf_counter()
        gym.make(CUSTOM, track=track)
        yield Row("Loading a 7 km circuit from CSV", time.perf_counter() - began, "s")
        track1 = "Track1", stepping("CollectiveDrive-Track1", "batch")
        value = stepping(CUSTOM, "batch", track=track)
        yield Row(f"That circuit, batch of {WORLDS:,}", value, CAR_STEPS, *track1)
        yield Row("That circuit, gym.make", stepping(CUSTOM, "gym", track=track), CAR_STEPS, *plain)

    crowd = {"cars": 4, "threats": 2, "levels": 32}
    what = "Junction, 16 cars, threats=2, levels=32"
    vmas = "VMAS navigation, 1,024", baselines.vmas()
    value = stepping(JUNCTION, "batch", 150, lookahead=False, **crowd)
    yield Row(f"{what}, batch of {WORLDS:,}", value, CAR_STEPS, *vmas)
    what += ", lookahead"
    yield Row(
        f"{what}, batch of {WORLDS:,}", stepping(JUNCTION, "batch", 150, **crowd), CAR_STEPS, *vmas
    )
    yield Row(f"{what}, gym.make", stepping(JUNCTION, "gym", **crowd), CAR_STEPS, *plain)
    yield Row(f"{what}, PettingZoo", stepping(JUNCTION, "zoo", **crowd), CAR_STEPS, *plain)
