"""Optimisers as a user would write them."""

import numpy as np

from hyperneat import Layered
from trainers import Optimiser


class Climber(Optimiser):
    """Mutates the best vector so far."""

    log_names = ("steps.txt",)

    def __init__(self, problem, step=0.5):
        super().__init__(problem)
        self.shape, self.step = Layered(problem.inputs, problem.outputs), step
        self.parent, self.best = np.zeros(self.shape.size), -np.inf

    def ask(self):
        size = self.problem.settings.population, self.shape.size
        self.vectors = self.problem.rng().normal(self.parent, self.step, size)
        return [self.shape.network(vector) for vector in self.vectors]

    def tell(self, returns, behaviours):
        if returns.max() > self.best:
            self.parent, self.best = self.vectors[returns.argmax()], returns.max()
        return {"best_yet": self.best}

    def logs(self):
        return {"steps.txt": b"%d\n" % self.problem.generation}

    def state(self):
        return self.parent, self.best

    def restore(self, state):
        self.parent, self.best = state
