"""MAPPO as an `Optimiser`, so that a study can run it beside evolution.

It learns from batches of its own, one in each of the run's variants a generation. Those need equal
numbers of cars. The trainer only scores its policy, and keeps that as an ordinary champion.
"""

import numpy as np
import torch
from torchrl_mappo import Mappo

from envs.torchrl import TorchRLEnv
from hyperneat import Layered
from trainers import Optimiser

TANH_GAIN = 2.5  # neat-python's tanh is tanh(2.5 x)


class MappoTrainer(Optimiser):
    favourite = 0

    def __init__(self, problem, worlds=48, rate=3e-3, crash_penalty=0.1, minibatch=256):
        super().__init__(problem)
        settings, self.rate = problem.settings, rate
        torch.manual_seed(settings.seed)
        envs = [
            TorchRLEnv(task, worlds, seed=10**9 + settings.seed * worlds, info=["crashed"], **own)
            for task, own in settings.each_variant(None)
        ]
        self.mappo = Mappo(envs[0], crash_penalty, minibatch)
        self.batches = [self.mappo.batches(env) for env in envs]
        self.layers = [x for x in self.mappo.policy.mean if isinstance(x, torch.nn.Linear)]
        sizes = [layer.out_features for layer in self.layers[:-1]]
        self.shape = Layered(problem.inputs, problem.outputs, sizes)

    def ask(self):
        rows = [torch.column_stack([x.weight, x.bias]).detach().numpy() for x in self.layers]
        network = self.shape.network(np.concatenate([x.ravel() for x in rows]) / TANH_GAIN)
        nodes = tuple(
            node._replace(activation="clamped", response=TANH_GAIN, bias=TANH_GAIN * node.bias)
            if node.key < self.problem.outputs
            else node
            for node in network.nodes
        )
        return [network._replace(nodes=nodes)] * self.problem.settings.population

    def tell(self, returns, behaviours):
        share = self.problem.generation / self.problem.settings.generations
        for batches in self.batches:
            self.mappo.learn(next(batches), self.rate * (1 - share))

    def state(self):
        return None

    def restore(self, state):
        raise ValueError("a MAPPO run cannot resume, as its worlds and its critic are not stored")
