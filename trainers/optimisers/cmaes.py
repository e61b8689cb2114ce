"""CMA-ES on the weights of a fixed network, by the `cma` package."""

import warnings
from operator import attrgetter

import cma
import numpy as np

from hyperneat import Network
from inputcheck.values import Table, checked
from jitcore.arrays import Float32Array, Float64Array
from trainers.optimisers.base import Columns, Optimiser, Problem
from trainers.optimisers.weights import WeightSpace
from trainers.presets.options import CmaOptions

MOST_FOR_AUTO_FULL = 300  # weights. With more, a run is too short to learn all their pairs.
MOST_FOR_FULL = 5000
LEAST_POPULATION = 5
# `cma` saves itself only by pickle. These of its attributes are the algorithm's whole state.
_STATE = ("mean", "sigma", "pc", "countiter", "countevals", "adapt_sigma.ps")
_SEPARABLE_STATE = ("sigma_vec.scaling", "sigma_vec.is_identity")
_FULL_STATE = ("sm.C", "sm.B", "sm.D", "sm.last_update", "sm.count_tell")
_FIXED_OPTIONS = {
    "verbose": -9,
    "seed": np.nan,  # leave NumPy's global generator alone
    # Each of these would keep a state of its own.
    "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
    "CMA_mirrors": 0,
    "conditioncov_alleviate": False,
    "stall_sigma_change_on_divergence_iterations": 0,
}


class CmaEs(Optimiser):
    """Samples networks from a normal distribution, and moves it towards the better ones.

    The distribution's mean plays too, as network 0. It has no noise, so it is often the champion.
    Lucky episodes still push it about, and `averaging` it over some generations cancels that.
    """

    favourite = 0

    def __init__(self, problem: Problem, **given: object) -> None:
        super().__init__(problem)
        options, population = checked(given, CmaOptions, ""), problem.settings.population
        self._space = space = WeightSpace(problem, options)
        if population < LEAST_POPULATION:
            raise ValueError(f"population: CMA-ES needs {LEAST_POPULATION}, not {population}")
        if options.covariance == "full" and space.size > MOST_FOR_FULL:
            raise ValueError(
                f"covariance: full takes at most {MOST_FOR_FULL:,} weights, not {space.size:,}"
            )
        by_size = "full" if space.size <= MOST_FOR_AUTO_FULL else "separable"
        is_full = (by_size if options.covariance == "auto" else options.covariance) == "full"
        self._state_names = _STATE + (_FULL_STATE if is_full else _SEPARABLE_STATE)
        own = {"popsize": population - 1, "randn": self._normal, "CMA_diagonal": not is_full}
        self._options, self._patience = _FIXED_OPTIONS | own, options.patience
        self._strategy = self._strategy_at(space.start(problem.rng(1)))
        self._average, self._averaging = self._strategy.mean.copy(), options.averaging
        self._samples: list[Float64Array] = []
        self._medians: list[float] = []  # of the latest generations' returns, since any restart
        self._restarts = 0

    def _strategy_at(self, start: Float64Array) -> cma.CMAEvolutionStrategy:
        return cma.CMAEvolutionStrategy(start, self._space.sigma, dict(self._options))

    def _normal(self, *shape: int) -> Float64Array:
        return self.problem.rng().standard_normal(shape)

    def ask(self) -> list[Network]:
        """The mean's network, and then the samples'."""
        self._samples = self._strategy.ask()
        return [self._space.network(point) for point in (self._average, *self._samples)]

    def tell(self, returns: Float64Array, behaviours: Float32Array | None) -> Columns:
        """Update the distribution by the samples' ranks."""
        with warnings.catch_warnings():  # `cma` remarks on any weight that keeps moving one way
            warnings.filterwarnings("ignore", "elements of z2")
            self._strategy.tell(self._samples, (-returns[1:]).tolist())
        sigma = float(np.mean(self._strategy.stds))
        if self._has_stalled(float(np.median(returns))):
            self._strategy = self._strategy_at(self._space.start(self.problem.rng(1)))
            self._medians, self._restarts = [], self._restarts + 1
        share = 1 / min(self._averaging, max(self._strategy.countiter, 1))
        self._average = (1 - share) * self._average + share * self._strategy.mean
        return {"sigma": sigma, "restarts": self._restarts}

    def _has_stalled(self, median: float) -> bool:
        span = self._patience
        if not span:
            return False
        self._medians = medians = [*self._medians, median][-2 * span :]
        return len(medians) == 2 * span and sum(medians[span:]) <= sum(medians[:span])

    def state(self) -> Table:
        """The distribution, the paths by which it adapts, and what decides a restart."""
        own = {"medians": self._medians, "restarts": self._restarts, "average": self._average}
        return own | {name: attrgetter(name)(self._strategy) for name in self._state_names}

    def restore(self, state: Table) -> None:
        """Take back what `state` gave."""
        self._medians, self._restarts = state["medians"], state["restarts"]
        self._average = state["average"]
        if not state["countiter"]:  # it had just restarted
            self._strategy = self._strategy_at(state["mean"])
            return
        samples = self._strategy.ask()  # `cma` settles some constants only in its first round
        self._strategy.tell(samples, list(range(len(samples))))
        for name in self._state_names:
            path, _, last = name.rpartition(".")
            setattr(attrgetter(path)(self._strategy) if path else self._strategy, last, state[name])
