"""CMA-ES on a Gymnasium task, done the ordinary way: `python plain_cma.py ID TARGET SEED`.

It runs until the distribution's mean averages the target on 100 fresh episodes, or for two minutes.
It prints the seconds that those checks took, which are not counted against it.
"""

import sys
import time
from functools import partial
from multiprocessing import Pool

import cma
import gymnasium as gym
import numpy as np

HIDDEN, POPULATION, EPISODES, SIGMA, WORKERS = 16, 32, 3, 0.5, 2
CHECK_EVERY, MOST_SECONDS = 5, 120

env = gym.make(sys.argv[1])
is_discrete = isinstance(env.action_space, gym.spaces.Discrete)
inputs = env.observation_space.shape[0]
outputs = env.action_space.n if is_discrete else env.action_space.shape[0]
sizes = [HIDDEN * inputs, HIDDEN, outputs * HIDDEN, outputs]


def mean_return(weights, seeds):
    first, first_bias, second, second_bias = np.split(weights, np.cumsum(sizes)[:-1])
    first, second, total = first.reshape(HIDDEN, inputs), second.reshape(outputs, HIDDEN), 0.0
    for seed in seeds:
        (observation, _), done = env.reset(seed=seed), False
        while not done:
            out = second @ np.tanh(first @ observation + first_bias) + second_bias
            action = int(out.argmax()) if is_discrete else np.tanh(out) * env.action_space.high
            observation, reward, terminated, truncated, _ = env.step(action)
            total, done = total + reward, terminated or truncated
    return total / len(seeds)


def seconds_of_checks(target, seed):
    options = {"popsize": POPULATION, "seed": seed + 1, "verbose": -9}
    strategy, rng = (
        cma.CMAEvolutionStrategy(np.zeros(sum(sizes)), SIGMA, options),
        np.random.default_rng(seed),
    )
    began, checking, reached = time.perf_counter(), 0.0, False
    with Pool(WORKERS) as pool:
        while not reached and time.perf_counter() - began - checking < MOST_SECONDS:
            samples, seeds = strategy.ask(), rng.integers(1000, 2**30, EPISODES).tolist()
            returns = pool.map(partial(mean_return, seeds=seeds), samples)
            strategy.tell(samples, [-each for each in returns])
            if strategy.countiter % CHECK_EVERY == 0 and max(returns) >= target:
                paused = time.perf_counter()
                fresh = pool.map(partial(mean_return, strategy.mean), [[i] for i in range(100)])
                reached = np.mean(fresh) >= target
                checking += time.perf_counter() - paused
    return checking


if __name__ == "__main__":
    print(seconds_of_checks(float(sys.argv[2]), int(sys.argv[3])))
