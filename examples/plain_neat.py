"""An ordinary neat-python script: python examples/plain_neat.py [GENERATIONS]"""

import sys
from pathlib import Path

import gymnasium as gym
import neat
import numpy as np

env = gym.make("envs:CollectiveDrive-Track1")


def evaluate(genomes, config):
    for _, genome in genomes:
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        observation, _ = env.reset(seed=population.generation)
        genome.fitness, done = 0.0, False
        while not done:
            outputs = [network.activate(car) for car in observation.reshape(-1, 7).tolist()]
            observation, reward, terminated, truncated, _ = env.step(2 * np.ravel(outputs) - 1)
            genome.fitness, done = genome.fitness + reward, terminated or truncated


classes = (
    neat.DefaultGenome,
    neat.DefaultReproduction,
    neat.DefaultSpeciesSet,
    neat.DefaultStagnation,
)
population = neat.Population(neat.Config(*classes, Path(__file__).with_name("plain_neat.ini")))
population.add_reporter(neat.StdOutReporter(show_species_detail=False))
population.run(evaluate, int(sys.argv[1]) if len(sys.argv) > 1 else 20)
