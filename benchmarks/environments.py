"""Stepping, resetting and drawing both tasks, through each view."""

import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo

import envs  # noqa: F401 - registers the ids
import riverworld
from benchmarks import baselines
from benchmarks.timing import SECONDS, Row, rate

CAR_STEPS = "car-steps/s"
GENERATED = "Random", "Circuit", "Junction", "Roundabout", "Bottleneck"
_STEER = np.float32([-0.3, -0.5, 0.2, 0.5, 0.3, 3, 0])


def drive(observation: Any) -> Any:
    """Follow the road, so that cars are timed on the move and sometimes crash."""
    observation = observation.reshape(-1, 7)
    return np.column_stack([observation @ _STEER, 7 - 10 * observation[:, 6]])


def driving_rate(track: str, worlds: int | None, view: str = "gym", **arguments: Any) -> float:
    """Acting cars' steps over the time spent in `step` and `reset`, for whole first episodes."""
    name, seed = f"CollectiveDrive-{track}", 0
    arguments = {"seconds": 45, "on_collision": "penalise"} | arguments
    env: Any = pettingzoo.make("parallel", name, **arguments) if view == "zoo" else None
    if env is None and worlds is None:
        env = gym.make(name, **arguments)
    elif env is None:
        env = gym.make_vec(name, worlds or 1, autoreset_mode="Disabled", **arguments)
    spent, acted, clock = 0.0, 0, time.perf_counter
    _warm_up(env, view)
    while spent < SECONDS:
        began, seed = clock(), seed + (worlds or 1)
        observation, info = env.reset(seed=seed)
        spent, done = spent + clock() - began, False
        while not done:
            if view == "zoo":
                moves = drive(np.array([observation[car] for car in env.agents]))
                actions, count = dict(zip(env.agents, moves, strict=True)), len(moves)
            else:
                actions, count = (
                    drive(observation).reshape(env.action_space.shape),
                    info["active"].sum(),
                )
            began = clock()
            observation, _, terminated, truncated, info = env.step(actions)
            spent, acted = spent + clock() - began, acted + count
            done = not env.agents if view == "zoo" else np.all(terminated | truncated)
    return acted / spent


def _warm_up(env: Any, view: str) -> None:
    env.reset(seed=[0] * env.num_envs if hasattr(env, "num_envs") else 0)
    env.step(dict.fromkeys(env.agents, (0, 0)) if view == "zoo" else env.action_space.sample())


def driving() -> Iterator[Row]:
    plain = "plain stack, simulation", baselines.plain()["simulation_car_steps_per_s"]
    vmas = "VMAS navigation, 1,024", baselines.vmas()
    single, zoo = driving_rate("Track1", None), driving_rate("Track1", None, "zoo")
    for against in (
        plain,
        ("highway-env racetrack", baselines.gymnasium_rate(baselines.RACETRACK)),
        ("CarRacing", baselines.gymnasium_rate("CarRacing-v3")),
        ("do-nothing floor", baselines.nothing()),
    ):
        yield Row("Track1, gym.make", single, CAR_STEPS, *against)
    yield Row("Track1, PettingZoo", zoo, CAR_STEPS, *plain)
    yield Row("Track1, PettingZoo", zoo, CAR_STEPS, "mpe2 simple_spread", baselines.mpe2())
    yield Row("Track1, gym.make, 1 car", driving_rate("Track1", None, cars=1), CAR_STEPS, *plain)
    fifteen = driving_rate("Track4-Hard", None, "zoo", cars=5)
    yield Row("Track4-Hard, PettingZoo, 15 cars", fifteen, CAR_STEPS, *plain)
    for worlds in (1, 100, 1024, 4096):
        against = plain if worlds == 1 else vmas
        yield Row(
            f"Track1, batch of {worlds:,}", driving_rate("Track1", worlds), CAR_STEPS, *against
        )
    for track, cars, label in (("Track1", 1, "1 car"), ("Track4-Hard", 5, "15 cars")):
        value = driving_rate(track, 1024, cars=cars)
        yield Row(f"{track}, batch of 1,024, {label}", value, CAR_STEPS, *vmas)
    for track, worlds in [("Random", 4096), *((each, 100) for each in GENERATED)]:
        what = f"{track}, batch of {worlds:,}, building a track each"
        yield Row(what, driving_rate(track, worlds), CAR_STEPS, *vmas)
    for worlds, label in ((None, "gym.make"), (100, "batch of 100")):
        value = driving_rate("Track1", worlds, physics="box2d")
        yield Row(f"Track1, Box2D engine, {label}", value, CAR_STEPS, *plain)

    for track in ("Track1", *GENERATED[::-1]):
        env = gym.make(f"CollectiveDrive-{track}", render_mode="rgb_array")
        value = rate(lambda env=env: bool(env.reset()))
        yield Row(f"{track}, reset", value, "resets/s", "CarRacing", baselines.car_racing_resets())
    value = rate(lambda: env.render() is not None)
    yield Row("Random, render", value, "frames/s", "CarRacing", baselines.car_racing_frames())


