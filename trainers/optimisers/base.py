"""What the generation loop asks of an optimiser. docs/extending.md has a whole example."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperneat import Network
from jitcore.arrays import Float32Array, Float64Array
from trainers.rollouts.seeds import Stream
from trainers.settings import Settings

Columns = Mapping[str, float]  # of a generation's row in history.csv


@dataclass
class Problem:
    """What an optimiser has to propose."""

    inputs: int
    """How many inputs each network needs."""
    outputs: int
    """How many outputs. They are mapped from [-1, 1] to the environment's actions."""
    settings: Settings
    """The run's; `settings.population` is how many networks `ask` must give."""
    paints: bool = False
    """Whether the networks are CPPNs, which must be feed-forward and sum their inputs."""
    init: Network | None = None
    """The network to start from, if the run has one. It already has these inputs and outputs.
    Give it first in the first generation, and it stays a candidate for champion."""
    generation: int = 0
    """The generation in play, from 0. The trainer keeps it up to date."""

    def rng(self, purpose: int = 0) -> np.random.Generator:
        """A new generator for this seed and generation, so that no random state need be stored.

        Within a generation it starts the same each time, unless `purpose` differs.
        """
        return np.random.default_rng(
            [Stream.OPTIMISER, self.generation, purpose, self.settings.seed]
        )


class Optimiser(ABC):
    """Proposes networks, and learns from their returns. Pass a subclass as `train(trainer=...)`.

    The trainer calls the class with a `Problem` and any `optimiser_args`. Each generation it then
    calls `ask`, plays the episodes, and calls `tell`. It keeps the run's folder, checkpoints and
    champion itself. A run resumes exactly if `state` holds all that later generations depend on.

    Attributes:
        problem: As given.
        log_names: The files that `logs` adds to.
        stop_reason: Set it to end the run after this generation. The user is told.
        favourite: The place in `ask`'s list of a network that is likely to be the best, whatever
            its return in a few episodes. It is the one that is tried against a target.
    """

    log_names: tuple[str, ...] = ()
    stop_reason: str | None = None
    favourite: int | None = None

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def ask(self) -> Sequence[Network]:
        """Give this generation's networks: `settings.population` of them."""

    @abstractmethod
    def tell(self, returns: Float64Array, behaviours: Float32Array | None) -> Columns | None:
        """Learn how the networks did, in the order that `ask` gave them.

        Args:
            returns: Each one's mean return; higher is better. Under novelty or hybrid search, it
                is the fitness that those give.
            behaviours: A row for each, under novelty or hybrid search or for MAP-Elites; else None.

        Returns:
            Any numbers to add to the history, with the same names in every generation.
        """

    @abstractmethod
    def state(self) -> object:
        """Give all that `restore` needs: numbers, text and arrays, in lists and dicts."""

    @abstractmethod
    def restore(self, state: Any) -> None:
        """Carry on from what `state` gave after a generation. Tuples come back as lists."""

    def logs(self) -> Mapping[str, bytes]:
        """What the last generation adds to the end of each of `log_names`."""
        return {}

    def restore_logs(self, logs: Mapping[str, bytes]) -> None:  # noqa: B027 - it is optional
        """On resuming, be given each of `log_names` as far as the checkpoint reaches."""

    def results(self) -> Mapping[str, bytes]:
        """Files for the run's folder, by name. They are written, or replaced, as the run ends."""
        return {}

    def on_target(self, index: int) -> None:  # noqa: B027 - it is optional
        """Hear that the run has met its target, and which network of the last `ask` did best."""
