"""A neat-python population, bred a generation at a time, with a state that can be stored."""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

import msgspec
import neat
import numpy as np
from neat.reporting import BaseReporter, ReporterSet
from neat.species import Species

from hyperneat import Network
from trainers.optimisers.neat.genome import Genome, Link, Node
from trainers.optimisers.neat.standard import Population

WARM_SPREADS = 0.02, 0.6  # of the weights of a run that starts from a champion
_GLOBAL_RANDOM = threading.Lock()
_NODE_FIELDS = ("key", "bias", "response", "activation", "aggregation", "time_constant", "position")


class StoredGenome(msgspec.Struct, array_like=True):
    """A genome in a checkpoint: its nodes' `_NODE_FIELDS`, and the arguments of `Link.of`."""

    key: int
    nodes: list[tuple[int, float, float, str, str, float, float]]
    links: list[tuple[tuple[int, int], int, float, bool, int]]


class StoredSpecies(msgspec.Struct):
    """A species in a checkpoint. Its members are in `BreederState.homes`."""

    key: int
    created: int
    last_improved: int
    best_fitness: list[float]  # empty until it has one
    representative: StoredGenome | None


class BreederState(msgspec.Struct):
    """A population between two generations."""

    genomes: list[StoredGenome]
    species: list[StoredSpecies]
    homes: dict[int, int]  # the species of each genome that survived from the generation before
    next_keys: tuple[int, int, int]  # of genomes, species and nodes
    innovation: int
    innovations: list[tuple[tuple[int, int, str], int]]
    memories: tuple[dict[str, float], dict[str, float]]  # of reproduction and the species set


class Breeder:
    """Unlike `neat.Population.run`, it leaves evaluation and champions to its caller."""

    def __init__(
        self,
        config: neat.Config,
        seed: int,
        reporters: Sequence[BaseReporter],
        init: Network | None = None,
    ) -> None:
        self._init = init
        self.config, self._seed, self.reporters = config, seed, ReporterSet()
        for reporter in reporters:
            self.reporters.add(reporter)
        stagnation = config.stagnation_type(config.stagnation_config, self.reporters)
        self._reproduction = config.reproduction_type(
            config.reproduction_config, self.reporters, stagnation
        )
        self.species = config.species_set_type(config.species_set_config, self.reporters)
        config.genome_config.innovation_tracker = self._reproduction.innovation_tracker
        config.genome_config.node_indexer = count(config.genome_config.num_outputs)
        with self._seeded_random("start"):
            self.population = self._fresh_population()

    def tell(self, fitnesses: Sequence[float], generation: int) -> None:
        """Give each genome of `population` its fitness, and sort them into species."""
        for genome, fitness in zip(self.population.values(), fitnesses, strict=True):
            genome.fitness = fitness
        with self._seeded_random(f"species {generation}"):
            self.species.speciate(self.config, self.population, generation)
        best = max(self.population.values(), key=lambda genome: genome.fitness)
        self.reporters.post_evaluate(self.config, self.population, self.species, best)
        self.reporters.end_generation(self.config, self.population, self.species)

    def breed(self, generation: int) -> None:
        """Replace `population` with its offspring, of which there are none if all died out."""
        config = self.config
        with self._seeded_random(f"offspring {generation}"):
            self.population = self._reproduction.reproduce(
                config, self.species, config.pop_size, generation
            )
            if not self.population:
                self.reporters.complete_extinction()
                if config.reset_on_extinction:
                    self.population = self._fresh_population()

    def _fresh_population(self) -> Population:
        config = self.config
        if self._init is not None:
            return self._population_around(self._init)
        population: Population = self._reproduction.create_new(
            config.genome_type, config.genome_config, config.pop_size
        )
        return population

    def _population_around(self, network: Network) -> Population:
        """The network itself, and copies whose weights stray from it by a little or by more."""
        rules, first = self.config.genome_config, self._reproduction.child_of(self.config)
        first.configure_from(network, rules)
        population = {first.key: first}
        for spread in np.geomspace(*WARM_SPREADS, self.config.pop_size - 1).tolist():
            child = self._reproduction.child_of(self.config, first)
            child.connections = {key: link.copy() for key, link in first.connections.items()}
            for link in child.connections.values():
                link.nudge(random.gauss(0, spread), rules)
            population[child.key] = child
        return population

    @contextmanager
    def _seeded_random(self, purpose: str) -> Iterator[None]:
        """Lend neat-python the global `random`, seeded afresh so that no other use can matter."""
        with _GLOBAL_RANDOM:
            theirs = random.getstate()
            random.seed(f"{self._seed} {purpose}")
            try:
                yield
            finally:
                random.setstate(theirs)

    def _counters(self) -> list[tuple[object, str]]:
        """Where neat-python keeps the next key of a genome, a species and a node."""
        return [
            (self._reproduction, "genome_indexer"),
            (self.species, "indexer"),
            (self.config.genome_config, "node_indexer"),
        ]

    def state(self) -> BreederState:
        """All that later generations depend on."""
        keys = [next(getattr(owner, name)) for owner, name in self._counters()]
        self._set_counters(keys)
        tracker, homes = self._reproduction.innovation_tracker, self.species.genome_to_species
        return BreederState(
            genomes=[_store(genome) for genome in self.population.values()],
            species=[_store_species(each) for each in self.species.species.values()],
            homes={key: homes[key] for key in self.population if key in homes},
            next_keys=(keys[0], keys[1], keys[2]),
            innovation=tracker.global_counter,
            innovations=list(tracker.generation_innovations.items()),
            memories=(self._reproduction.memory, self.species.memory),
        )

    def _set_counters(self, keys: Sequence[int]) -> None:
        for (owner, name), key in zip(self._counters(), keys, strict=True):
            setattr(owner, name, count(key))

    def restore(self, state: BreederState) -> None:
        """Carry on from what `state` gave."""
        self.population = {each.key: self._load(each) for each in state.genomes}
        for stored in state.species:
            each = self.species.species[stored.key] = Species(stored.key, stored.created)
            each.last_improved, each.fitness_history = stored.last_improved, stored.best_fitness
            each.representative = stored.representative and self._load(stored.representative)
        self.species.genome_to_species = state.homes
        self._set_counters(state.next_keys)
        tracker = self._reproduction.innovation_tracker
        tracker.global_counter = state.innovation
        tracker.generation_innovations = dict(state.innovations)
        self._reproduction.memory, self.species.memory = state.memories

    def _load(self, stored: StoredGenome) -> Genome:
        genome: Genome = self.config.genome_type(stored.key)
        genome.connections = {link[0]: Link.of(*link) for link in stored.links}
        for values in stored.nodes:
            node = genome.nodes[values[0]] = Node(values[0])
            node.__dict__.update(zip(_NODE_FIELDS, values, strict=True))
        return genome


def _store(genome: Genome) -> StoredGenome:
    return StoredGenome(
        genome.key,
        [
            (n.key, n.bias, n.response, n.activation, n.aggregation, n.time_constant, n.position)
            for n in genome.nodes.values()
        ],
        [(c.key, c.innovation, c.weight, c.enabled, c.born) for c in genome.connections.values()],
    )


def _store_species(species: Species) -> StoredSpecies:
    return StoredSpecies(
        key=species.key,
        created=species.created,
        last_improved=species.last_improved,
        best_fitness=sorted(species.fitness_history)[-1:],
        representative=species.representative and _store(species.representative),
    )