def river() -> Iterator[Row]:
    minigrid = "MiniGrid LavaCrossing", baselines.gymnasium_rate(baselines.MINIGRID)
    for label, arguments in (("whole grid", {}), ("7 x 7 view", {"view_radius": 3})):
        value = rate(baselines.stepper(gym.make("RiverCrossing", **arguments), 1000))
        yield Row(f"RiverCrossing, gym.make, {label}", value, "steps/s", *minigrid)
    for worlds in (1, 100, 4096):
        value = rate(baselines.stepper(gym.make_vec("RiverCrossing", worlds, view_radius=3)))
        yield Row(f"RiverCrossing, batch of {worlds:,}, 7 x 7 view", value, "steps/s", *minigrid)

    zoo = pettingzoo.make("parallel", "RiverCrossing", animats=3, view_radius=3)
    moves = iter(np.random.default_rng(0).integers(16, size=10**7).tolist())

    def episode() -> float:
        zoo.reset()
        acted = 0
        while zoo.agents:
            acted += len(zoo.step({agent: next(moves) for agent in zoo.agents})[0])
        return acted

    what = "RiverCrossing, PettingZoo, 3 animats"
    mpe2 = "mpe2 simple_spread", baselines.mpe2()
    yield Row(what, rate(episode), "steps/s", *mpe2)
    yield from _river_team(mpe2)

    batch = gym.make_vec("RiverCrossing-Landscape", 500, autoreset_mode="Disabled")

    def ladders() -> float:
        (iota, info), done = batch.reset(), np.zeros(500, bool)
        landscapes = np.zeros_like(iota)
        while not done.all():
            landscapes[~done] = riverworld.shunt(iota[~done])
            iota, _, terminated, truncated, info = batch.step(landscapes)
            done = terminated | truncated
        return float((info["width"] + 1).sum())

    yield Row("Shunting model on ladders, batch of 500", rate(ladders), "worlds/s")
    env = gym.make("RiverCrossing", render_mode="rgb_array")
    env.reset(seed=0)
    value = rate(lambda: env.render() is not None)
    yield Row("RiverCrossing, render", value, "frames/s", minigrid[0], baselines.minigrid_frames())


def _river_team(baseline: tuple[str, float]) -> Iterator[Row]:
    """Four animats on the shunting model's landscapes, whose making is part of the time."""
    name, what = "RiverCrossing-Landscape", "A team of 4 by the shunting model"
    arguments: dict[str, Any] = {"animats": 4, "width": 8, "steps": 110}
    zoo = pettingzoo.make("parallel", name, **arguments)

    def by_name() -> float:
        maps, acted = zoo.reset()[0], 0
        while zoo.agents:
            acted += len(zoo.agents)
            maps = zoo.step({agent: riverworld.shunt(maps[agent]) for agent in zoo.agents})[0]
        return acted

    def together(env: Any) -> float:
        (maps, info), acted, done = env.reset(), 0, False
        while not done:
            acted += info["active"].sum()
            maps, _, terminated, truncated, info = env.step(riverworld.shunt(maps))
            done = np.all(terminated | truncated)
        return acted

    single = gym.make(name, **arguments)
    batch = gym.make_vec(name, 100, autoreset_mode="Disabled", **arguments)
    yield Row(f"{what}, PettingZoo", rate(by_name), "steps/s", *baseline)
    yield Row(f"{what}, gym.make", rate(lambda: together(single)), "steps/s", *baseline)
    yield Row(f"{what}, batch of 100", rate(lambda: together(batch)), "steps/s", *baseline)


def scaling() -> Iterator[Row]:
    """Build a diagonal track and play 100 steps, at the usual size and at ten times it."""

    def cost(kilometres: int, worlds: int, traced: bool) -> float:
        along = np.arange(0, 1000 * kilometres + 1, 50) / np.sqrt(2)
        bend = 20 * np.sin(along / 90 + np.random.default_rng().random())  # never a cached track
        text = f"[[route]]\npoints = {np.column_stack([along + bend, along - bend]).tolist()}\n"
        text += "".join(f"[[obstacle]]\nalong = {100 * i}\n" for i in range(1, 10 * kilometres))
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "track.toml")).write_text(text)
            if traced:
                tracemalloc.start()
            began = time.perf_counter()
            env = gym.make_vec("CollectiveDrive-Custom", worlds, track=path)
            observation, _ = env.reset(seed=0)
            for _ in range(100 * (worlds > 1)):
                observation = env.step(drive(observation).reshape(worlds, -1))[0]
            spent, peak = time.perf_counter() - began, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return peak / 1e6 if traced else 1000 * spent

    for traced, unit in ((False, "ms"), (True, "MB")):
        for what, large, usual in (
            ("Building a 10 km track", (10, 1), (1, 1)),
            ("1,000 worlds on 10 km, 100 steps", (10, 1000), (1, 100)),
        ):
            big, small = (min(cost(*size, traced) for _ in range(3)) for size in (large, usual))
            yield Row(what, big, unit, "ten times the cost at a tenth the size", 10 * small)
