"""Other people's environments and ordinary scripts, each measured once a run."""

import configparser
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium as gym
import neat
import numpy as np

from benchmarks import plain_stack
from benchmarks.timing import rate


@cache
def plain() -> dict[str, float]:
    return plain_stack.measure(10)


def stepper(env: Any, steps: int = 50, agents: int = 1) -> Any:
    """Steps a Gymnasium environment with actions drawn beforehand, resetting as needed."""
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(997)]
    env.reset(seed=0)
    vector, turn = isinstance(env, gym.vector.VectorEnv), iter(range(10**12))

    def work() -> float:
        acted, waiting = 0, 0
        for _ in range(steps):
            _, _, terminated, truncated, _ = env.step(actions[next(turn) % len(actions)])
            acted += getattr(env, "num_envs", 1) - waiting
            if vector:
                waiting = np.count_nonzero(
                    terminated | truncated
                )  # their next step only resets them
            elif terminated or truncated:
                env.reset()
        return acted * agents

    return work


@cache
def gymnasium_rate(name: str) -> float:
    return rate(stepper(gym.make(name), steps=10), 2)


@cache
def car_racing_frames() -> float:
    env = gym.make("CarRacing-v3", render_mode="rgb_array")
    env.reset(seed=0)
    return rate(lambda: env.render() is not None)


@cache
def car_racing_resets() -> float:
    env = gym.make("CarRacing-v3")
    return rate(lambda: bool(env.reset()))


@cache
def minigrid_frames() -> float:
    env = gym.make(MINIGRID, render_mode="rgb_array")
    env.reset(seed=0)
    return rate(lambda: env.render() is not None)


MINIGRID, RACETRACK = "minigrid:MiniGrid-LavaCrossingS9N1-v0", "highway_env:racetrack-v0"


@cache
def vmas() -> float:
    """Navigation: 1,024 worlds of 4 agents with 12 lidar rays each."""
    import torch
    import vmas

    torch.set_num_threads(1)
    env = vmas.make_env("navigation", num_envs=1024, n_agents=4, seed=0)
    actions = [env.get_random_action(agent) for agent in env.agents]
    return rate(lambda: 1024 * len(env.step(actions)[0]), 3)


@cache
def mpe2() -> float:
    from mpe2 import simple_spread_v4

    env = simple_spread_v4.parallel_env()

    def work() -> float:
        env.reset()
        acted = 0
        while env.agents:
            acted += len(env.step(dict.fromkeys(env.agents, 1))[0])
        return acted

    return rate(work)


class Nothing(gym.Env[Any, Any]):
    """The floor: what any Gymnasium environment costs before it simulates anything."""

    observation_space, action_space = gym.spaces.Box(-1, 1, (21,)), gym.spaces.Box(-1, 1, (6,))

    def reset(self, **_: Any) -> Any:
        return np.zeros(21, np.float32), {}

    def step(self, action: Any) -> Any:
        return np.zeros(21, np.float32), 0.0, False, False, {}


@cache
def nothing() -> float:
    gym.register("Nothing-v0", Nothing)
    return rate(stepper(gym.make("Nothing-v0"), 1000, agents=3))


def ordinary_config(inputs: int, outputs: int, population: int) -> Any:
    """neat-python's own classes, with the rates of our `plain` preset."""
    parser = configparser.ConfigParser()
    parser.read(Path(__file__).parent.parent / "examples" / "plain_neat.ini")
    parser["DefaultGenome"].update(num_inputs=str(inputs), num_outputs=str(outputs))
    parser["NEAT"]["pop_size"] = str(population)
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "neat.ini")).open("w") as file:
            parser.write(file)
        kinds = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(neat.DefaultGenome, *kinds, path)


def ordinary_cartpole(seed: int, target: float) -> float:
    """Seconds for an ordinary script to do what `--target` does, with the same three episodes a
    genome: stop when a generation's best also averages the target on 100 fresh episodes.
    """
    env, config = gym.make("CartPole-v1"), ordinary_config(4, 2, 100)

    def mean_return(genome: Any, seeds: range) -> float:
        network, total = neat.nn.FeedForwardNetwork.create(genome, config), 0.0
        for each in seeds:
            (seen, _), done = env.reset(seed=each), False
            while not done:
                left, right = network.activate(seen.tolist())
                seen, reward, terminated, truncated, _ = env.step(int(right > left))
                total, done = total + float(reward), terminated or truncated
        return total / len(seeds)

    solved = False

    def evaluate(genomes: Any, _: Any) -> None:
        nonlocal solved
        first = 1000 * seed + 3 * population.generation
        for _, genome in genomes:
            genome.fitness = mean_return(genome, range(first, first + 3))
        best = max((genome for _, genome in genomes), key=lambda genome: genome.fitness)
        solved = best.fitness >= target and mean_return(best, range(10**6, 10**6 + 100)) >= target

    began, population = time.perf_counter(), neat.Population(config, seed=seed)
    while not solved:
        population.run(evaluate, 1)
    return time.perf_counter() - began
